import type { Actor } from "./actor.ts";

export const LEVELS = ["L0", "L1", "L2", "L3", "L4", "L5", "L6"] as const;
export type Level = typeof LEVELS[number];

export const SCOPES = ["global", "project", "session", "task"] as const;
export type Scope = typeof SCOPES[number];

/** Weakest first. `memory` is what the user said, or what Terra saw happen. */
export const AUTHORITIES = ["assumption", "memory", "documentation", "code"] as const;
type Authority = typeof AUTHORITIES[number];

export interface Evidence {
  path: string;
  quote: string;
}

export interface MemoryEntry {
  key: string;
  content: string;
  level: Level;
  scope: Scope;
  /** `user`, `terra`, or an agent's role. */
  owner: string;
  version: number;
  authority: Authority;
  /** With the hash of the file when the quotation was found in it. */
  evidence: (Evidence & { hash: string }) | null;
  /** In milliseconds since 1970. */
  createdAt: number;
  updatedAt: number;
  accessedAt: number;
  accessCount: number;
}

export const READS: Readonly<Record<Actor["role"], readonly Level[]>> = {
  main: LEVELS,
  worker: ["L2", "L3", "L4"],
  explorer: ["L1", "L2", "L5"],
  monitor: ["L0", "L2"],
};

export const WRITES: Readonly<Record<Actor["role"], readonly Level[]>> = {
  main: ["L2", "L4", "L5", "L6"],
  worker: ["L2", "L4"],
  explorer: [],
  monitor: [],
};

export interface MemoryFacts {
  /** `own` is a quotation that the agent itself wrote in this session. */
  evidence: "none" | "missing" | "own" | "found";
  authority: Authority;
  existing?: Pick<MemoryEntry, "owner" | "level" | "authority"> & {
    stale: boolean;
    changedSinceRead: boolean;
  };
}
