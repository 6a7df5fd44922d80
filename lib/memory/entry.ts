import type { Authority, Evidence, Level } from "../caging/mod.ts";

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

export const SCOPES = ["global", "project", "session", "task"] as const;
export type Scope = typeof SCOPES[number];
