// Which probes a change gets. It is pure: texts in, probes out.
import { clip, plain } from "../../base/mod.ts";
import { textIn } from "../change.ts";
import { changesWork, type SplitFile } from "../split/split.ts";
import { alterationsOf, operandsIn } from "./alterations.ts";
import { isExcludedFile } from "./exclusions.ts";
import {
  changesCode,
  gistOf,
  type Hunk,
  hunksBetween,
  liveIn,
  type Side,
  sideOf,
} from "./hunks.ts";
import { type Language, languageOf } from "./languages.ts";
import { isWorthTakingBack } from "./refactoring.ts";
import { overlap, type Span, type Statement } from "./statements.ts";

/** In a larger change, most hunks that no test misses are only refactoring. */
export const MOST_HUNKS_TAKEN_BACK = 20;
const LONGEST_QUOTE = 70;
const CONTEXT_QUOTED = 20;

/** One way to spoil a change: `text` takes the place of its span in the new file. */
export interface Probe extends Span {
  path: string;
  line: number;
  text: string;
  /** What is tried, in words. Code stands between backticks. */
  description: string;
  /** If it is missed, nothing else in this part of the file is tried. */
  settles: Span;
  /** What no longer runs at all. */
  removes?: Span;
}

interface PlanTerms {
  takesHunksBack: boolean;
  /** Hides secrets in the code that a description quotes. */
  mask(text: string): string;
}

/** The work in one file. Both sides have the new tests, so that offsets are those of the new file. */
interface Work {
  path: string;
  language: Language;
  old: Side;
  now: Side;
  hunks: Hunk[];
  /** Where the new file has tests of its own. */
  tests: Span[];
}

function workIn(file: SplitFile): Work[] {
  const { path, witness, held } = file;
  const language = languageOf(path);
  const text = textIn(file.now);
  if (!language || !text || file.now?.mode === "link" || !changesWork(file)) return [];
  // Text in another encoding could not be written back as it was.
  if (!file.now?.content.equals(Buffer.from(text))) return [];
  if (isExcludedFile(path, text, language)) return [];
  const [old, now] = [sideOf(textIn(witness) ?? "", language), sideOf(text, language)];
  const hunks = hunksBetween(old.text, text).filter((hunk) =>
    changesCode(hunk, old, now, language)
  );
  const tests = hunksBetween(textIn(held) ?? "", text).map((hunk) => hunk.now);
  return [{ path, language, old, now, hunks, tests }];
}

const lineAt = (text: string, offset: number) => text.slice(0, offset).split("\n").length;

const onOneLine = (text: string, { start, end }: Span, { mask }: PlanTerms) =>
  plain(mask(text.slice(start, end))).replace(/\s+/g, " ").trim().replaceAll("`", "'");

const quoted = (code: string) => `\`${clip(code, LONGEST_QUOTE)}\``;

/** A quote that is cut short must still show where `code` differs from `other`. */
function fromDifference(code: string, other: string): string {
  let same = 0;
  while (same < code.length && code[same] === other[same]) same++;
  const isInSight = code.length <= LONGEST_QUOTE || same < LONGEST_QUOTE - CONTEXT_QUOTED;
  return isInSight ? code : `…${code.slice(same - CONTEXT_QUOTED)}`;
}

/** The lines of `span` from its first code on, if it has any. */
function codeIn(side: Side, span: Span): Span | undefined {
  const [first] = span.end > span.start ? liveIn(side, span) : [];
  return first && { start: Math.max(first.start, span.start), end: span.end };
}

function takingBack({ path, old, now }: Work, hunk: Hunk, terms: PlanTerms): Probe {
  const [removed, added] = [codeIn(old, hunk.old), codeIn(now, hunk.now)];
  const present = onOneLine(now.text, added ?? hunk.now, terms);
  const description = removed
    ? `the change taken back, to ${
      quoted(fromDifference(onOneLine(old.text, removed, terms), present))
    }`
    : `the change taken back, without ${quoted(present)}`;
  const line = lineAt(now.text, added?.start ?? Math.min(hunk.now.start, now.text.length - 1));
  const text = old.text.slice(hunk.old.start, hunk.old.end);
  return { ...hunk.now, path, line, text, description, settles: hunk.now };
}

/** Whether the hunk only adds what one of `altered` takes out already. */
function isRemovedAnyway({ path, old, now }: Work, hunk: Hunk, altered: Probe[]): boolean {
  const added = liveIn(now, hunk.now);
  const removesAll = ({ removes }: Probe) =>
    removes && added.every((statement) => overlap(removes, statement));
  return !codeIn(old, hunk.old) &&
    altered.some((probe) => probe.path === path && removesAll(probe));
}

function hunksTakenBack(
  works: Work[],
  files: readonly SplitFile[],
  altered: Probe[],
  terms: PlanTerms,
): Probe[] {
  const all = works.flatMap((work) => work.hunks.map((hunk) => ({ ...work, hunk })));
  if (!terms.takesHunksBack || all.length > MOST_HUNKS_TAKEN_BACK) return [];
  const textsBeside = (own: string) =>
    files.filter(({ path }) => path !== own && languageOf(path)).map(({ now }) =>
      textIn(now) ?? ""
    );
  return all
    .filter((edit) => edit.old.text !== "" && !isRemovedAnyway(edit, edit.hunk, altered))
    .filter((edit) => isWorthTakingBack(edit, all, textsBeside(edit.path)))
    .map((edit) => takingBack(edit, edit.hunk, terms));
}

/** The gist of each statement that the change takes away. Where one comes back, it has only moved. */
function removedBy(works: Work[], files: readonly SplitFile[]): string[] {
  const ofDeletedFiles = files.filter(({ now }) => !now).flatMap(({ path, old }) => {
    const language = languageOf(path);
    const side = language && sideOf(textIn(old) ?? "", language);
    return side?.statements.map((statement) => gistOf(statement, side)) ?? [];
  });
  const ofHunks = works.flatMap(({ old, hunks }) =>
    hunks.flatMap((hunk) => liveIn(old, hunk.old)).map((statement) => gistOf(statement, old))
  );
  return [...ofDeletedFiles, ...ofHunks];
}

/** For each changed statement, its probes. */
function linesAltered(work: Work, removed: string[], terms: PlanTerms): Probe[][] {
  const { path, language, old, now, hunks, tests } = work;
  const { text } = now;
  const isChanged = (span: Span) => hunks.some((hunk) => overlap(hunk.now, span));
  const isNew = (statement: Statement) => {
    const at = removed.indexOf(gistOf(statement, now));
    if (at >= 0) removed.splice(at, 1);
    return at < 0;
  };
  const changed = [...new Set(hunks.flatMap((hunk) => liveIn(now, hunk.now)))]
    .filter((statement) => !tests.some((test) => overlap(test, statement)))
    .filter(isNew);
  const subjectOf = (statement: Statement) => {
    const oldOperands = hunks.filter((hunk) => overlap(hunk.now, statement))
      .flatMap((hunk) => liveIn(old, hunk.old))
      .flatMap((replaced) => operandsIn(replaced, old.text, language));
    const file = { text, fileCode: now.code, language, isChanged, probed: changed };
    return { ...file, statement, oldOperands: new Set(oldOperands) };
  };
  return changed.map((statement) =>
    alterationsOf(subjectOf(statement)).map((alteration) => ({
      path,
      line: lineAt(text, alteration.start),
      start: alteration.start,
      end: alteration.end,
      text: alteration.text,
      description: `${
        quoted(onOneLine(text, alteration.shown ?? alteration, terms))
      } ${alteration.deed}`,
      settles: alteration.settles,
      removes: alteration.removes,
    }))
  );
}

/** One from each list in turn, so that a budget that ends early has been spread evenly. */
function inTurns<Item>(lists: Item[][]): Item[] {
  const ranked = lists.flatMap((list) => list.map((item, rank) => ({ item, rank })));
  return ranked.sort((one, other) => one.rank - other.rank).map(({ item }) => item);
}

/** In the order in which to try them: hunks first, since one that is missed settles all its lines. */
export function planProbes(files: readonly SplitFile[], terms: PlanTerms): Probe[] {
  const works = files.flatMap(workIn);
  const removed = removedBy(works, files);
  const altered = inTurns(works.map((work) => inTurns(linesAltered(work, removed, terms))));
  const takenBack = hunksTakenBack(works, files, altered, terms);
  const textOf = (probe: Probe) =>
    spoiltBy(probe, works.find(({ path }) => path === probe.path)?.now.text ?? "");
  const isTakenBack = (probe: Probe) =>
    takenBack.some((other) =>
      other.path === probe.path && overlap(other, probe) && textOf(other) === textOf(probe)
    );
  return [...takenBack, ...altered.filter((probe) => !isTakenBack(probe))];
}

/** The new file, as the probe leaves it. */
export const spoiltBy = ({ start, end, text }: Probe, now: string): string =>
  now.slice(0, start) + text + now.slice(end);
