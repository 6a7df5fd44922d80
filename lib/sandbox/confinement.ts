import type { Grant } from "../base/mod.ts";

/** The guarded paths that exist in the workspace now. All are absolute. */
export interface Guarded {
  hidden: string[];
  /** Hidden from the tools, and readable by commands. */
  exposed: string[];
  readOnly: string[];
  /** Each repository's git folder, wherever it is. */
  gitFolders: string[];
  terraFolders: string[];
}

/** What a command finds at the workspace's path, in place of the workspace. Its writes there are lost. */
export type View = { kind: "overlay" } | { kind: "copy"; folder: string };

/** How one command is confined. */
export interface Confinement {
  cwd: string;
  guarded: Guarded;
  view?: View;
  readOnly?: boolean;
  network?: boolean;
  gitWritable?: boolean;
  /** No confinement, and the user's whole environment. */
  outside?: boolean;
  /** Beyond those of the session, for this command alone. */
  grants?: readonly Grant[];
}

export const granted = (grants: readonly Grant[] = [], setting: Grant["setting"]): string[] =>
  grants.flatMap((grant) => grant.setting === setting && "value" in grant ? [String(grant.value)] : []);
