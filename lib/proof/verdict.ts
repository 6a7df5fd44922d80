import { clip, count, type Findings, grouped, listed } from "../base/mod.ts";
import type { CheckRun, Shortfall } from "../log/mod.ts";
import { comparable, progressOf, type Runs } from "./progress.ts";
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

export type Judged = Pick<
  Findings,
  "verdict" | "reasons" | "tests" | "fixed" | "new" | "broken" | "still_failing" | "removed"
>;

export const named = (names: Iterable<string>) =>
  listed([...names].map((name) => clip(name.replace(/ ›$/, ""), 120)), 3);

/** Failures from the start that the final run still has. */
function oldFailures({ start, final }: Pick<Runs, "start" | "final">): Set<string> {
  return start ? failuresOf(final).intersection(failuresOf(start)) : new Set();
}

const excused = (runs: Runs) => runs.knownFailures ? oldFailures(runs) : new Set<string>();

/** A known runner that ran no test has shown nothing, whatever the start had. */
function ranNoTest({ start, final, changedTests }: Runs): boolean {
  const ranBefore = start && ranCount(start) > 0;
  if (reportsNothing(final)) return Boolean(final.report || final.reportExpected || ranBefore);
  // Tests that the change skips are for a person to look at.
  const mayBeNewlySkipped = start ? ranBefore : changedTests.length > 0;
  return ranCount(final) === 0 && failuresOf(final).size === 0 && !mayBeNewlySkipped;
}

const SETUP_LINE = 'setup = "COMMAND" under [rules] in .terra/constitution.toml';

function describeShortfall({ cause, what }: Shortfall, command: string): string {
  switch (cause) {
    case "setup":
      return `\`${what}\` failed, so \`${command}\` did not run. Mend that, or write ${SETUP_LINE}.`;
    case "missing":
      return `\`${command}\` could not run its tests, since ${what} is not installed. Install it, or write ${SETUP_LINE}, or another command as check = "COMMAND".`;
    case "network":
      return `\`${command}\` wanted the network before it came to its tests. Install the dependencies first, or allow their host with --allow-domain HOST.`;
    case "earlier step":
      return `\`${command}\` stopped at \`${what}\`.`;
  }
}

/** Why the final run is no pass, if it is none. */
export function faultOfFinal(given: Runs): string | undefined {
  const runs = comparable(given);
  const { command, final } = runs;
  if (final.exitCode === 0 && final.unreadable) return `${final.unreadable}.`;
  if (passes(final, excused(runs))) {
    return ranNoTest(runs) ? `\`${command}\` exited 0, but reported no test.` : undefined;
  }
  if (final.shortfall && !final.report) return describeShortfall(final.shortfall, command);
  const old = oldFailures(runs);
  const fresh = failuresOf(final).difference(old);
  if (runs.knownFailures && final.mayHide && fresh.size === 0 && old.size > 0) {
    return `\`${command}\` stops at a known failure (${
      named(old)
    }), which may hide what comes after it. Give each part as a check of its own.`;
  }
  return [
    final.exitCode !== 0 && `\`${command}\` ${final.ending}.`,
    final.exitCode === 0 && !runs.knownFailures &&
    `\`${command}\` exited 0, but its report has failures.`,
    fresh.size > Number(fresh.has(command)) && `Failing: ${named(fresh)}.`,
    old.size > 0 && `Failing since the start: ${named(old)}.`,
  ].filter(Boolean).join(" ");
}

/** Why the old tests do not vouch for the new work, if they do not. */
function doubtOfHeld(runs: Runs, held: CheckRun): string | undefined {
  const { start, final } = runs;
  const allowed = excused(runs);
  // The project had no tests before, so there are none to put back.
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
  // A new test that is skipped here takes nothing away.
  const ranBefore = passesOf(before).union(namesWith("failed", before));
  const ranNow = passesOf(final).union(namesWith("failed", final));
  const skipped = namesWith("skipped", final).intersection(ranBefore).difference(ranNow);
  if (skipped.size > 0) {
    return `${count(skipped.size, "test is", "tests are")} skipped that ran before: ${
      named(skipped)
    }.`;
  }
  const gone = allNames(before).difference(allNames(final));
  if (ranCount(final) >= ranCount(before)) {
    // What is skipped on this machine may run on another.
    const lost = gone.intersection(namesWith("skipped", before));
    if (lost.size === 0 || allNames(final).size >= allNames(before).size) return undefined;
    const subject = count(
      lost.size,
      "test that is skipped here is",
      "tests that are skipped here are",
    );
    return `${subject} gone: ${named(lost)}.`;
  }
  return `${count(ranCount(final), "test runs", "tests run")}, and ${
    grouped(ranCount(before))
  } before${gone.size > 0 ? `. Gone: ${named(gone)}` : ""}.`;
}

/** Names by the final run, or by the held one where that is what failed. */
function namesOf(
  { command, start, final, held }: Runs,
): Pick<Findings, "broken" | "still_failing" | "removed"> {
  const failingIn = (run: CheckRun | undefined) => {
    if (!run || passes(run)) return new Set<string>();
    return run.report || final.report || run.failedSteps ? failuresOf(run) : new Set([command]);
  };
  const failing = failingIn(final).union(failingIn(held));
  const before = held ?? start;
  return {
    broken: [...failing.difference(failingIn(start))],
    still_failing: [...failing.intersection(failingIn(start))],
    removed: before && final.report && failuresOf(final).size === 0
      ? [...allNames(before).difference(allNames(final))]
      : [],
  };
}

/** What the runs show that a person must look at. */
export function doubtsOfRuns(given: Runs): string[] {
  const runs = comparable(given);
  return [runs.held && doubtOfHeld(runs, runs.held), doubtOfCounts(runs)].filter((doubt) =>
    doubt !== undefined
  );
}

/** `doubts` are all the grounds for review that no person has waived. */
export function judgeRuns(given: Runs, doubts: string[]): Judged {
  const runs = comparable(given);
  const { final } = runs;
  const seen = { tests: final.report ? countsOf(final) : null, ...namesOf(runs) };
  const fault = faultOfFinal(given);
  if (fault) {
    const { fixed } = progressOf({ ...runs, held: final }, false);
    return {
      verdict: "failed",
      ...seen,
      fixed: final.report ? fixed : [],
      new: [],
      reasons: [fault],
    };
  }
  const progress = progressOf(runs, doubts.length === 0);
  if (doubts.length > 0) return { verdict: "needs_review", ...seen, ...progress, reasons: doubts };
  const verdict = progress.fixed.length + progress.new.length > 0 ? "proved" : "unbroken";
  return { verdict, ...seen, ...progress, reasons: [] };
}
