import { clip, messageOf } from "../../base/mod.ts";
import type { CheckRun, TestReport } from "../../log/mod.ts";
import { ava } from "./ava.ts";
import { bun } from "./bun.ts";
import { cargo } from "./cargo.ts";
import { ctest } from "./ctest.ts";
import { go } from "./go.ts";
import { jest, vitest } from "./jest.ts";
import { junitAt } from "./junit.ts";
import { gradle, maven } from "./jvm.ts";
import { mocha } from "./mocha.ts";
import { nextest } from "./nextest.ts";
import { nodeTest } from "./node_test.ts";
import { phpunit } from "./phpunit.ts";
import { pytest } from "./pytest.ts";
import { ruby } from "./ruby.ts";
import { joinReports, type Runner, type Traces } from "./runner.ts";
import { tap } from "./tap.ts";
import { unittest } from "./unittest.ts";

const RUNNERS = [
  pytest,
  unittest,
  nodeTest,
  jest,
  vitest,
  mocha,
  ava,
  bun,
  go,
  cargo,
  nextest,
  ruby,
  phpunit,
  maven,
  gradle,
  ctest,
];

/** In groups: the first group that has a report speaks for the run. */
export const runnersFor = (junit: readonly string[]): Runner[][] =>
  junit.length > 0 ? [[junitAt(junit)]] : [RUNNERS, [tap]];

export function readReports(
  groups: Runner[][],
  traces: Traces,
): Pick<CheckRun, "report" | "unreadable"> & { wentOn?: boolean } {
  for (const group of groups) {
    const reports: TestReport[] = [];
    let wentOn = true;
    for (const { name, read, goesOn = false } of group) {
      try {
        const report = read(traces);
        if (report) reports.push(report);
        if (report) wentOn &&= goesOn;
      } catch (error) {
        return {
          unreadable: `The report of ${name} cannot be read: ${
            clip(messageOf(error), 200).replace(/\.$/, "")
          }`,
        };
      }
    }
    if (reports.length > 0) return { report: joinReports(reports), wentOn };
  }
  return {};
}
