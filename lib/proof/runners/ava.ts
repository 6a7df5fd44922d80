import { plain } from "../../base/mod.ts";
import type { TestReport } from "../../log/mod.ts";
import { NODE_FILES, preloading } from "./node.ts";
import { joinReports, type Runner } from "./runner.ts";

const RESULT = /^(not )?ok \d+ - (.*?)( # (?:SKIP|TODO))?$/gm;
/** AVA reports a file that does not load as a test. */
const NOT_A_TEST =
  /^(?:Uncaught exception in|Unhandled rejection in|No tests found in) ([^\s,]+)|^(\S+) exited (?:with|due)|^Couldn.t find any/;
const SURPRISE = /^not ok \d+ - (.*)\n(?:[ #].*\n)*?.*expected to fail, but succeeded/gm;

/** With several files, a title begins with a short form of its file's name. */
const titleOf = (name: string) => name.split(" › ").at(-1) ?? name;

function readRun(tap: string): TestReport {
  if (!/^1\.\.\d+$/m.test(tap)) throw new Error("it stopped before its end");
  const surprises = new Set([...tap.matchAll(SURPRISE)].map(([, name]) => name));
  const report: TestReport = { tests: [], unloaded: [] };
  for (const [, failed, name = "", skipped] of tap.matchAll(RESULT)) {
    const trouble = failed && NOT_A_TEST.exec(name);
    const ranAs = failed ? "failed" : "passed";
    if (!trouble) {
      report.tests.push({
        name: titleOf(name),
        status: skipped ? "skipped" : ranAs,
        surprise: surprises.has(name) || undefined,
      });
    } else if (trouble[1] ?? trouble[2]) report.unloaded.push(trouble[1] ?? trouble[2] ?? "");
  }
  return { ...report, unloaded: [...new Set(report.unloaded)] };
}

/** It takes no reporter, so it is told to print TAP. */
export const ava: Runner = {
  name: "AVA",
  command: /(^|[ /])ava( |$)/,
  files: NODE_FILES,
  before: preloading,
  goesOn: true,
  read: ({ reports }) =>
    joinReports(
      reports("ava-").map((file) => plain(file.toString())).filter((text) =>
        text.includes("TAP version")
      ).map(readRun),
    ),
};
