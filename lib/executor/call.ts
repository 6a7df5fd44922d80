import { type Actor, clip } from "../base/mod.ts";
import type { Action, Facts } from "../caging/mod.ts";
import type { Grant } from "../config/mod.ts";
import type { SessionLog } from "../log/mod.ts";
import type { AnyTool, ToolOutput } from "./tool.ts";

/** The agent that makes a call. */
export interface Caller {
  readonly actor: Actor;
  readonly log: SessionLog;
  readonly tools: readonly AnyTool[];
  /** Its model's, in tokens. */
  window?(): number;
  /** No turn is running, so no question can be put to the user. */
  readonly unattended?: boolean;
  /** Hears of each path in the workspace that a call names. A folder ends in a slash. */
  onTouch?(path: string): void;
}

/** What the cages, and then the user, have let through. */
export interface Clearance {
  facts: Facts;
  grants: Grant[];
}

/** Something that is to be done: a tool's call, or the user's check. */
export interface Call {
  id: string;
  tool: string;
  input: unknown;
  action: Action;
  subject: string;
  caller: Caller;
  signal: AbortSignal;
  /** Rules, hooks and the Guardian are there to bound the agent, and have no say on the user's. */
  author: "agent" | "user";
  /** Its result needs no cutting to size. */
  paged?: boolean;
  /** It is audited, but no event tells of it. */
  quiet?: boolean;
  /** The change that it would make, for the question to the user. */
  preview?(facts: Facts): string;
  perform(clearance: Clearance): ToolOutput | Promise<ToolOutput>;
}

/** A call whose tool or arguments are wrong. `fault` tells the model how to mend it. */
export interface InvalidCall extends Omit<Call, "perform"> {
  fault: string;
}

export const failed = (text: string, summary = clip(text, 100)): ToolOutput => ({
  text,
  summary,
  error: true,
});

/** Thrown by the stage that stops a call, with what the model is told. */
export class Stopped extends Error {
  readonly output: ToolOutput;

  constructor(text: string, summary?: string) {
    super(text);
    this.output = failed(text, summary);
  }
}
