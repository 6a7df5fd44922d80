import { diffArrays } from "diff";
import { isInert } from "./exclusions.ts";
import { codeOnly, type Language } from "./languages.ts";
import { bracketBalance, overlap, type Span, type Statement, statementsOf } from "./statements.ts";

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
  return [bare, ...literals].join("\0");
}

/** Whether the two sides of a hunk do different things, as far as their text can tell. */
export function changesCode(hunk: Hunk, old: Side, now: Side): boolean {
  const gist = (side: Side, span: Span) =>
    liveIn(side, span).map((statement) => gistOf(statement, side)).join("");
  const isIndented = (side: Side, span: Span) =>
    liveIn(side, span).map(({ parent }) => parent?.code);
  const hasMoved = !now.code.includes("{") &&
    isIndented(old, hunk.old).join() !== isIndented(now, hunk.now).join();
  return gist(old, hunk.old) !== gist(now, hunk.now) || hasMoved;
}

const DECLARED =
  /\b(?:def|class|fn|func(?: \([^)]*\))?|function|fun|sub|struct|enum|trait|type|const|let(?: mut)?|var|val|as) +(?:self\.)?([\w$]+)|([\w$]+)(?:: [^=\n]+)? :?= |([\w$]+), [\w$, ]+:?= |([\w$]+)\([^()]*\)[^()\n;]*\{/g;

const wordsOf = (code: string) => new Set(code.match(/[A-Za-z_$][\w$]*/g));
const within = ({ code }: Side, { start, end }: Span) => code.slice(start, end);
const around = ({ code }: Side, { start, end }: Span) =>
  `${code.slice(0, start)}\n${code.slice(end)}`;

/**
 * Whether the rest of the change could do without this hunk. If not, taking it back would only show
 * that a name is missing. `elsewhere` has the words of the other changed files.
 */
export function standsAlone(
  hunk: Hunk,
  old: Side,
  now: Side,
  elsewhere: ReadonlySet<string>,
): boolean {
  const [removed, added] = [within(old, hunk.old), within(now, hunk.now)];
  const declared = [...added.matchAll(DECLARED)].flatMap((names) => names.slice(1).filter(Boolean));
  const usedHere = wordsOf(around(now, hunk.now));
  const isUsedOutside = (name: string) => usedHere.has(name) || elsewhere.has(name);
  const brought = new Set(declared).difference(wordsOf(old.code));
  const lost = wordsOf(removed).difference(wordsOf(now.code));
  return bracketBalance(removed) === bracketBalance(added) && ![...brought].some(isUsedOutside) &&
    lost.isDisjointFrom(wordsOf(around(old, hunk.old)));
}

export const wordsIn = (texts: readonly string[]): Set<string> => wordsOf(texts.join("\n"));
