import { AUTHORITIES, type MemoryFacts } from "../levels.ts";
import { block, type Cage, pass, type Verdict, warn } from "../verdict.ts";

const UNFOUNDED = {
  none: "It has no evidence",
  missing: "The quotation is not in that file",
  own: "You wrote that text yourself in this session",
};

function judgeClaim(key: string, { evidence, authority, existing }: MemoryFacts): Verdict {
  // Once its quotation has gone, a claim has no authority left to defend.
  if (
    existing && !existing.stale &&
    AUTHORITIES.indexOf(authority) < AUTHORITIES.indexOf(existing.authority)
  ) {
    return block(
      `"${key}" rests on ${existing.authority}, and this on ${authority}. Give evidence as strong, or use another key.`,
    );
  }
  return evidence === "found"
    ? pass
    : warn(`${UNFOUNDED[evidence]}, so it is kept as an assumption.`);
}

export const knowledgeCage: Cage = {
  name: "knowledge",
  description:
    "Code > documentation > memory > assumption; no overwriting of unread or changed files",
  check(action, { path, seen, memory }) {
    if (action.kind === "remember" && memory) return judgeClaim(action.key, memory);
    if (action.kind === "write" && seen?.state === "partly") {
      return block(
        `You have seen only part of ${path?.shown}: from line ${seen.unread} on, it was not shown whole. ` +
          "Read the rest, or use edit_file. To replace all of it unread, remove it first.",
      );
    }
    if (action.kind === "write" && action.wholeFile && seen && seen.state !== "current") {
      return block(
        seen.state === "changed"
          ? `${path?.shown} changed since you read it. Read it again, and keep this change:\n${seen.diff}`
          : `${path?.shown} exists and you have not read it. Read it first, or use edit_file.`,
      );
    }
    return pass;
  },
};
