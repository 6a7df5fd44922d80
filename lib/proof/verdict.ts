import { clip, count, type Findings, listed } from "../base/mod.ts";
import type { CheckRun } from "../log/mod.ts";
import {
  allNames,
  countsOf,
  describeRun,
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
  /** Tests that failed at the start may stay so. */
  knownFailures: boolean;
}

export interface Judged extends Findings {
  reasons: string[];
}

const named = (names: Iterable<string>) =>
  listed([...names].map((name) => clip(name.replace(/ ›$/, ""), 120)), 3);

/** Failures from the start that the final run still has. */
export function oldFailures({ start, final }: Pick<Runs, "start" | "final">): Set<string> {
  return start ? failuresOf(final).intersection(failuresOf(start)) : new Set();
}

const excused = (runs: Runs) => runs.knownFailures ? oldFailures(runs) : new Set<string>();

function lostItsTests({ start, final }: Runs): boolean {
  if (!reportsNothing(final)) return false;
  return start ? !reportsNothing(start) : Boolean(final.report || final.reportExpected);
}

/** Why the final run is no pass, if it is none. */
export function faultOfFinal(runs: Runs): string | undefined {
  const { command, final } = runs;
  if (final.exitCode === 0 && final.unreadable) return `${final.unreadable}.`;
  if (passes(final, excused(runs))) {
    return lostItsTests(runs) ? `\`${command}\` exited 0, but reported no test.` : undefined;
  }
  const old = oldFailures(runs);
  const fresh = failuresOf(final).difference(old);
  return [
    final.exitCode === 0
      ? `\`${command}\` exited 0, but its report has failures.`
      : `\`${command}\` ${final.ending}.`,
    fresh.size > 0 && `Failing: ${named(fresh)}.`,
    old.size > 0 && `Failing since the start: ${named(old)}.`,
  ].filter(Boolean).join(" ");
}

/** Why the old tests do not vouch for the new work, if they do not. */
function doubtOfHeld(runs: Runs, held: CheckRun): string | undefined {
  const { start, final } = runs;
  const allowed = excused(runs);
  // A project's first tests have no elders to answer to.
  const hadNone = held.report && reportsNothing(held) && (!start || reportsNothing(start));
  if (hadNone) return undefined;
  if (!passes(held, allowed)) {
    const failing = failuresOf(held).difference(allowed);
    const unloaded = failing.intersection(new Set(held.report?.unloaded));
    if (failing.size > 0 && unloaded.size === failing.size) {
      return `With the old tests put back, these do not compile or load: ${named(unloaded)}.`;
    }
    return `With the old tests put back, ${
      failing.size > 0 ? `these fail: ${named(failing)}` : `the check ${describeRun(held)}`
    }.`;
  }
  if (!start) {
    return held.report || !final.report
      ? undefined
      : "With the old tests put back, the check reported no test.";
  }
  const unseen = namesWith("failed", start).difference(allowed).difference(passesOf(held));
  if (unseen.size > 0) {
    return `These failed at the start, and were not seen to pass as they were: ${named(unseen)}.`;
  }
  if (held === final || ranCount(held) >= ranCount(start)) return undefined;
  return `Only ${ranCount(held)} of the ${ranCount(start)} old tests run on the new work.`;
}

function doubtOfCounts({ start, final, held }: Runs): string | undefined {
  const before = start ?? held;
  if (!before?.report) return undefined;
  // A start run that stopped early never came to some of the tests that were always skipped.
  const unreached = passes(before)
    ? new Set()
    : namesWith("skipped", held ?? before).difference(allNames(before));
  const [skippedBefore, skipped] = [
    countsOf(before).skipped + unreached.size,
    countsOf(final).skipped,
  ];
  if (skipped > skippedBefore) {
    const newlySkipped = namesWith("skipped", final).difference(namesWith("skipped", before));
    return `${count(skipped, "test is", "tests are")} skipped, and ${skippedBefore} before: ${
      named(newlySkipped)
    }.`;
  }
  if (ranCount(final) >= ranCount(before)) return undefined;
  const gone = allNames(before).difference(allNames(final));
  return `${count(ranCount(final), "test runs", "tests run")}, and ${
    ranCount(before).toLocaleString("en")
  } before${gone.size > 0 ? `. Gone: ${named(gone)}` : ""}.`;
}

interface RedToGreen {
  /** Seen to fail, and then to pass. */
  failed: string[];
  /** They pass, and did not compile or load before. */
  unloaded: string[];
}

const NO_PROGRESS: RedToGreen = { failed: [], unloaded: [] };

function redToGreen(
  command: string,
  earlier: CheckRun | undefined,
  later: CheckRun | undefined,
): RedToGreen {
  const hadNone = earlier?.report && reportsNothing(earlier);
  if (!earlier || !later || passes(earlier) || hadNone) return NO_PROGRESS;
  const green = passesOf(later);
  const failed = [...namesWith("failed", earlier).intersection(green)];
  const didNotLoad = (name: string) =>
    earlier.report?.unloaded.some((scope) => name.startsWith(scope)) ?? true;
  const unloaded = [...green.difference(allNames(earlier))].filter(didNotLoad);
  // Where no test accounts for the failure, the exit status stands for one.
  const statusAlone = failed.length + unloaded.length === 0 &&
    namesWith("failed", earlier).size === 0 && passes(later);
  return { failed: statusAlone ? [command] : failed, unloaded };
}

/**
 * One test that does not compile takes its neighbours with it. Those that were there before show
 * nothing.
 */
function shownByWitness({ command, start, final, held, witness, changedTests }: Runs): RedToGreen {
  const { failed, unloaded } = redToGreen(command, witness, final);
  if (changedTests.length === 0) {
    return { failed: failed.filter((name) => name !== command), unloaded: [] };
  }
  const known = allNames(start ?? held ?? final);
  const brandNew = unloaded.filter((name) => !known.has(name));
  const nothingElse = unloaded.length > 0 && brandNew.length + failed.length === 0;
  return { failed, unloaded: nothingElse ? changedTests : brandNew };
}

/** Names by the final run, or by the held one where that is what failed. */
function namesOf(
  { command, start, final, held }: Runs,
): Pick<Findings, "broken" | "still_failing" | "removed"> {
  const failingIn = (run: CheckRun | undefined) => {
    if (!run || passes(run)) return new Set<string>();
    return run.report || final.report ? failuresOf(run) : new Set([command]);
  };
  const failing = failingIn(final).union(failingIn(held));
  const before = start ?? held;
  return {
    broken: [...failing.difference(failingIn(start))],
    still_failing: [...failing.intersection(failingIn(start))],
    removed: before && final.report && failuresOf(final).size === 0
      ? [...allNames(before).difference(allNames(final))]
      : [],
  };
}

/** What the runs show that a person must look at. */
export function doubtsOfRuns(runs: Runs): string[] {
  return [runs.held && doubtOfHeld(runs, runs.held), doubtOfCounts(runs)].filter((doubt) =>
    doubt !== undefined
  );
}

/** `doubts` are all the grounds for review that no person has waived. */
export function judgeRuns(runs: Runs, doubts: string[]): Judged {
  const { command, start, final, held } = runs;
  const seen = { tests: final.report ? countsOf(final) : null, ...namesOf(runs) };
  const fault = faultOfFinal(runs);
  if (fault) {
    const fixed = start?.report
      ? [...namesWith("failed", start).intersection(passesOf(final))]
      : [];
    return { verdict: "failed", ...seen, fixed, reasons: [fault] };
  }
  const byOldTests = redToGreen(command, start, held);
  const fixedOld = [...byOldTests.failed, ...byOldTests.unloaded];
  if (doubts.length > 0) {
    return { verdict: "needs_review", ...seen, fixed: fixedOld, reasons: doubts };
  }
  const byNewTests = shownByWitness(runs);
  const fixed = [...new Set([...fixedOld, ...byNewTests.failed, ...byNewTests.unloaded])];
  const stillRed = oldFailures(runs);
  if (stillRed.size > 0 && fixed.length === 0) {
    return {
      verdict: "failed",
      ...seen,
      fixed,
      reasons: [
        `No test went from red to green, and these fail as they did at the start: ${
          named(stillRed)
        }.`,
      ],
    };
  }
  const unloaded = new Set([...byOldTests.unloaded, ...byNewTests.unloaded]).size;
  const reasons = unloaded > 0
    ? [`${unloaded} of them did not compile or load on the old work, which counts as red.`]
    : [];
  return { verdict: fixed.length > 0 ? "proved" : "unbroken", ...seen, fixed, reasons };
}
