import { structuredPatch } from "diff";

const TIME_LIMIT_MS = 1000;

/** The hunks of a unified diff, computed from the real bytes. A missing side is an empty file. */
export function unifiedDiff(
  before: Buffer | undefined,
  after: Buffer | undefined,
  context = 2,
): string {
  if (before?.includes(0) || after?.includes(0)) return "(binary content)";
  const patch = structuredPatch("", "", before?.toString() ?? "", after?.toString() ?? "", "", "", {
    context,
    timeout: TIME_LIMIT_MS,
  });
  if (!patch) return "(too many changes to show)";
  const range = (start: number, lines: number) => `${lines === 0 ? start - 1 : start},${lines}`;
  return patch.hunks.flatMap((hunk) => [
    `@@ -${range(hunk.oldStart, hunk.oldLines)} +${range(hunk.newStart, hunk.newLines)} @@`,
    ...hunk.lines,
  ]).join("\n");
}

export interface FileChange {
  path: string;
  change: "created" | "deleted" | "modified";
  diff: string;
}

export function changeKind(existed: boolean, exists: boolean): FileChange["change"] {
  if (!existed) return "created";
  return exists ? "modified" : "deleted";
}

const LONGEST_DIFF = 40_000;

/** For a model to read. */
export const changesAsText = (files: readonly FileChange[]): string =>
  files.map(({ path, change, diff }) => `${path} (${change})\n${diff}`).join("\n\n").slice(
    0,
    LONGEST_DIFF,
  );
