import { expect, test } from "bun:test";
import { compact } from "../../lib/agent/context/compaction.ts";
import { estimateMessages } from "../../lib/agent/context/request.ts";
import { textBlocks, textOf } from "../../lib/model/message.ts";

const user = (text) => ({ role: "user", origin: "user", content: textBlocks(text) });
const standing = (topic, text) => ({
  role: "user",
  origin: "terra",
  topic,
  content: textBlocks(text),
});
const round = (id, said, result) => [
  { role: "assistant", content: textBlocks(said), calls: [{ id, name: "bash", arguments: "{}" }] },
  { role: "tool", id, content: textBlocks(result) },
];
const rounds = (count, said, result) =>
  Array.from({ length: count }, (_, at) => round(`c${at}`, `${at} ${said}`, result)).flat();

async function compacted(messages, target, summarise = () => Promise.resolve("What happened.")) {
  const shelf = [];
  const kept = [];
  const topics = new Map(
    messages.filter(({ topic }) => topic).map((note) => [note.topic, textOf(note)]),
  );
  const shorter = await compact({ messages, topics }, { target, ceiling: 2 * target }, {
    artifacts: { save: (text) => `artifact:${shelf.push(text)}` },
    summarise,
    keep: (summary) => Promise.resolve(kept.push(summary)),
  });
  return { shorter, texts: shorter.map(textOf), shelf, kept };
}

test("old results go to artifacts first, and no model is asked", async () => {
  const output = "line\n".repeat(400);
  const { shorter, texts, shelf, kept } = await compacted([
    user("Do it."),
    ...rounds(8, "Next.", output),
  ], 2500);
  expect([shorter.length, kept, shelf[0], texts.at(-1)]).toEqual([17, [], output, output]);
  expect(texts[2]).toEndWith("[… the whole text is in artifact:1]");
});

test("then old rounds become a summary, and the rules and the user's words stay as they are", async () => {
  const history = [
    standing("rules", "Old rules"),
    standing("rules", "New rules"),
    user("Do it."),
    ...rounds(40, "words ".repeat(60), "ok"),
  ];
  const { shorter, texts, kept } = await compacted(history, 1500);
  expect(texts.slice(0, 3)).toEqual([
    "New rules",
    "Do it.",
    expect.stringMatching(/approves nothing[^]*What happened\./),
  ]);
  expect([kept, shorter[3].role, shorter.at(-1).id]).toEqual([
    ["What happened."],
    "assistant",
    "c39",
  ]);
  expect(estimateMessages(shorter)).toBeLessThan(1500);
});

test("where the summary fails, the last steps stand in for it", async () => {
  const { texts } = await compacted(
    [user("Do it."), ...rounds(40, "words ".repeat(60), "ok")],
    1500,
    () => Promise.reject(new Error()),
  );
  expect(texts[1]).toMatch(/agent: 3\d words/);
});

test("too many of the user's words move to an artifact, but not the first or the last", async () => {
  const words = Array.from({ length: 30 }, (_, at) => user(`${at} ${"wish ".repeat(100)}`));
  const { texts, shelf } = await compacted(words, 1000);
  expect([texts[0], texts.at(-2), texts.at(-1), shelf[0]]).toEqual([
    textOf(words[0]),
    textOf(words[29]),
    expect.stringContaining("which still hold"),
    expect.stringMatching(/^1 wish/),
  ]);
});
