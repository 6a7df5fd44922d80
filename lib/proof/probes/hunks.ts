import { diffArrays } from "diff";
import { isInert } from "./exclusions.ts";
import { codeOnly, type Language } from "./languages.ts";
import { overlap, type Span, type Statement, statementsOf } from "./statements.ts";

const DIFF_LIMIT_MS = 2000;

/** Lines that differ between two texts, as their spans in each. */
export interface Hunk {
  old: Span;
  now: Span;
}

/** One side of a changed file. */
export interface Side {
  text: string;
  /** The text without comments, and without what its literals say. */
  code: string;
  statements: Statement[];
}

export function sideOf(text: string, language: Language): Side {
  return { text, code: codeOnly(text, language), statements: statementsOf(text, language) };
}

export function hunksBetween(old: string, now: string): Hunk[] {
  const linesOf = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? [];
  const parts = diffArrays(linesOf(old), linesOf(now), { timeout: DIFF_LIMIT_MS });
  if (!parts) return [{ old: { start: 0, end: old.length }, now: { start: 0, end: now.length } }];
  const hunks: Hunk[] = [];
  let [inOld, inNow] = [0, 0];
  let open: Hunk | undefined;
  for (const { added, removed, value } of parts) {
    if (!added && !removed) open = undefined;
    else if (!open) {
      open = { old: { start: inOld, end: inOld }, now: { start: inNow, end: inNow } };
      hunks.push(open);
    }
    const { length } = value.join("");
    if (!added) inOld += length;
    if (!removed) inNow += length;
    if (open) [open.old.end, open.now.end] = [inOld, inNow];
  }
  return hunks;
}

/** The statements that have a part in `span`, and do something. */
export const liveIn = ({ statements, text }: Side, span: Span): Statement[] =>
  statements.filter((statement) => overlap(statement, span) && !isInert(statement, text));

const TYPES =
  /\bas (?:const|[\w.]+(?:<[^=;]*>)?(?:\[\])*)|(?<=^(?:(?:const|let|var) (?:mut )?)?[\w.$]+): [^=\n]+(?= = )|(?<=[\w)\]])!(?=[.,;)[])|(?<=\w)<[\w, [\]|]+>(?=\()|\binterface\{\}|\bany\b/g;
const WORDING =
  /^(?:throw|raise|panic|bail!)|\b(?:Errorf|errors\.New|\w*(?:Error|Exception))\(|\bwarn\b/;
const STYLE = /\b(?:const|let|var|final|mut)\b|[\s;,(){}]/g;

/** What a statement does, whatever its layout, its types and the wording of its errors. */
export function gistOf({ start, code }: Statement, { text }: Side): string {
  const literalAt = (at: number, length: number) =>
    WORDING.test(code) ? "" : text.slice(start + at + 1, start + at + length - 1);
  const literals = [...code.matchAll(/"_*"/g)].map((found) =>
    literalAt(found.index, found[0].length)
  );
  const bare = code.replace(/"_*"/g, '"').replace(TYPES, "").replace(STYLE, "");
  // Each literal goes back to its place, so that statements read the same in a group as apart.
  return bare.replace(/"/g, () => `\0${literals.shift()}\0`) + literals.join("\0");
}

const depthOf = ({ parent }: Statement): number => parent ? depthOf(parent) + 1 : 0;

/** Whether the two sides of a hunk do different things, as far as their text can tell. */
export function changesCode(hunk: Hunk, old: Side, now: Side, { braces }: Language): boolean {
  const gist = (side: Side, span: Span) =>
    liveIn(side, span).map((statement) =>
      (braces ? "" : depthOf(statement)) + gistOf(statement, side)
    );
  return gist(old, hunk.old).join("") !== gist(now, hunk.now).join("");
}
