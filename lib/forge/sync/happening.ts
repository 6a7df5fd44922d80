import type { Issue, Pull } from "../forge.ts";

/** One thing that a pass did, or could not do. */
export interface Happening {
  kind:
    | "queued"
    | "passed_over"
    | "published"
    | "asked"
    | "replied"
    | "resumed"
    | "merged"
    | "closed"
    | "problem";
  id: string | null;
  /** The issue or the pull request. */
  url: string | null;
  summary: string;
}

/** Lists as they were when a pass began. */
export interface Snapshot {
  issues: ReadonlyMap<number, Issue>;
  pulls: ReadonlyMap<number, Pull>;
  /** The forge's clock, once they were read. */
  time: number;
}

/**
 * What to remember of something that was looked through. Times are whole seconds, so one in the
 * present second may yet come to stand for more.
 */
export const seenAt = ({ updatedAt }: Issue | Pull, { time }: Snapshot): number | undefined =>
  updatedAt < time ? updatedAt : undefined;
