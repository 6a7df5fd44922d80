import { diffArrays } from "diff";

const TIME_LIMIT_MS = 5000;

/** Lines `start` to `end` of the base become `lines`. */
interface Replacement {
  start: number;
  end: number;
  lines: string[];
}

const linesOf = (content: Buffer) => content.toString("latin1").match(/[^\n]*\n|[^\n]+/g) ?? [];

function hunks(base: string[], other: string[]): Replacement[] | undefined {
  const parts = diffArrays(base, other, { timeout: TIME_LIMIT_MS });
  const found: Replacement[] = [];
  let at = 0;
  for (const { added, removed, value } of parts ?? []) {
    if ((added || removed) && found.at(-1)?.end !== at) {
      found.push({ start: at, end: at, lines: [] });
    }
    const hunk = found.at(-1);
    if (!added) at += value.length;
    if (hunk && added) hunk.lines = hunk.lines.concat(value);
    if (hunk && removed) hunk.end = at;
  }
  return parts && found;
}

/** Both sides' changes to `base`, or `undefined` where they touch the same lines. Git also needs a line between them. */
export function mergeLines(
  base: Buffer,
  ours: Buffer,
  theirs: Buffer,
  { needsGap = false } = {},
): Buffer | undefined {
  if ([base, ours, theirs].some((content) => content.includes(0))) return undefined;
  const lines = linesOf(base);
  const [mine, other] = [hunks(lines, linesOf(ours)), hunks(lines, linesOf(theirs))];
  if (!mine || !other) return undefined;
  let merged = "";
  let previous: Replacement | undefined;
  for (const hunk of [...mine, ...other].sort((a, b) => a.start - b.start || a.end - b.end)) {
    if (previous && JSON.stringify(previous) === JSON.stringify(hunk)) continue;
    const bothInsertHere = previous?.start === hunk.start && hunk.start === hunk.end;
    if (previous && (hunk.start < previous.end + Number(needsGap) || bothInsertHere)) {
      return undefined;
    }
    merged += lines.slice(previous?.end ?? 0, hunk.start).join("");
    // Lines must not run together where one side took away the last line break.
    if (merged && !merged.endsWith("\n") && hunk.lines.length > 0) return undefined;
    merged += hunk.lines.join("");
    previous = hunk;
  }
  return Buffer.from(merged + lines.slice(previous?.end ?? 0).join(""), "latin1");
}
