import { describe, expect, test } from "bun:test";
import * as fc from "fast-check";
import { readReports, runnersFor } from "../../lib/proof/runners/table.ts";
import { faultOfFinal } from "../../lib/proof/verdict.ts";

const lines = (...all) => all.join("\n");
const JUNIT =
  '<testsuite><testcase name="good"/><testcase name="bad"><failure/></testcase></testsuite>';
const OWN =
  '{"tests":[{"name":"good","status":"passed"},{"name":"bad","status":"failed"}],"unloaded":[]}';
const ofJest = (title, status) => ({ ancestorTitles: [], title, status });
const JEST = JSON.stringify({
  testResults: [{
    name: "/w/a.js",
    status: "failed",
    assertionResults: [ofJest("good", "passed"), ofJest("bad", "failed")],
  }],
});
const ofGo = (Action, Test?) => JSON.stringify({ Action, Package: "p", Test });

// In each, a test passes and then one fails. A row has the start of its report's name, or none for
// printed output.
const SAMPLES = {
  "pytest": ["own-pytest-", JUNIT],
  "Maven": ["maven-", JUNIT],
  "Gradle": ["gradle-", JUNIT],
  "unittest": ["unittest-", OWN],
  "node:test": ["node-", OWN],
  "Mocha": ["mocha-", OWN],
  "Jest": ["jest-", JEST],
  "Vitest": ["vitest-", JEST],
  "Go": [
    "go-",
    lines(
      ofGo("run", "good"),
      ofGo("pass", "good"),
      ofGo("run", "bad"),
      ofGo("fail", "bad"),
      ofGo("fail"),
    ),
  ],
  "TAP": ["", lines("TAP version 13", "1..2", "ok 1 good", "not ok 2 bad")],
  "Bun": [
    "",
    lines(
      "bun test v1",
      "a.js:",
      "(pass) good",
      "(fail) bad",
      " 1 pass",
      " 1 fail",
      "Ran 2 tests across 1 file.",
    ),
  ],
  "Cargo": [
    "",
    lines(
      "  Running unittests src/lib.rs",
      "running 2 tests",
      "test good ... ok",
      "test bad ... FAILED",
      "failures:",
      "    bad",
      "test result: FAILED.",
    ),
  ],
  "CTest": [
    "",
    lines(
      "Test project /w",
      "1/2 Test #1: good ....   Passed    0.00 sec",
      "2/2 Test #2: bad ....***Failed    0.00 sec",
      "50% tests passed, 1 tests failed out of 2",
    ),
  ],
};

/** A run of a known runner that exits 0, whatever its report says. */
function runWith(start, text, junit = []) {
  const reports = (asked) =>
    start && asked === start && text !== undefined ? [Buffer.from(text)] : [];
  const seen = readReports(runnersFor(junit), {
    output: start ? "" : text ?? "",
    reports,
    root: "/w",
  });
  return { exitCode: 0, ending: "passed", reportExpected: true, ...seen };
}

const faultOf = (final) =>
  faultOfFinal({ command: "check", final, changedTests: [], knownFailures: false });

describe.each(Object.entries(SAMPLES))("the report of %s", (_, [start, text]) => {
  test("is read whole", () => {
    expect(runWith(start, text).report.tests.map(({ status }) => status)).toEqual([
      "passed",
      "failed",
    ]);
  });

  test("is no pass when it is missing, or cut at any point", () => {
    const cuts = [undefined, ...[...text].map((_, length) => text.slice(0, length))];
    expect(cuts.filter((cut) => !faultOf(runWith(start, cut)))).toEqual([]);
  });

  test("is no pass when noise takes the place of its end", () => {
    const cut = fc.nat(text.length - 1).map((length) => text.slice(0, length));
    fc.assert(
      fc.property(
        cut,
        fc.string(),
        (head, noise) => faultOf(runWith(start, head + noise)) !== undefined,
      ),
      {
        seed: 1,
      },
    );
  });
});

test.each([[undefined, "wrote no such file"], ["<html/>", "not JUnit XML"]])(
  "rules.junit is owed a report: %s",
  (text, cause) => {
    expect(faultOf(runWith("junit-", text, ["out.xml"]))).toContain(cause);
  },
);

test("a Cargo target with no harness is one test", () => {
  const output = lines(
    "     Running tests/good.rs (target/debug/deps/good-1)",
    "     Running `target/debug/tool`",
    "     Running tests/bad.rs (target/debug/deps/bad-1)",
    "error: test failed, to rerun pass `--test bad`",
  );
  expect(runWith("", output).report.tests).toEqual([
    { name: "tests/good.rs", status: "passed" },
    { name: "tests/bad.rs", status: "failed" },
  ]);
});

test("trybuild's cases are tests beside those that Cargo counts", () => {
  const output = lines(
    "     Running tests/ui.rs (target/debug/deps/ui-1)",
    "running 1 test",
    "test tests/ui/good.rs ... ok",
    "test tests/ui/bad.rs [should fail to compile] ... mismatch",
    "test ui ... FAILED",
    "failures:",
    "    ui",
    "test result: FAILED. 0 passed; 1 failed",
  );
  expect(runWith("", output).report.tests).toEqual([
    { name: "tests/ui.rs › tests/ui/good.rs", status: "passed" },
    { name: "tests/ui.rs › tests/ui/bad.rs", status: "failed" },
    { name: "tests/ui.rs › ui", status: "failed" },
  ]);
});
