import type { TestReport, TestResult } from "../../log/mod.ts";
import { checkTotal, type Runner, sumOf } from "./runner.ts";

const RESULT = /^( *)(not )?ok(?: +\d+)?(?: +-)?(?: +(.*))?$/;
const DIRECTIVE = /(?:^|\s)# *(skip|todo)\b.*/i;
const PLAN = /^1\.\.(\d+)(?: +#.*)?$/gm;
/** tape names a test in a comment, and each of its assertions is a result. */
const HEADING = /^# (?!Subtest|tests |pass |fail |ok$)(\S.*)/;

function readTap(output: string): TestReport | undefined {
  const hasPlan = output.search(PLAN) >= 0;
  if (!hasPlan && !/^TAP version \d+$/m.test(output)) return undefined;
  if (!hasPlan || /^Bail out!/m.test(output)) throw new Error("it stopped before its end");
  const isTape = /^# tests \d+\n# pass +\d+/m.test(output);
  const tests: TestResult[] = [];
  let outermost = 0;
  let heading: string | undefined;
  let inYaml = false;
  for (const line of output.split("\n")) {
    if (/^ +(---|\.\.\.)$/.test(line)) inYaml = line.endsWith("-");
    if (isTape) heading = HEADING.exec(line)?.[1] ?? heading;
    const [result, indent, failed, description = ""] = RESULT.exec(line) ?? [];
    if (!result || (inYaml && indent)) continue;
    if (!indent) outermost++;
    const title = description.replace(DIRECTIVE, "").replace(/ # time=.*/, "").trim() ||
      `test ${outermost}`;
    const ranAs = failed ? "failed" : "passed";
    tests.push({
      name: heading ? `${heading} › ${title}` : title,
      status: DIRECTIVE.test(description) ? "skipped" : ranAs,
    });
  }
  checkTotal(outermost, sumOf(output, PLAN));
  return { tests, unloaded: [] };
}

/** Many runners print it, so it is read only where none of the others has reported. */
export const tap: Runner = {
  name: "TAP",
  command: /^\S*(tape|bats)\b/,
  read: ({ output }) => readTap(output),
};
