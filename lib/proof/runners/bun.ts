import type { TestReport, TestResult } from "../../log/mod.ts";
import { checkTotal, joinReports, type Runner, sumOf } from "./runner.ts";

const FILE = /^(?:::group::)?(\S.*\.[cm]?[jt]sx?):$/;
const RESULT = /\((pass|fail|skip|todo)\) (.*?)(?: \[[\d.]+m?s\])?$/;
/** Before its totals, Bun lists once more the tests that did not pass. */
const RECAP = /^\d+ tests? (skipped|todo|failed):$/;
const STATUSES: Record<string, TestResult["status"]> = {
  pass: "passed",
  fail: "failed",
  skip: "skipped",
  todo: "skipped",
};

function readRun(text: string): TestReport {
  const report: TestReport = { tests: [], unloaded: [] };
  let file = "";
  for (const line of text.split("\n")) {
    if (RECAP.test(line)) break;
    file = FILE.exec(line)?.[1] ?? file;
    if (line === "# Unhandled error between tests") report.unloaded.push(file);
    const [, word = "", name] = RESULT.exec(line) ?? [];
    const status = STATUSES[word];
    if (status) report.tests.push({ name: `${file} › ${name}`, status });
  }
  if (
    !file && /^(No tests found|The following filters did not match|error: 0 test files)/m.test(text)
  ) return report;
  if (!/^Ran \d+ tests? across/m.test(text)) throw new Error("it stopped before its end");
  checkTotal(
    report.tests.filter(({ status }) => status === "passed").length,
    sumOf(text, /^ *(\d+) pass$/gm),
  );
  return report;
}

/** Without a terminal, it prints a line for each test. */
export const bun: Runner = {
  name: "Bun",
  command: /^\S*bun test\b/,
  read: ({ output }) => joinReports(output.split(/^bun test v\d.*\n/m).slice(1).map(readRun)),
};
