import { expect, test } from "bun:test";
import { textBlocks } from "../../lib/model/message.ts";
import { PROTOCOLS } from "../../lib/model/protocols/table.ts";

const IMAGE = { type: "image", mediaType: "image/png", base64: "AAAA" };
const HISTORY = [
  { role: "user", content: [...textBlocks("Look."), IMAGE] },
  { role: "assistant", content: [], calls: [{ id: "1", name: "f", arguments: "{}" }] },
  { role: "tool", id: "1", content: [...textBlocks("A chart."), IMAGE] },
];

async function sent(protocol) {
  const wire = {
    endpoint: { model: "m", quirks: {} },
    learned: { has: (kind) => kind === "refused" },
  };
  return (await PROTOCOLS[protocol]()).body({ system: "s", tools: [], messages: HISTORY }, wire)
    .messages;
}

test("over chat, a result's image follows it in a user's message", async () => {
  const image = { type: "image_url", image_url: { url: "data:image/png;base64,AAAA" } };
  expect((await sent("chat")).slice(1)).toMatchObject([
    { role: "user", content: [{ text: "Look." }, image] },
    { role: "assistant" },
    { role: "tool", content: "A chart." },
    { role: "user", content: [{ type: "text" }, image] },
  ]);
});

test("in Anthropic's protocol it stays in the result", async () => {
  const image = {
    type: "image",
    source: { type: "base64", media_type: "image/png", data: "AAAA" },
  };
  expect(await sent("anthropic")).toMatchObject([
    { content: [{ text: "Look." }, image] },
    { role: "assistant" },
    { content: [{ type: "tool_result", content: [{ text: "A chart." }, image] }] },
  ]);
});
