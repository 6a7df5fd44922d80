// Which hunks say something when they are taken back. No test can miss a refactoring, since it changes
// no behaviour, and any test that comes by notices a name that is missing.
import { isFunctionHead } from "./exclusions.ts";
import { gistOf, type Hunk, liveIn, type Side } from "./hunks.ts";
import { bracketBalance, overlap, type Span } from "./statements.ts";

/** A hunk that both drops and brings more words than this does the same thing in another way. */
const MOST_WORDS_SWAPPED = 3;
/** A shorter statement may stand in two places by chance. */
const SHORTEST_MOVED = 20;
const DECLARED =
  /\b(?:def|class|fn|func(?: \([^)]*\))?|function|fun|sub|struct|enum|trait|type|const|let(?: mut)?|var|val|as) +(?:self\.)?([\w$]+)|([\w$]+)(?:: [^=\n]+)? :?= |([\w$]+), [\w$, ]+:?= |([\w$]+)\([^()]*\)[^()\n;]*\{/g;
const SETS_TO_NOTHING =
  /(?:[\w.$@]+|"_*") ?(?::|=>?) ?(?:(?:false|False|nil|None|null|undefined)\b|\[\]|\{\})/g;

/** A hunk, with the two sides of its file. */
export interface Edit {
  hunk: Hunk;
  old: Side;
  now: Side;
}

const wordsOf = (code: string) => new Set(code.replace(/"_*"/g, " ").match(/[A-Za-z_$][\w$]*/g));
const within = ({ code }: Side, { start, end }: Span) => code.slice(start, end);
const around = ({ code }: Side, { start, end }: Span) =>
  `${code.slice(0, start)}\n${code.slice(end)}`;

function wordsChangedBy({ hunk, old, now }: Edit): Record<"dropped" | "brought", Set<string>> {
  const [before, after] = [wordsOf(within(old, hunk.old)), wordsOf(within(now, hunk.now))];
  return { dropped: before.difference(after), brought: after.difference(before) };
}

/** Of each statement, and of each two in a row. */
function gistsIn(side: Side, span: Span): Set<string> {
  const gists = liveIn(side, span).map((statement) => gistOf(statement, side));
  const pairs = gists.slice(1).map((gist, at) => gists[at] + gist);
  return new Set([...gists, ...pairs].filter(({ length }) => length >= SHORTEST_MOVED));
}

/** Whether the rest of the change, and the `otherFiles` of it, could do without this hunk. */
function standsAlone({ hunk, old, now }: Edit, otherFiles: readonly string[]): boolean {
  const [removed, added] = [within(old, hunk.old), within(now, hunk.now)];
  const declared = [...added.matchAll(DECLARED)].flatMap((names) => names.slice(1).filter(Boolean));
  const newNames = new Set(declared).difference(wordsOf(old.code));
  const lostNames = wordsOf(removed).difference(wordsOf(now.code));
  return bracketBalance(removed) === bracketBalance(added) &&
    newNames.isDisjointFrom(wordsOf([around(now, hunk.now), ...otherFiles].join("\n"))) &&
    lostNames.isDisjointFrom(wordsOf(around(old, hunk.old)));
}

/** What it drops, another hunk brings, or the other way round. */
function tradesWith(edit: Edit, other: Edit): boolean {
  const passesOn = (from: Edit, to: Edit) => {
    const gone = gistsIn(from.old, from.hunk.old).difference(gistsIn(from.now, from.hunk.now));
    return !gone.isDisjointFrom(gistsIn(to.now, to.hunk.now));
  };
  const [own, others] = [wordsChangedBy(edit), wordsChangedBy(other)];
  const onlyHandsOver = own.dropped.size > 0 && own.brought.size === 0 &&
    own.dropped.isSubsetOf(others.brought);
  return onlyHandsOver || passesOn(edit, other) || passesOn(other, edit);
}

/** A name that is set to nothing mostly reads the same as one that is not set. */
function onlyAddsEmptyValue({ hunk, old, now }: Edit): boolean {
  const [before, after] = [within(old, hunk.old), within(now, hunk.now)];
  const rest = (code: string) => code.replace(SETS_TO_NOTHING, "").replace(/[\s,;]/g, "");
  const settings = (code: string) => code.match(SETS_TO_NOTHING)?.length ?? 0;
  return settings(after) > settings(before) && rest(before) === rest(after);
}

function onlyDropsFunction({ hunk, old, now }: Edit): boolean {
  return liveIn(now, hunk.now).length === 0 &&
    old.statements.some((statement) => overlap(statement, hunk.old) && isFunctionHead(statement));
}

export function isWorthTakingBack(
  edit: Edit,
  all: readonly Edit[],
  otherFiles: readonly string[],
): boolean {
  const { dropped, brought } = wordsChangedBy(edit);
  const isRewrite = Math.min(dropped.size, brought.size) > MOST_WORDS_SWAPPED;
  return !isRewrite && !onlyAddsEmptyValue(edit) && !onlyDropsFunction(edit) &&
    standsAlone(edit, otherFiles) &&
    !all.some((other) => other !== edit && tradesWith(edit, other));
}
