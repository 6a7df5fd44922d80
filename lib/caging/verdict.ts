import type { Grant } from "../config/mod.ts";
import type { Action } from "./action.ts";
import type { Facts } from "./facts.ts";

export interface Ask {
  kind: "ask";
  reason: string;
  needsPerson?: boolean;
  /** What an answer of "always" adds to `Facts.approved`. */
  standing?: string[];
  grants?: Grant[];
  /**
   * The sandbox's proxy makes a narrower question possible: run it, and ask about each host that it
   * names.
   */
  byName?: boolean;
}

export type Verdict = { kind: "pass" } | { kind: "warn"; reason: string } | Ask | {
  kind: "block";
  reason: string;
};

/** A pure, synchronous judge. It sees only the action and the facts that Terra gathered. */
export interface Cage {
  name: string;
  description: string;
  goalOnly?: boolean;
  check(action: Action, facts: Facts): Verdict;
}

export const pass: Verdict = { kind: "pass" };
export const warn = (reason: string): Verdict => ({ kind: "warn", reason });
export const block = (reason: string): Verdict => ({ kind: "block", reason });
export const ask = (reason: string, terms: Omit<Ask, "kind" | "reason"> = {}): Ask => ({
  kind: "ask",
  reason,
  ...terms,
});
