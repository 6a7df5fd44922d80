import type { PathPolicy } from "../config/mod.ts";
import { readFile } from "../workspace/mod.ts";
import type { MemoryEntry } from "./entry.ts";

const squeezed = (text: string) => text.replace(/\s+/g, " ").trim();
export const quotes = (content: Buffer | undefined, quote: string): boolean =>
  content !== undefined && squeezed(content.toString()).includes(squeezed(quote));

/**
 * A file of the workspace that may serve as evidence. A hidden one may not: each answer would leak
 * a guess.
 */
export function evidenceFile(
  policy: PathPolicy,
  path: string,
  from = policy.workspace,
): { path: string; content: Buffer | undefined } {
  try {
    const { real, shown, guard, type } = policy.describe(path, from);
    const open = type === "file" && !shown.startsWith("/") && (!guard || guard === "protected");
    return { path: shown, content: open ? readFile(real) : undefined };
  } catch {
    return { path, content: undefined };
  }
}

/** Whether the text that an entry quotes has gone from its file. */
export const isStale = (policy: PathPolicy, { evidence }: MemoryEntry): boolean =>
  evidence !== null && !quotes(evidenceFile(policy, evidence.path).content, evidence.quote);
