import { clip } from "../base/mod.ts";
import type { Action, Facts } from "../caging/mod.ts";
import type { Grant } from "../config/mod.ts";
import type { Caller } from "./door.ts";
import type { ToolOutput } from "./tool.ts";

/** What the cages, and then the user, have let through. */
export interface Clearance {
  facts: Facts;
  grants: Grant[];
}

/** Something that wants through the door: a tool's call, or the user's check. */
export interface Passage {
  id: string;
  tool: string;
  input: unknown;
  action: Action;
  subject: string;
  caller: Caller;
  signal: AbortSignal;
  /**
   * The user wrote it. Rules, hooks and the Guardian are there to bound the agent, so they have no
   * say.
   */
  usersOwn?: boolean;
  /** An extension changed the arguments. It is not asked a second time. */
  rewritten?: boolean;
  /** Its result needs no cutting to size. */
  paged?: boolean;
  /** The change that it would make, for the question to the user. */
  preview?(facts: Facts): string;
  perform(clearance: Clearance): ToolOutput | Promise<ToolOutput>;
}

export const failed = (text: string, summary = clip(text, 100)): ToolOutput => ({
  text,
  summary,
  error: true,
});
