import type { Actor } from "../../base/mod.ts";
import type { AnyTool, Executor } from "../../executor/mod.ts";

/** A checkout in which one worker changes files, beside the others. */
export interface Workbench extends AsyncDisposable {
  executor: Executor;
  tools: readonly AnyTool[];
  /** What the worker has changed there. */
  changed(): string[];
  /**
   * Makes those changes in the workspace, through its executor. Returns why each that was left out
   * could not be.
   */
  bringBack(actor: Actor, signal: AbortSignal): Promise<string[]>;
}

/**
 * Gives what makes a bench from the working tree as it is now, or `undefined` where workers must
 * take turns in place.
 */
export type Workbenches = () => (() => Promise<Workbench>) | undefined;
