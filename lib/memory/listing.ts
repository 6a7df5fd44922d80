import { age } from "../base/mod.ts";
import type { PathPolicy } from "../config/mod.ts";
import { isStale } from "./evidence.ts";
import { type Hit, summaryOf } from "./memory.ts";

const signalsOf = ({ signals }: Hit) =>
  Object.entries(signals).map(([name, value]) => `${name} ${value?.toFixed(2) ?? "-"}`).join(", ");

/** The rows of a table of hits, for the user. */
export function hitRows(hits: Hit[], policy: PathPolicy, explain = false): string[][] {
  if (hits.length === 0) return [["Nothing found."]];
  return hits.map((hit) => {
    const { entry, salience } = hit;
    const summary = `${isStale(policy, entry) ? "(stale) " : ""}${summaryOf(entry)}`;
    return [
      salience.toFixed(2),
      entry.level,
      entry.key,
      age(entry.updatedAt),
      ...explain ? [signalsOf(hit)] : [],
      summary,
    ];
  });
}
