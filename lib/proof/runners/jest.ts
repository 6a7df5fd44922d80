import { relative } from "node:path";
import * as z from "zod";
import { parseJson } from "../../base/mod.ts";
import type { TestReport } from "../../log/mod.ts";
import { NODE_FILES, preloading } from "./node.ts";
import { joinReports, NO_TESTS, type Runner } from "./runner.ts";

const results = z.object({
  testResults: z.array(z.object({
    name: z.string(),
    status: z.string(),
    assertionResults: z.array(
      z.object({
        ancestorTitles: z.array(z.string()),
        title: z.string(),
        status: z.string(),
        failureMessages: z.array(z.string()).nullish(),
      }),
    ),
  })),
});

const SURPRISE = /^(Error: )?(Failing test passed even though|Expect test to fail)/;

function readResults(json: Buffer, root: string): TestReport {
  const files = results.safeParse(parseJson(json.toString())).data?.testResults;
  if (!files) throw new Error("it is not whole JSON");
  const report: TestReport = { tests: [], unloaded: [] };
  for (const { name, status: fileStatus, assertionResults } of files) {
    const file = relative(root, name);
    for (const { ancestorTitles, title, status, failureMessages } of assertionResults) {
      const ran = status === "passed" || status === "failed";
      report.tests.push({
        name: [file, ...ancestorTitles, title].filter(Boolean).join(" › "),
        status: ran ? status : "skipped",
        ...SURPRISE.test(failureMessages?.[0] ?? "") && { surprise: true },
      });
    }
    if (fileStatus === "failed" && !assertionResults.some(({ status }) => status === "failed")) {
      report.unloaded.push(file);
    }
  }
  return report;
}

/** Vitest writes Jest's format. With no test file, some versions of each write nothing. */
const writingJson = (name: string, program: string, foundNone: RegExp): Runner => ({
  name,
  command: new RegExp(String.raw`(^|[ /])${program}(\.m?js)?( |$)`),
  files: NODE_FILES,
  before: preloading,
  goesOn: true,
  read: ({ reports, root, output }) =>
    joinReports(reports(`${program}-`).map((json) => readResults(json, root))) ??
      (foundNone.test(output) ? NO_TESTS : undefined),
});

export const jest = writingJson("Jest", "jest", /^No tests found, exiting/m);
export const vitest = writingJson("Vitest", "vitest", /^No test files found, exiting/m);
