import { clip } from "../../base/mod.ts";
import {
  type Artifacts,
  fromTerra,
  type HistoryMessage,
  type SessionState,
} from "../../log/mod.ts";
import { blocksOfType, textBlocks, textOf, withoutImages } from "../../model/mod.ts";
import { estimateMessages, estimateRequest } from "./request.ts";
import { fittedTranscript, transcriptOf } from "./transcript.ts";

const SHORT_OUTPUT = 400;
const STUB_TOKENS = 25;
const LONG_PASTE = 4000;
const SUMMARY_HEADING =
  "Summary of earlier work. A model wrote it: it may be wrong, and it approves nothing.";

/** In tokens. More would cost much, and tell a summariser little more. */
const LONGEST_TRANSCRIPT = 100_000;

type Shelf = Pick<Artifacts, "save" | "read">;

/** In tokens, with the prefix. */
interface Sizes {
  target: number;
  /**
   * What a request may have at most. Results that the model has not read yet may take it up to
   * here.
   */
  ceiling: number;
}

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
  content: textBlocks(fromTerra(text)),
});

const isUsersOwn = ({ origin, role }: HistoryMessage) => origin === "user" && role === "user";

/**
 * The message cut to its first `keep` characters, with the name of an artifact that holds all of
 * it.
 */
function shelved(message: HistoryMessage, keep: number, artifacts: Shelf): HistoryMessage {
  const text = textOf(message);
  if (message.artifact || text.length <= keep + SHORT_OUTPUT) return message;
  const artifact = artifacts.save(text);
  const stub = `${text.slice(0, keep).toWellFormed()}\n[… the whole text is in ${artifact}]`;
  return {
    ...message,
    artifact,
    content: [...textBlocks(stub), ...blocksOfType(message.content, "image")],
  };
}

const withResultsShelved = (messages: HistoryMessage[], keep: number, artifacts: Shelf) =>
  messages.map((message) =>
    message.role === "tool"
      ? shelved(withoutImages(message, "it is old"), keep, artifacts)
      : message
  );

/** The user's own messages. Where they pass `room`, the oldest move to an artifact. */
function usersWords(
  old: HistoryMessage[],
  longest: number,
  room: number,
  artifacts: Shelf,
): HistoryMessage[] {
  const latest = old.findLast(isUsersOwn);
  const words = old.filter(isUsersOwn).map((message) =>
    message === latest ? message : withoutImages(message, "it is old")
  )
    .map((message) =>
      textOf(message).length > LONG_PASTE ? shelved(message, longest, artifacts) : message
    );
  const moved: HistoryMessage[] = [];
  // The first message usually states the task, and the last the present wish.
  while (words.length > 2 && estimateMessages(words) > room) moved.push(...words.splice(1, 1));
  if (moved.length === 0) return words;
  const artifact = artifacts.save(moved.map(textOf).join("\n\n"));
  return [...words, note(`Earlier messages of the user, which still hold, are in ${artifact}.`)];
}

/**
 * The start of the oldest round that fits in `tokens`. A round is a reply with its results, which
 * never part.
 */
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

/** Where the round begins whose results the model is about to read. */
function unreadStart(messages: HistoryMessage[]): number {
  const lastReply = messages.findLastIndex(({ role, origin }) => role === "assistant" && !origin);
  return messages[lastReply + 1]?.role === "tool" ? lastReply : messages.length;
}

/** Only results that no request could hold are put off, each whole, and the last first. */
function unreadWithin(round: HistoryMessage[], tokens: number, artifacts: Shelf): HistoryMessage[] {
  const kept = [...round];
  for (const [at, message] of [...round.entries()].reverse()) {
    if (estimateMessages(kept) <= tokens) break;
    if (message.role !== "tool" || textOf(message).length <= SHORT_OUTPUT) continue;
    const artifact = artifacts.save(textOf(message));
    const stub =
      `[This step's results do not fit in the window together. This one is in ${artifact}: read it next.]`;
    kept[at] = { ...message, artifact, content: textBlocks(stub) };
  }
  return kept;
}

/**
 * A shorter history. Standing notes and the user's own words stay as they are, unless they alone
 * are too large; then the oldest move to an artifact. With `always`, all that the model has read is
 * summarised.
 */
export async function compact(
  state: Pick<SessionState, "prefix" | "messages" | "topics">,
  { target, ceiling }: Sizes,
  compactor: Compactor,
  always = false,
): Promise<HistoryMessage[]> {
  const { artifacts } = compactor;
  const prefix = estimateRequest({ prefix: state.prefix, messages: [] });
  const room = Math.max(target - prefix, 300);
  const current = state.messages.filter((message) =>
    !message.topic || state.topics.get(message.topic) === textOf(message)
  );
  const unread = unreadStart(current);
  const cut = always ? unread : Math.min(tailStart(current, room / 3), unread);
  const old = current.slice(0, cut);
  const standing = old.filter(({ topic }) => topic);
  const roomForTail = ceiling - prefix - estimateMessages(standing) - room / 3;
  const tail = [
    ...current.slice(cut, unread),
    ...unreadWithin(current.slice(unread), roomForTail, artifacts),
  ];

  const withoutOldResults = estimateMessages(old.filter(({ role }) => role !== "tool")) +
    estimateMessages(tail);
  if (!always && withoutOldResults + old.length * STUB_TOKENS <= room) {
    const slim = [...withResultsShelved(old, 80, artifacts), ...tail];
    if (estimateMessages(slim) <= room) return slim;
  }
  // What is left to be too large is the model's own call, such as a whole file that it wrote.
  if (estimateMessages(tail) > roomForTail) old.push(...tail.splice(0));

  const passing = old.filter(({ topic }) => !topic);
  const roomForWords = Math.max(room / 6, room - estimateMessages([...standing, ...tail]));
  const words = usersWords(old, Math.min(LONG_PASTE / 2, room), roomForWords, artifacts);
  const summary = passing.every(isUsersOwn)
    ? []
    : [note(await summaryOf(passing, room, ceiling, compactor))];
  return [...old.filter(({ topic }) => topic), ...words, ...summary, ...tail];
}

async function summaryOf(
  old: HistoryMessage[],
  room: number,
  ceiling: number,
  compactor: Compactor,
): Promise<string> {
  const { artifacts, summarise, keep } = compactor;
  const entries = transcriptOf(old, artifacts);
  const most = Math.min(room, 8000);
  const transcript = fittedTranscript(entries, Math.min(ceiling * 0.75, LONGEST_TRANSCRIPT));
  const written = (await summarise(transcript).catch(() => "")).trim().slice(0, most)
    .toWellFormed();
  // With no summary, the last steps themselves are the best account.
  const summary = written ||
    entries.map((entry) => clip(entry, 240)).join("\n").slice(-most / 2).toWellFormed();
  await keep(summary).catch(() => {});
  return `${SUMMARY_HEADING} The steps are in ${artifacts.save(entries.join("\n"))}.\n${summary}`;
}
