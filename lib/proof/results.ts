import { grouped, type TestCounts } from "../base/mod.ts";
import type { CheckRun, TestResult } from "../log/mod.ts";

export function namesWith(status: TestResult["status"], { report }: CheckRun): Set<string> {
  return new Set(report?.tests.filter((test) => test.status === status).map(({ name }) => name));
}

/**
 * Each failure: tests, the files or packages that did not load, and other commands. A second
 * failure under one name is another failure.
 */
export function failuresOf({ report, failedSteps = [] }: CheckRun): Set<string> {
  const failed = report?.tests.filter(({ status }) => status === "failed") ?? [];
  const names = failed.flatMap(({ name, parts }) =>
    parts?.map((part) => `${name} ${part}`) ?? name
  );
  const numbered = [...Map.groupBy([...names, ...failedSteps], (name) => name)]
    .flatMap(([name, same]) =>
      same.map((_, at) => at === 0 ? name : `${name} (failure ${at + 1} of that name)`)
    );
  return new Set([...numbered, ...report?.unloaded ?? []]);
}

/** Several tests may share a name. It has passed only if none of them failed. */
export const passesOf = (run: CheckRun): Set<string> =>
  namesWith("passed", run).difference(namesWith("failed", run));

export const allNames = ({ report }: CheckRun): Set<string> =>
  new Set(report?.tests.map(({ name }) => name));

export function countsOf({ report }: CheckRun): TestCounts {
  const counts = { passed: 0, failed: 0, skipped: 0 };
  for (const { status } of report?.tests ?? []) counts[status]++;
  return counts;
}

export const ranCount = (run: CheckRun): number => countsOf(run).passed + countsOf(run).failed;

export const reportsNothing = ({ report }: CheckRun): boolean =>
  !report || report.tests.length + report.unloaded.length === 0;

/**
 * The report and the exit status must both say so. A failure that is `allowed` excuses the status
 * that it causes.
 */
export function passes(run: CheckRun, allowed: ReadonlySet<string> = new Set()): boolean {
  const failures = failuresOf(run);
  if (run.exitCode === null || run.unreadable || !failures.isSubsetOf(allowed)) return false;
  return run.exitCode === 0 || (failures.size > 0 && !run.mayHide);
}

export const sameOutcome = (one: CheckRun, other: CheckRun): boolean =>
  passes(one) === passes(other) && ranCount(one) === ranCount(other) &&
  failuresOf(one).symmetricDifference(failuresOf(other)).size === 0;

export function describeCounts({ passed, failed, skipped }: TestCounts): string {
  const parts = [
    failed > 0 && `${grouped(failed)} fail`,
    `${grouped(passed)} pass`,
    skipped > 0 && `${skipped} skipped`,
  ];
  return parts.filter(Boolean).join(", ");
}

export function describeRun(run: CheckRun): string {
  if (run.exitCode === 0 && run.unreadable) return "exit 0, but its report cannot be read";
  if (run.shortfall?.cause === "setup") return `not run: ${run.shortfall.what} ${run.ending}`;
  if (run.shortfall?.cause === "missing") {
    return `${run.ending}, since ${run.shortfall.what} is not installed`;
  }
  if (!run.report) return run.ending;
  if (reportsNothing(run)) return `${run.ending}, with no test`;
  const unloaded = run.report.unloaded.length > 0
    ? `, ${run.report.unloaded.length} did not load`
    : "";
  const counts = describeCounts(countsOf(run)) + unloaded;
  if (passes(run)) return `passed (${counts})`;
  return failuresOf(run).size > 0 && run.exitCode !== null ? counts : `${run.ending} (${counts})`;
}
