import type { Actor, Receipt } from "../base/mod.ts";
import type { Action, Facts, Judgement, Verdict } from "../caging/mod.ts";
import type { SessionLog } from "../log/mod.ts";
import type { ToolCall } from "../model/mod.ts";
import type { AnyTool, ToolOutput } from "./tool.ts";

/** The agent that makes a call. */
export interface Caller {
  actor: Actor;
  log: SessionLog;
  tools: readonly AnyTool[];
  /** Its model's, in tokens. */
  window?(): number;
  /** No turn is running, so no question can be put to the user. */
  unattended?: boolean;
  /** Hears of each path in the workspace that a call names. A folder ends in a slash. */
  onTouch?(path: string): void;
}

/** All that an agent has of the executor. */
export interface Door {
  /** Never throws for what the model did. It throws if the log or the audit cannot be written. */
  execute(call: ToolCall, caller: Caller, signal: AbortSignal): Promise<ToolOutput>;
  /** Judges a reply before its calls run. */
  judgeReply(text: string, claimsDone: boolean, caller: Caller): Promise<Judgement>;
  /** Whether a call can run beside others. */
  onlyReads(call: ToolCall, caller: Caller): boolean;
  /** Grows with every change to the workspace. */
  changeMark(): number;
  /** The last run of the tests by `agent` (or by anyone), if no file has changed since. */
  lastCheck(checks: readonly (string | undefined)[], agent?: string): Receipt["check"];
}

export interface ReviewedCall {
  tool: string;
  input: unknown;
  action: Action;
  facts: Facts;
  verdict: Verdict["kind"];
}

/**
 * A second opinion on what the cages let through: a reason to refuse, or nothing.
 * It is handed the door, since it may be an agent itself.
 */
export type Reviewer = (
  call: ReviewedCall,
  door: Door,
  signal: AbortSignal,
) => Promise<string | undefined>;
