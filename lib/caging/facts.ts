import type { Actor } from "../base/mod.ts";
import type { ApprovalMode, CommandRule, PathFact } from "../config/mod.ts";
import type { MemoryFacts } from "./levels.ts";

/** One simple command of a command line, without its wrappers. */
export interface CommandFact {
  words: string[];
  /** Its program and subcommand: what "always" remembers. */
  name: string;
  readOnly: boolean;
  /** A git subcommand that changes the repository. */
  writesGit: boolean;
  needsNetwork: boolean;
  /** It only fetches, and can do so through a proxy. */
  usesProxy?: boolean;
  /** What it would do that is never allowed. */
  harm?: string;
  /** Its folder, if the line has changed that. */
  movedTo?: PathFact;
  reads: PathFact[];
  writes: PathFact[];
  removes: PathFact[];
  /** Files whose uncommitted changes, made by the user, it would discard. */
  discards: string[];
  /** What it would destroy that undo cannot bring back. */
  losses: string[];
}

export interface GoalFacts {
  openQuestions: readonly string[];
  check: string | undefined;
  /** The check has passed, untampered, on the files as they are now. */
  verified: boolean;
  /** It has passed at some time, so a way that works is known. */
  pathExists: boolean;
  /** The earlier steps in which the Convergence cage warned, since the user last spoke. */
  warnings: number;
  /** The plan has steps that are neither done nor skipped. */
  hasOpenSteps?: boolean;
  requireSpec: boolean;
  requireVerification: boolean;
}

export interface Facts {
  /** Present in Goal Mode. */
  goal?: GoalFacts;
  memory?: MemoryFacts;
  actor: Actor;
  approval: ApprovalMode;
  sandbox: "on" | "off" | "unavailable";
  /** Whether the sandbox already lets commands use the network. */
  network: boolean;
  /** Whether it lets them reach some hosts by name. */
  hasDomains?: boolean;
  published?: readonly number[];
  /** The workspace is the home folder or `/`, where Terra changes nothing. */
  unsafeWorkspace: boolean;
  rules: readonly CommandRule[];
  /** The user's `--allow` flags. */
  allowed: readonly string[];
  /** What the user answered "always" to. */
  approved: ReadonlySet<string>;
  /** Text that reads like an order came back from a tool in this turn. */
  tainted: boolean;
  path?: PathFact;
  /** For a write over an existing file: how it compares with what this agent last saw. */
  seen?: { state: "current" | "never" } | { state: "changed"; diff: string } | {
    state: "partly";
    unread: number;
  };
  /** For a write: what it would destroy that undo cannot bring back. */
  loss?: string;
  commands?: CommandFact[];
  /** Why the command line could not be fully read. */
  unparsed?: string;
}
