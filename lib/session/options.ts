import type { Spending } from "../agent/mod.ts";
import type { EventBus } from "../base/mod.ts";
import type { Approver, OutputWatcher } from "../executor/mod.ts";
import type { GoalOptions } from "../log/mod.ts";
import type { Patience } from "../model/mod.ts";
import type { RunningExtension } from "../plugins/terva/host/mod.ts";
import type { StartSharer } from "../proof/mod.ts";
import type { ProcessOptions, Repository } from "../repository/mod.ts";

/** What a frontend brings to one session. */
interface FrontendOptions {
  /** A session's id, or `true` for the latest. */
  resume?: string | true;
  bus?: EventBus;
  /** By default nobody is there to approve. */
  approver?: Approver;
}

/** The library's. */
export interface SessionOptions extends ProcessOptions, FrontendOptions {}

export interface SessionStart extends FrontendOptions {
  /** Where it works, and by what options. The process's own by default. */
  repository?: Repository;
  /** What its limits are held against. The process's own by default. */
  spending?: Spending;
  /** Waits out the provider's trouble, for a task that nobody watches. */
  patience?: Patience;
  /** Lets sessions on one commit make their start run once. */
  shareStart?: StartSharer;
  /** For a terminal. It is no event, since nobody wants it stored. */
  onOutput?: OutputWatcher;
  /** The session of exactly this id is resumed, or else begun. */
  id?: string;
  /** A DryRun script plays from its first line, and not from where the last session left it. */
  ownScript?: boolean;
  /** Starts no hook, MCP server or extension. */
  withoutPlugins?: boolean;
  /** An extension that runs already, and outlives the session. */
  borrowed?: RunningExtension;
}

export interface SendOptions {
  signal?: AbortSignal;
  /** Makes the message a goal. */
  goal?: GoalOptions;
  /** A JSON Schema that the answer must satisfy. */
  schema?: unknown;
  /**
   * Files or piped input. The model gets it after the message, but it is not the user's own words.
   */
  attached?: string;
  /** Images to show the model, by path or content. */
  images?: (string | Uint8Array)[];
  /** The agent only studies the task, and answers with a plan. */
  propose?: boolean;
}
