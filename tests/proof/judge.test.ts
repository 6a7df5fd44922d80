import { expect, test } from "bun:test";
import { doubtsOfRuns, judgeRuns } from "../../lib/proof/verdict.ts";

const STATUS = { "+": "passed", "-": "failed", "~": "skipped" };

/** `+a` passed, `-a` failed, `~a` was skipped, and the file `!a` did not load. */
function ran(words, exitCode = /[-!]/.test(words) ? 1 : 0) {
  const all = words.split(" ").filter(Boolean).map((word) => ({
    name: word.slice(1),
    status: STATUS[word[0]],
  }));
  const unloaded = all.filter(({ status }) => !status).map(({ name }) => name);
  return { ...exited(exitCode), report: { tests: all.filter(({ status }) => status), unloaded } };
}
const exited = (exitCode) => ({ exitCode, ending: `ended with ${exitCode}` });

/** With no change to the tests, the held run is the final one. */
function judged(given) {
  const runs = { command: "check", changedTests: [], held: given.final, ...given };
  return judgeRuns(runs, doubtsOfRuns(runs));
}
const NEW_TESTS = { changedTests: ["t"] };

test.each([
  ["an old test", { start: ran("-a +b"), final: ran("+a +b") }, ["a"]],
  ["the exit status alone", { start: exited(1), final: exited(0) }, ["check"]],

  [
    "a new test that fails on the old work",
    { start: ran("+a"), held: ran("+a"), witness: ran("+a -b"), final: ran("+a +b"), ...NEW_TESTS },
    ["b"],
  ],

  ["one of two known failures", { start: ran("-a -b"), final: ran("+a -b"), knownFailures: true }, [
    "a",
  ]],
])("proved by %s", (_, runs, fixed) => {
  expect(judged(runs)).toMatchObject({ verdict: "proved", fixed });
});

test.each([
  ["an old file that did not load for want of it", {
    start: { ...ran("!f +b"), complaint: "ImportError: cannot import name 'mul'" },
    final: ran("+f.a +b"),
    newNames: ["mul"],
  }, ["f.a"]],
  ["a test that did not compile, and not its neighbour", {
    start: ran("+f.a"),
    held: ran("+f.a"),
    witness: ran("!f"),
    final: ran("+f.a +f.b"),
    ...NEW_TESTS,
  }, ["f.b"]],
])("new, and not fixed, is %s", (_, runs, added) => {
  expect(judged(runs)).toMatchObject({ verdict: "proved", fixed: [], new: added });
});

test.each([
  ["a file did not load for another reason", { start: ran("!f +b"), final: ran("+f.a +b") }],
  ["the old side lacked a dependency", {
    start: { ...exited(1), shortfall: { cause: "network", what: "" } },
    final: ran("+a +b"),
  }],
  ["all was green", { start: ran("+a"), final: ran("+a") }],
  ["there was no start run", { final: ran("+a") }],
  [
    "a new test passes on the old work",
    { start: ran("+a"), held: ran("+a"), witness: ran("+a +b"), final: ran("+a +b"), ...NEW_TESTS },
  ],
  ["only the definition turned the status", {
    start: exited(0),
    witness: exited(1),
    final: exited(0),
  }],
])("unbroken where %s", (_, runs) => {
  expect(judged(runs)).toMatchObject({ verdict: "unbroken", fixed: [], reasons: [] });
});

test.each([
  ["Failing: a.", { start: ran("+a"), final: ran("-a") }, { broken: ["a"] }],
  ["Failing since the start: b.", { start: ran("-a -b"), final: ran("+a -b") }, {
    fixed: ["a"],
    still_failing: ["b"],
  }],

  ["exited 0, but its report has failures", { final: ran("-a", 0) }, { broken: ["a"] }],
  ["exited 0, but reported no test", { start: ran("-a"), final: exited(0) }, { tests: null }],
  ["`check` ended with 1", { final: ran("+a", 1) }, { broken: [] }],
  ["`check` timed out", { final: { exitCode: null, ending: "timed out" } }, { broken: ["check"] }],
  ["Cut short.", { final: { ...exited(0), unreadable: "Cut short" } }, { tests: null }],
])("failed: %s", (reason, runs, findings) => {
  expect(judged(runs))
    .toMatchObject({ verdict: "failed", reasons: [expect.stringContaining(reason)], ...findings });
});

test.each([
  ["put back, these fail: a.", { start: ran("-a"), held: ran("-a"), final: ran("+a") }],
  ["do not compile or load: f.", { start: ran("+f.a"), held: ran("!f"), final: ran("+f.a") }],
  ["put back, the check ended with 1", { held: exited(1), final: exited(0) }],
  ["put back, the check reported no test", { held: exited(0), final: ran("+a") }],
  ["not seen to pass as they were: a.", { start: ran("-a"), final: ran("+b") }],
  ["Only 1 of the 2 old tests", { start: ran("+a +b"), held: ran("+a"), final: ran("+a +b") }],
  ["1 test is skipped that ran before: b.", { start: ran("+a +b"), final: ran("+a ~b") }],
  ["1 test runs, and 2 before. Gone: b.", { start: ran("+a +b"), final: ran("+a") }],
])("needs review: %s", (reason, runs) => {
  expect(judged(runs))
    .toMatchObject({ verdict: "needs_review", reasons: [expect.stringContaining(reason)] });
});
