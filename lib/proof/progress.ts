// What went from red to green. Red means that a test ran and failed.
import { basename, dirname } from "node:path";
import type { Findings } from "../base/mod.ts";
import type { CheckRun, TestResult } from "../log/mod.ts";
import { type ChangedFile, isSource, type Version } from "../workspace/mod.ts";
import { textIn } from "./change.ts";
import {
  allNames,
  failuresOf,
  namesWith,
  passes,
  passesOf,
  ranCount,
  reportsNothing,
} from "./results.ts";

export interface Runs {
  command: string;
  /** Old work, old tests. It may have been skipped. */
  start?: CheckRun;
  /** New work, new tests. */
  final: CheckRun;
  /** New work, old tests. The final run, if the tests are unchanged. */
  held?: CheckRun;
  /** Old work, new tests. Only if the tests changed. */
  witness?: CheckRun;
  /** The files of tests that the change adds or alters. */
  changedTests: string[];
  /** What the new work declares, and the old did not. */
  newNames?: readonly string[];
  /** Tests that failed at the start may stay so. */
  knownFailures: boolean;
}

const DECLARATION =
  /\b(?:def|class|module|mod|fn|func(?: \([^)]*\))?|function\*?|struct|enum|trait|type|interface|record|const|let|var|val|fun|define|macro_rules!|exports\.|as)\s*(?:self\.)?(\w+)|^\s*(?:(?:pub|public|static|readonly|async)\s+)*(\w+)\??\s*(?:[=:,(]|\s[\w*[]+.*$)|\b(\w+)\s*\([^()]*\)\s*(?:\{|throws|;)/gm;
/** Error messages have these words, whatever they are about. */
const COMMON_WORDS =
  /^(error|errors|err|import|name|module|type|value|found|find|file|test|tests|not|no|in|is|to|of|from|for|symbol|method|class|function|missing|failed|package|version|source|path|line|result|index|main|lib|src|mod)$/i;

/** Only source files count: a version in a manifest names nothing that a test could use. */
export function newNamesIn(
  files: readonly (ChangedFile & { held: Version | undefined })[],
): string[] {
  const work = files.filter(({ path, old }) => isSource(path) || !old);
  const before = new Set(work.flatMap(({ old }) => textIn(old)?.match(/\w+/g) ?? []));
  const names = work.flatMap(({ path, old, held }) => {
    const declared = isSource(path) ? [...textIn(held)?.matchAll(DECLARATION) ?? []] : [];
    const fileNames = held && !old
      ? [basename(path).replace(/\..*/, ""), basename(dirname(path))]
      : [];
    return [
      ...declared.flatMap((groups) => groups.slice(1).filter(Boolean)),
      ...fileNames.filter((name, at) => at === 0 || /__init__|index|mod\./.test(path) && name),
    ];
  });
  return [...new Set(names)].filter((name) =>
    name.length > 1 && !before.has(name) && !COMMON_WORDS.test(name)
  );
}

function namesSomethingNew(
  { complaint = "", shortfall }: CheckRun,
  { newNames = [] }: Runs,
): boolean {
  const words = new Set([...complaint.match(/\w+/g) ?? [], ...complaint.match(/[\w-]+/g) ?? []]);
  return shortfall?.cause !== "network" && newNames.some((name) => words.has(name));
}

/** Whether it came to its tests. With no report, a check that passed has. */
const reachedTests = (run: CheckRun) =>
  !run.shortfall &&
  (ranCount(run) > 0 || passes(run) || Boolean(run.report && reportsNothing(run)));

function fixedBetween(
  earlier: CheckRun | undefined,
  later: CheckRun | undefined,
  { command, final }: Runs,
): string[] {
  if (!earlier || !later || earlier.shortfall) return [];
  // With no report on either side, the exit status stands for one test.
  if (!final.report) return !earlier.report && !passes(earlier) && passes(later) ? [command] : [];
  return [
    ...namesWith("failed", earlier).intersection(passesOf(later)).intersection(passesOf(final)),
  ];
}

/** Of `names`, those that `run` could not load. With no report, that is all of them. */
function unloadedIn(run: CheckRun, names: Set<string>): string[] {
  if (passes(run) || run.exitCode === null) return [];
  const scopes = run.report?.unloaded;
  // Some runners name a test without its file, and then any test that is missing was in such a one.
  const scopesFit = [...names].some((name) => scopes?.some((scope) => name.startsWith(scope)));
  const isUnloaded = (name: string) =>
    scopes && scopesFit
      ? scopes.some((scope) => name.startsWith(scope))
      : !run.unreadable && scopes?.length !== 0;
  return [...names.difference(allNames(run))].filter(isUnloaded);
}

/** Tests that were there already, and did not load for want of what the change brings. */
function newAmongOld(runs: Runs): string[] {
  const { command, start, held, final, newNames = [] } = runs;
  if (!start || !held || !namesSomethingNew(start, runs)) return [];
  if (!final.report) return start.shortfall && passes(held) ? [command] : [];
  const unloaded = unloadedIn(start, passesOf(held).intersection(passesOf(final)));
  if (start.report || unloaded.length === 0) return unloaded;
  // One error stopped the build of them all. Their names are all that tells which it was about.
  const wanted = newNames.filter((name) => namesSomethingNew(start, { ...runs, newNames: [name] }));
  const named = unloaded.filter((test) =>
    wanted.some((name) => test.toLowerCase().includes(name.toLowerCase()))
  );
  return named.length > 0 ? named : unloaded.slice(0, 1);
}

/** One test that does not compile takes its neighbours with it, so only those that are new count. */
function newAmongAdded(runs: Runs): string[] {
  const { command, start, held, final, witness } = runs;
  if (!witness) return [];
  const oldSideWorks = start && reachedTests(start) && !witness.shortfall;
  if (!oldSideWorks && !namesSomethingNew(witness, runs)) return [];
  if (!final.report) return witness.shortfall ? [command] : [];
  return unloadedIn(witness, passesOf(final).difference(allNames(held ?? final)));
}

export function progressOf(runs: Runs, trustsNewTests: boolean): Pick<Findings, "fixed" | "new"> {
  const { start, held, witness, final, changedTests } = runs;
  const byNewTests = trustsNewTests && (changedTests.length > 0 || final.report);
  const fixed = new Set([
    ...fixedBetween(start, held, runs),
    ...byNewTests ? fixedBetween(witness, final, runs) : [],
  ]);
  const added = new Set([
    ...newAmongOld(runs),
    ...trustsNewTests && changedTests.length > 0 ? newAmongAdded(runs) : [],
  ]);
  return { fixed: [...fixed], new: [...added.difference(fixed)] };
}

const skeletonOf = (name: string) => name.replace(/[\w-]*\d[\w-]*/g, "#");

/** Gives a test whose name has a time or a random value in it the name that it has in `later`. */
function withNamesOf(later: CheckRun | undefined, run: CheckRun | undefined): CheckRun | undefined {
  if (!run?.report || !later?.report) return run;
  const kept = allNames(later);
  const appeared = Map.groupBy(kept.difference(allNames(run)), skeletonOf);
  const tests = run.report.tests.map((test) =>
    kept.has(test.name)
      ? test
      : { ...test, name: appeared.get(skeletonOf(test.name))?.shift() ?? test.name }
  );
  return { ...run, report: { ...run.report, tests } };
}

/** An old test that is marked as expected to fail, and passes on the new work, has passed. */
function withoutSurprises(run: CheckRun | undefined): CheckRun | undefined {
  if (!run?.report?.tests.some(({ surprise }) => surprise)) return run;
  const tests = run.report.tests.map((test): TestResult =>
    test.surprise ? { name: test.name, status: "passed" } : test
  );
  const cleared = { ...run, report: { ...run.report, tests } };
  return failuresOf(cleared).size === 0 ? { ...cleared, exitCode: 0 } : cleared;
}

/** The same runs, with what is no real difference between them taken out. */
export function comparable(runs: Runs): Runs {
  const { final } = runs;
  const held = runs.held === final ? final : withoutSurprises(runs.held);
  // Names are matched only between runs of the same tests.
  const hasSameTests = runs.changedTests.length === 0;
  const start = withNamesOf(held ?? (hasSameTests ? final : undefined), runs.start);
  return { ...runs, start, held, witness: withNamesOf(final, runs.witness) };
}
