import type { Actor } from "../base/mod.ts";

export const LEVELS = ["L0", "L1", "L2", "L3", "L4", "L5", "L6"] as const;
export type Level = typeof LEVELS[number];

/** Weakest first. `memory` is what the user said, or what Terra saw happen. */
export const AUTHORITIES = ["assumption", "memory", "documentation", "code"] as const;
export type Authority = typeof AUTHORITIES[number];

export interface Evidence {
  path: string;
  quote: string;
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
  existing?: {
    owner: string;
    authority: Authority;
    stale: boolean;
    changedSinceRead: boolean;
  };
}
