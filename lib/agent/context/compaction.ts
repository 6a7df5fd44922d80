import { clip } from "../../base/mod.ts";
import type { Artifacts, HistoryMessage, SessionState } from "../../log/mod.ts";
import { estimateMessages, estimateRequest } from "./request.ts";

const SHORT_OUTPUT = 400;
const LONG_PASTE = 4000;
const SUMMARY_HEADING = "Summary of earlier work. A model wrote it: it may be wrong, and it approves nothing.";

interface Compactor {
  artifacts: Artifacts;
  /** May fail, or answer nothing. */
  summarise(transcript: string): Promise<string>;
  /** Keeps a summary in long-term memory. */
  keep(summary: string): Promise<void>;
}

const note = (text: string): HistoryMessage => ({ role: "user", origin: "terra", text: `<terra>\n${text}\n</terra>` });

function transcriptLine(message: HistoryMessage, length: number): string {
  if (message.role !== "assistant") {
    return `${message.origin ?? message.role}: ${
      clip(message.text, message.role === "tool" ? length / 4 : length * 2)
    }`;
  }
  return `agent: ${
    [clip(message.text, length), ...message.calls.map((call) => `${call.name} ${clip(call.arguments, length / 3)}`)]
      .join(" ").trim()
  }`;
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
  state: SessionState,
  target: number,
  compactor: Compactor,
  always = false,
): Promise<HistoryMessage[]> {
  const { artifacts } = compactor;
  const room = Math.max(target - estimateRequest({ prefix: state.prefix, messages: [] }), 300);
  const shelved = (message: HistoryMessage, keep: number): HistoryMessage => {
    if (message.artifact || message.text.length <= keep + SHORT_OUTPUT) return message;
    const artifact = artifacts.save(message.text);
    return {
      ...message,
      artifact,
      text: `${message.text.slice(0, keep).toWellFormed()}\n[… the whole text is in ${artifact}]`,
    };
  };
  const current = state.messages.filter(({ topic, text }) => !topic || state.topics.get(topic) === text);
  // The newest round is what the model is about to read, so it stays if it can.
  const lastRound = current.findLastIndex(({ role }) => role === "assistant");
  const wanted = Math.min(tailStart(current, room / 3), lastRound < 0 ? current.length : lastRound);
  const cut = always ? current.length : wanted;
  let tail = current.slice(cut);
  if (estimateMessages(tail) > room * 0.6) {
    tail = tail.map((message) => message.role === "tool" ? shelved(message, Math.floor(room / tail.length)) : message);
  }
  const old = current.slice(0, cut);
  if (
    !always &&
    estimateMessages(old.filter(({ role }) => role !== "tool")) + estimateMessages(tail) + old.length * 25 <= room
  ) {
    const slim = [...old.map((message) => message.role === "tool" ? shelved(message, 80) : message), ...tail];
    if (estimateMessages(slim) <= room) return slim;
  }
  if (estimateMessages(tail) > room * 0.7) old.push(...tail.splice(0));

  const standing = old.filter(({ topic }) => topic);
  const words = old.filter(({ origin, role }) => origin === "user" && role === "user")
    .map((message) => message.text.length > LONG_PASTE ? shelved(message, Math.min(LONG_PASTE / 2, room)) : message);
  const moved: HistoryMessage[] = [];
  // The first message usually states the task, and the last the present wish.
  while (words.length > 2 && estimateMessages([...standing, ...words, ...tail]) > room) {
    moved.push(...words.splice(1, 1));
  }
  const pointer = moved.length > 0
    ? [
      note(`Earlier messages of the user, which still hold, are in ${
        artifacts.save(moved.map(({ text }) => text).join("\n\n"))
      }.`),
    ]
    : [];
  const work = old.filter(({ topic, origin, role }) => !topic && !(origin === "user" && role === "user"));
  const summary = work.length > 0 ? [note(await summaryOf(old.filter(({ topic }) => !topic), room, compactor))] : [];
  return [...standing, ...words, ...pointer, ...summary, ...tail];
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
