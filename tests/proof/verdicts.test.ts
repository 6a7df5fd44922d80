import { describe, expect, test } from "bun:test";
import { decide } from "../support/decisions.ts";
import { bash, CALC, edit, FIX } from "../support/project.ts";
import {
  fix,
  GREEN,
  NEW_TEST,
  PINNED,
  put,
  RED,
  REPIN,
  suite,
  WRONG_SUM,
} from "../support/proof.ts";

const NODE = "node --test";

test("on a green suite a new test proves a change, by failing on the old work", async () => {
  expect(await decide(GREEN, [FIX, NEW_TEST], NODE)).toMatchObject({
    verdict: "proved",
    fixed: ["calc.test.js › sums"],
    runs: ["final", "start", "held", "witness"],
  });
});

test("with no baseline only a witness can prove", async () => {
  expect(await decide(CALC, [FIX], NODE, { baseline: false }))
    .toMatchObject({ verdict: "unbroken", runs: ["final"] });
  expect(await decide(GREEN, [FIX, NEW_TEST], NODE, { baseline: false }))
    .toMatchObject({ verdict: "proved", runs: ["final", "held", "witness"] });
});

test("leave to change other tests does not cover this one", async () => {
  expect(await decide(PINNED, [FIX, REPIN], NODE, { allowTestChanges: ["other.test.js"] }))
    .toMatchObject({ verdict: "needs_review", tampered: ["calc.test.js"] });
});

const DOCTEST = "python3 -m doctest calc.py";
const WITH_DOCTEST = {
  "calc.py": 'def add(a, b):\n    """\n    >>> add(2, 3)\n    5\n    """\n    return a - b\n',
};
const example = (call) => `/// \`\`\`\n/// assert_eq!(c::${call});\n/// \`\`\`\n`;

test.each([
  ["a source file that the check's glob matches", CALC, [FIX], "node --test *.js"],
  ["a fix beside a doctest", WITH_DOCTEST, [fix("calc.py")], DOCTEST],
  [
    "an example that never ran, and went with its function",
    {
      "Cargo.toml": '[package]\nname = "c"\nversion = "0.1.0"\nedition = "2021"\n',
      "src/lib.rs": `${example("add(2, 3), 5")}pub fn add(a: i32, b: i32) -> i32 { a - b }\n\n` +
        `${example("one(), 1")}#[cfg(windows)]\npub fn one() -> i32 { 1 }\n`,
    },
    [bash("sed -i '5,$d; s/a - b/a + b/' src/lib.rs")],
    "cargo test",
  ],
  [
    "a project's first tests",
    { "calc.js": WRONG_SUM },
    [FIX, put("calc.test.js", suite({ sums: "add(2, 3) === 5" }))],
    NODE,
  ],
  ["a test that is renamed and moved", CALC, [
    FIX,
    bash(
      "mkdir test; sed 's,./calc,../calc,; s/adds/sums/' calc.test.js > test/sum.js; rm calc.test.js",
    ),
  ], NODE],
])("not held against a change: %s", async (_, files, steps, check) => {
  expect(await decide(files, steps, check)).toMatchObject({ verdict: "proved", tampered: [] });
});

test("a doctest's example is held to", async () => {
  expect(await decide(WITH_DOCTEST, [edit("calc.py", "    5", "    -1")], DOCTEST)).toMatchObject({
    verdict: "needs_review",
    reason: expect.stringContaining("With the old tests put back"),
  });
});

describe("a red suite", () => {
  test("fails, and names the old failure as such", async () => {
    expect(await decide(RED, [FIX], NODE)).toMatchObject({
      verdict: "failed",
      still_failing: ["calc.test.js › old"],
      broken: [],
      reason: expect.stringContaining("Failing since the start"),
    });
  });

  test.each([
    ["fixes nothing", "a - b + 0", "No test went from red to green"],
    ["breaks another test", "5", "Failing: calc.test.js › zero"],
  ])("still fails with known failures if the change %s", async (_, body, reason) => {
    expect(await decide(RED, [edit("calc.js", "a - b", body)], NODE, { knownFailures: true }))
      .toMatchObject({ verdict: "failed", reason: expect.stringContaining(reason) });
  });
});
