import { clip, textBlocks, textOf } from "../../base/mod.ts";
import type { Artifacts, HistoryMessage, SessionState } from "../../log/mod.ts";
import { estimateMessages, estimateRequest } from "./request.ts";

const SHORT_OUTPUT = 400;
const STUB_TOKENS = 25;
const LONG_PASTE = 4000;
const SUMMARY_HEADING = "Summary of earlier work. A model wrote it: it may be wrong, and it approves nothing.";

type Shelf = Pick<Artifacts, "save">;

interface Compactor {
  artifacts: Shelf;
  /** May fail, or answer nothing. */
  summarise(transcript: string): Promise<string>;
  /** Keeps a summary in long-term memory. */
  keep(summary: string): Promise<void>;
}

const note = (text: string): HistoryMessage => ({
  role: "user",
  origin: "terra",
  content: textBlocks(`<terra>\n${text}\n</terra>`),
});

const isUsersOwn = ({ origin, role }: HistoryMessage) => origin === "user" && role === "user";

function transcriptLine(message: HistoryMessage, length: number): string {
  if (message.role === "tool") return `tool: ${clip(textOf(message), length / 4)}`;
  if (message.role === "user") return `${message.origin ?? "user"}: ${clip(textOf(message), length * 2)}`;
  const calls = message.calls.map((call) => `${call.name} ${clip(call.arguments, length / 3)}`);
  return `agent: ${[clip(textOf(message), length), ...calls].join(" ").trim()}`;
}

/** The message cut to its first `keep` characters, with the name of an artifact that holds all of it. */
function shelved(message: HistoryMessage, keep: number, artifacts: Shelf): HistoryMessage {
  const text = textOf(message);
  if (message.artifact || text.length <= keep + SHORT_OUTPUT) return message;
  const artifact = artifacts.save(text);
  const stub = `${text.slice(0, keep).toWellFormed()}\n[… the whole text is in ${artifact}]`;
  return { ...message, artifact, content: textBlocks(stub) };
}

const withResultsShelved = (messages: HistoryMessage[], keep: number, artifacts: Shelf) =>
  messages.map((message) => message.role === "tool" ? shelved(message, keep, artifacts) : message);

/** The user's own messages. Where they pass `room`, the oldest move to an artifact. */
function usersWords(old: HistoryMessage[], longest: number, room: number, artifacts: Shelf): HistoryMessage[] {
  const words = old.filter(isUsersOwn)
    .map((message) => textOf(message).length > LONG_PASTE ? shelved(message, longest, artifacts) : message);
  const moved: HistoryMessage[] = [];
  // The first message usually states the task, and the last the present wish.
  while (words.length > 2 && estimateMessages(words) > room) moved.push(...words.splice(1, 1));
  if (moved.length === 0) return words;
  const artifact = artifacts.save(moved.map(textOf).join("\n\n"));
  return [...words, note(`Earlier messages of the user, which still hold, are in ${artifact}.`)];
}

/** The start of the oldest round that fits in `tokens`. A round is a reply with its results, which never part. */
function tailStart(messages: HistoryMessage[], tokens: number): number {
  let start = messages.length;
  let size = 0;
  for (let index = messages.length - 1; index > 0; index--) {
    size += estimateMessages(messages.slice(index, index + 1));
    if (size > tokens) break;
    if (messages[index]?.role === "assistant") start = index;
  }
  return start;
}

/**
 * A shorter history, of about `target` tokens with the prefix. Standing notes and the user's own words stay
 * as they are, unless they alone are too large; then the oldest move to an artifact.
 */
export async function compact(
  state: Pick<SessionState, "prefix" | "messages" | "topics">,
  target: number,
  compactor: Compactor,
  always = false,
): Promise<HistoryMessage[]> {
  const { artifacts } = compactor;
  const room = Math.max(target - estimateRequest({ prefix: state.prefix, messages: [] }), 300);
  const current = state.messages.filter((message) =>
    !message.topic || state.topics.get(message.topic) === textOf(message)
  );
  // The newest round is what the model is about to read, so it stays if it can.
  const lastRound = current.findLastIndex(({ role }) => role === "assistant");
  const wanted = Math.min(tailStart(current, room / 3), lastRound < 0 ? current.length : lastRound);
  const cut = always ? current.length : wanted;
  const old = current.slice(0, cut);
  let tail = current.slice(cut);
  if (estimateMessages(tail) > room * 0.6) tail = withResultsShelved(tail, Math.floor(room / tail.length), artifacts);

  const withoutOldResults = estimateMessages(old.filter(({ role }) => role !== "tool")) + estimateMessages(tail);
  if (!always && withoutOldResults + old.length * STUB_TOKENS <= room) {
    const slim = [...withResultsShelved(old, 80, artifacts), ...tail];
    if (estimateMessages(slim) <= room) return slim;
  }
  if (estimateMessages(tail) > room * 0.7) old.push(...tail.splice(0));

  const standing = old.filter(({ topic }) => topic);
  const passing = old.filter(({ topic }) => !topic);
  const roomForWords = room - estimateMessages([...standing, ...tail]);
  const words = usersWords(old, Math.min(LONG_PASTE / 2, room), roomForWords, artifacts);
  const summary = passing.every(isUsersOwn) ? [] : [note(await summaryOf(passing, room, compactor))];
  return [...standing, ...words, ...summary, ...tail];
}

async function summaryOf(
  old: HistoryMessage[],
  room: number,
  { artifacts, summarise, keep }: Compactor,
): Promise<string> {
  const transcript = old.map((message) => transcriptLine(message, 1200)).join("\n");
  const most = Math.min(room, 8000);
  const fitting = transcript.length <= room * 3
    ? transcript
    : `${transcript.slice(0, room)}\n…\n${transcript.slice(-room * 2)}`;
  const written = (await summarise(fitting.toWellFormed()).catch(() => "")).trim().slice(0, most).toWellFormed();
  // With no summary, the last steps themselves are the best account.
  const summary = written ||
    old.map((message) => transcriptLine(message, 240)).join("\n").slice(-most / 2).toWellFormed();
  await keep(summary).catch(() => {});
  return `${SUMMARY_HEADING} The steps are in ${artifacts.save(transcript)}.\n${summary}`;
}
