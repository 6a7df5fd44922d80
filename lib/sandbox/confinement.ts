import type { Grant } from "../config/mod.ts";
import type { Git } from "../git/mod.ts";

/** The guarded paths that exist in the workspace now. All are absolute. */
export interface Guarded {
  hidden: string[];
  /** Hidden from the tools, and readable by commands. */
  exposed: string[];
  readOnly: string[];
  /** Ignored data and large files that undo could not bring back. They are read-only until granted. */
  unsaved?: string[];
  /** Each repository's git folder, wherever it is. */
  gitFolders: string[];
  terraFolders: string[];
  /** What git ignored when the work began, relative to the workspace. */
  ignored?: readonly string[];
}

/**
 * What a command finds at the workspace's path, in place of the workspace. Its writes there are
 * lost.
 */
export type View = { kind: "overlay" } | { kind: "copy"; folder: string };

export const LOOPBACK_NAMES = ["localhost", "127.0.0.1", "[::1]"];

export interface Visit {
  host: string;
  port: number;
  /** `private`: the name is granted, but leads into a private network. */
  refused?: "ungranted" | "private";
}

/** What a command typed after `git`, and where. */
export interface GitCall {
  args: string[];
  cwd: string;
  env: Record<string, string>;
}

/** A git command that may write to the repository. Nothing in it names a program of the agent's. */
export interface GitWrite extends GitCall {
  /**
   * Programs from git's settings, as shell scripts by the setting's key. They run with no more
   * rights than the command.
   */
  programs: ReadonlyMap<string, string>;
  takesInput: boolean;
  /** Looks at the outcome, and may have a word to add. */
  afterwards(code: number, said: string): string | undefined;
}

/**
 * `unprivileged` leaves the command to run git itself, with `.git` read-only. `done`: there is
 * nothing to do.
 */
export type GitDesk = (
  call: GitCall,
) => Promise<GitWrite | { refusal: string } | "unprivileged" | "done">;

export interface SandboxSettings {
  enabled: boolean;
  /** What is open to every command. The user may add to it while the session runs. */
  grants(): readonly Grant[];
  /** The hosts that may lead into a private network. */
  privateDomains: string[];
  git: Git;
  limits: { max_processes: number; max_memory_mb: number };
  /** The user's own global ignore file for git. */
  gitExcludes: string;
  /** Names the project whose downloads are kept. */
  project: string;
}

/** How one command is confined. */
export interface Confinement {
  cwd: string;
  guarded: Guarded;
  view?: View;
  readOnly?: boolean;
  network?: boolean;
  /** It gets the proxy even if no host is granted, so that a refusal can name the host. */
  byName?: boolean;
  /**
   * It starts no server, so by loopback it means the machine's, such as a local registry. That goes
   * by the proxy too.
   */
  onlyFetches?: boolean;
  /** Is told of each host that is asked of the proxy while it runs, before any connection. */
  onHost?(visit: Visit): void;
  /** Decides on the git writes that it asks for. Without it, it can make none. */
  gitDesk?: GitDesk;
  /** Only for git itself, as Terra runs it. */
  gitWritable?: boolean;
  background?: boolean;
  /** It is the user's check, which must see the terminal's variables as they are outside. */
  asOutside?: boolean;
  /** No confinement, and the user's whole environment. */
  outside?: boolean;
  /** For this command alone. The sandbox adds those of the session. */
  grants?: readonly Grant[];
}
