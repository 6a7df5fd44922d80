import { addUsage, noUsage, type Receipt, type Usage } from "../base/mod.ts";
import {
  type AssistantMessage,
  type Image,
  type Message,
  textBlocks,
  textOf,
  type ToolSchema,
  unsealed,
} from "../model/mod.ts";
import type { Goal } from "./records/goal.ts";
import type { CheckRun, Proof } from "./records/proof.ts";

/** `origin` tells the user's own words from what Terra added in their role. */
export type HistoryMessage = Message & {
  origin?: "user" | "terra";
  topic?: string;
  artifact?: string;
};

/** One line of a session's log. `agent` is set on the lines of a sub-agent or of the summariser. */
export type Entry =
  & { agent?: string }
  & (
    /** The first line, and the first after an upgrade of the format. */
    | { type: "session"; version: number; id: string; created: string; cwd: string }
    /** A process took up the session. What the user allowed "always" ended with the last one. */
    | { type: "opened"; at: string }
    /** A turn ended without a last word from the model. */
    | { type: "halted" }
    | { type: "prefix"; system: string; tools: ToolSchema[]; model: string; reason: string }
    | { type: "user"; text: string; images?: Image[] }
    /** A note with a topic stands until another replaces it, and outlives compaction. */
    | { type: "note"; text: string; topic?: string }
    | { type: "assistant"; message: AssistantMessage; usage: Usage; estimate?: number }
    | { type: "started"; id: string }
    | {
      type: "result";
      id: string;
      text: string;
      error?: boolean;
      artifact?: string;
      images?: Image[];
    }
    | { type: "seen"; path: string; hash: string; unread?: number }
    | { type: "approved"; standing: string[] }
    | { type: "todo"; plan: Goal["plan"] }
    | { type: "warned"; cage: string }
    | { type: "goal"; goal: Goal | null }
    /** The start run, and what it ran on. */
    | { type: "start"; key: string; run: CheckRun }
    /** The agent has edited these files, which no commit would have. */
    | { type: "outside"; paths: string[] }
    /** `since` tells whose it is: the `checkedSince` of its goal. */
    | { type: "proof"; since: number | undefined; proof: Proof }
    | { type: "receipt"; turn: string; receipt: Receipt }
    /** The user has sent a message, which begins this turn. */
    | { type: "sent"; turn: string }
    /**
     * Goes back to an earlier conversation; with `redone`, forward again. `hadFiles` says that
     * files went back too.
     */
    | { type: "rewound"; to: Conversation; hadFiles: boolean; redone?: boolean }
    /** Replaces the history: compaction, or `/clear`. */
    | { type: "rewritten"; messages: HistoryMessage[]; reason: string }
  );

/** What `/rewind` takes back. */
export interface Conversation {
  messages: HistoryMessage[];
  goal: Goal | null;
  todo: Goal["plan"];
  /** The turns that the user's messages began. */
  sent: string[];
}

export const conversationOf = ({ messages, goal, todo, sent }: Conversation): Conversation => ({
  messages: [...messages],
  goal,
  todo,
  sent: [...sent],
});

/**
 * A file's content, by its hash, and the first of its lines that the agent has not been shown
 * whole.
 */
export interface Seen {
  hash: string;
  unread?: number;
}

export interface SessionState {
  /** Of the lines that are written next. */
  version: number;
  prefix: { system: string; tools: ToolSchema[]; model: string } | undefined;
  messages: HistoryMessage[];
  /** Calls that have no result yet, and whether each had started. */
  openCalls: Map<string, boolean>;
  callIds: Set<string>;
  topics: Map<string, string>;
  /** The hash of each file as this agent last saw it. */
  seen: Map<string, Seen>;
  approved: Set<string>;
  /**
   * The requests whose calls the Convergence cage warned about, by number, since the user last
   * spoke.
   */
  warnedIn: Set<number>;
  /** The plan outside a goal. */
  todo: Goal["plan"];
  goal: Goal | null;
  starts: Map<string, CheckRun>;
  outside: Set<string>;
  /** It outlasts its goal, so that a change which failed is still known for one. */
  lastProof: { since: number | undefined; proof: Proof } | undefined;
  usage: Usage;
  requests: number;
  /** The endpoint's token count over Terra's estimate, at the last request. */
  tokenRatio: number;
  /** Why each new prefix began. */
  cacheBreaks: string[];
  /** The turns that changed files. */
  changingTurns: string[];
  lastReceipt: Receipt | undefined;
  sent: string[];
  /** What each rewind since the last message left, the latest last. */
  rewound: { from: Conversation; hadFiles: boolean }[];
}

export const emptyState = (): SessionState => ({
  version: 0,
  prefix: undefined,
  messages: [],
  openCalls: new Map(),
  callIds: new Set(),
  topics: new Map(),
  seen: new Map(),
  approved: new Set(),
  warnedIn: new Set(),
  todo: { version: 0, steps: [] },
  goal: null,
  starts: new Map(),
  outside: new Set(),
  lastProof: undefined,
  usage: noUsage(),
  requests: 0,
  tokenRatio: 1,
  cacheBreaks: [],
  changingTurns: [],
  lastReceipt: undefined,
  sent: [],
  rewound: [],
});

const HALTED = "(The turn stopped here.)";

export const unfinished = (started: boolean): string =>
  started
    ? "Interrupted; outcome unknown. Check its effects before you repeat it."
    : "Not run: the turn was interrupted.";

/** Whatever lines a log has lost, each call is followed by exactly one result. */
function closeCalls(state: SessionState): void {
  for (const [id, started] of state.openCalls) {
    state.messages.push({
      role: "tool",
      id,
      content: textBlocks(unfinished(started)),
      error: true,
    });
  }
  state.openCalls.clear();
}

/**
 * Marks the break, so that what the user says next is not joined to a message that was already
 * sent.
 */
function halt(state: SessionState): void {
  closeCalls(state);
  const last = state.messages.at(-1);
  if (last && last.role !== "assistant") {
    state.messages.push({
      role: "assistant",
      content: textBlocks(HALTED),
      calls: [],
      origin: "terra",
    });
  }
}

/**
 * The one fold from the log to the state. It is run on each new line, and on all of them to resume.
 */
export function apply(state: SessionState, entry: Entry): void {
  switch (entry.type) {
    case "session":
      state.version = entry.version;
      return;
    case "opened":
      state.approved.clear();
      return halt(state);
    case "halted":
      return halt(state);
    case "prefix":
      if (state.prefix) state.cacheBreaks.push(entry.reason);
      state.messages = state.messages.map(unsealed);
      state.prefix = { system: entry.system, tools: entry.tools, model: entry.model };
      return;
    case "user":
      closeCalls(state);
      state.warnedIn.clear();
      state.messages.push({
        role: "user",
        content: [...textBlocks(entry.text), ...entry.images ?? []],
        origin: "user",
      });
      return;
    case "note":
      closeCalls(state);
      if (entry.topic) state.topics.set(entry.topic, entry.text);
      state.messages.push({
        role: "user",
        content: textBlocks(entry.text),
        origin: "terra",
        topic: entry.topic,
      });
      return;
    case "assistant":
      closeCalls(state);
      state.messages.push(entry.message);
      for (const { id } of entry.message.calls) {
        state.openCalls.set(id, false);
        state.callIds.add(id);
      }
      if (entry.estimate && entry.usage.input > 0) {
        state.tokenRatio = Math.min(3, Math.max(0.5, entry.usage.input / entry.estimate));
      }
      return countUsage(state, entry.usage);
    case "started":
      if (state.openCalls.has(entry.id)) state.openCalls.set(entry.id, true);
      return;
    case "result":
      if (!state.openCalls.delete(entry.id)) return;
      state.messages.push({
        role: "tool",
        id: entry.id,
        content: [...textBlocks(entry.text), ...entry.images ?? []],
        error: entry.error,
        artifact: entry.artifact,
      });
      return;
    case "seen":
      state.seen.set(entry.path, { hash: entry.hash, unread: entry.unread });
      return;
    case "approved":
      for (const standing of entry.standing) state.approved.add(standing);
      return;
    case "warned":
      state.warnedIn.add(state.requests);
      return;
    case "todo":
      state.todo = entry.plan;
      return;
    case "goal":
      state.goal = entry.goal;
      return;
    case "start":
      state.starts.set(entry.key, entry.run);
      return;
    case "outside":
      for (const path of entry.paths) state.outside.add(path);
      return;
    case "proof":
      state.lastProof = entry;
      return;
    case "receipt":
      if (entry.receipt.changed.length > 0) state.changingTurns.push(entry.turn);
      state.lastReceipt = entry.receipt;
      return;
    case "sent":
      state.sent.push(entry.turn);
      state.rewound = [];
      return;
    case "rewound":
      if (entry.redone) state.rewound.pop();
      else state.rewound.push({ from: conversationOf(state), hadFiles: entry.hadFiles });
      Object.assign(state, conversationOf(entry.to));
      state.seen.clear();
      return apply(state, { type: "rewritten", messages: entry.to.messages, reason: "/rewind" });
    case "rewritten":
      state.openCalls.clear();
      state.messages = entry.messages.map(unsealed);
      state.topics = new Map(
        entry.messages.flatMap((kept) => kept.topic ? [[kept.topic, textOf(kept)]] : []),
      );
      state.callIds = new Set(
        entry.messages.flatMap((message) => message.role === "tool" ? [message.id] : []),
      );
      if (entry.messages.length === 0) state.seen.clear();
      state.cacheBreaks.push(entry.reason);
  }
}

export function countUsage(state: SessionState, usage: Usage): void {
  state.usage = addUsage(state.usage, usage);
  state.requests++;
}

/** What the user last asked for, for a monitor to judge by. */
export function lastUserWords({ messages }: SessionState): string {
  const own = messages.filter(({ origin }) => origin === "user");
  return own.slice(-3).map((message) => textOf(message).slice(0, 2000)).join("\n");
}
