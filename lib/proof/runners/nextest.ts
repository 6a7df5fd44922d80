import type { TestReport, TestResult } from "../../log/mod.ts";
import { checkTotal, joinReports, type Runner } from "./runner.ts";

const RESULT =
  /^ +(?:TRY \d+ )?(PASS|LEAK|FAIL|FAIL \+ LEAK|LEAK-FAIL|TIMEOUT|ABORT|SIG[A-Z]+|XFAIL|SKIP) \[[^\]]*\] +(?:\([^)]*\) +)?(\S+) +(\S.*)$/gm;
const SUMMARY = /^ +Summary \[[^\]]*\] +(\d+)(?:\/\d+)? tests? run/m;

function readRun(text: string): TestReport {
  const summary = SUMMARY.exec(text);
  if (!summary) throw new Error("it stopped before its end");
  // Of a test that is tried again, the last result counts.
  const statuses = new Map<string, TestResult["status"]>();
  for (const [, word = "", binary, test] of text.slice(0, summary.index).matchAll(RESULT)) {
    const ranAs = /^(PASS|LEAK)$/.test(word) ? "passed" : "failed";
    statuses.set(`${binary} › ${test}`, word === "SKIP" ? "skipped" : ranAs);
  }
  const tests = [...statuses].map(([name, status]) => ({ name, status }));
  checkTotal(tests.filter(({ status }) => status !== "skipped").length, Number(summary[1]));
  return { tests, unloaded: [] };
}

/** Cargo's stand-in makes it go on. */
export const nextest: Runner = {
  name: "nextest",
  command: /^\S*cargo[ -](\+\S+ )?nextest (nextest )?run\b/,
  before: () => "export NEXTEST_STATUS_LEVEL=skip",
  goesOn: true,
  read: ({ output }) =>
    joinReports(output.split(/^ +Starting \d+ tests? across .*\n/m).slice(1).map(readRun)),
};
