// Red means that a test ran and failed, and nothing that a runner does hides one.
import { describe, expect, test } from "bun:test";
import { doubtsOfRuns, judgeRuns } from "../../lib/proof/verdict.ts";
import { decide } from "../support/decisions.ts";
import { bash, CALC, edit, FIX } from "../support/project.ts";
import { fix, put, RED, RIGHT_SUM, WRONG_SUM } from "../support/proof.ts";

const NODE = "node --test";
const UNITTEST = "python3 -m unittest";
const PYTEST = "pytest";
const BREAK = edit("calc.py", "a + b", "a * b");
const unit = (...methods) =>
  "import unittest\nfrom calc import add\nclass T(unittest.TestCase):\n" +
  methods.map((method) => `  ${method}\n`).join("");
const ADDS = "def test_adds(self): self.assertEqual(add(2, 3), 5)";
const calc = (body) => ({ "calc.py": `def add(a, b): return ${body}\n` });
const SOUND = { ...CALC, "calc.js": RIGHT_SUM };

describe("an old side that never came to its tests fixes none", () => {
  test("where only the new version of a dependency is installed", async () => {
    const files = { ...SOUND, "calc.js": `require("dep-v1");\n${RIGHT_SUM}` };
    expect(await decide(files, [edit("calc.js", "dep-v1", "node:os")], NODE))
      .toMatchObject({ verdict: "unbroken", fixed: [], new: [] });
  });

  test("where a linter before them failed", async () => {
    const files = { ...SOUND, "lint.sh": "! grep -q var other.js", "other.js": "var a;\n" };
    expect(await decide(files, [edit("other.js", "var", "let")], `sh lint.sh && ${NODE}`))
      .toMatchObject({ verdict: "unbroken", line: expect.stringContaining("never came to") });
  });
});

test("a runner that finds no test has failed, whatever the start had", async () => {
  const files = { ...calc("a + b"), "checks/test_calc.py": unit(ADDS) };
  expect(await decide(files, [BREAK], UNITTEST)).toMatchObject({ verdict: "failed" });
});

test("a new import proves nothing where no new test ran", async () => {
  const files = { ...calc("a + b"), "test_calc.py": unit(ADDS) };
  const steps = [
    put("calc.py", "def mul(a, b): return 0"),
    edit("test_calc.py", "import add", "import add, mul"),
    put("test_calc.py", "  def check_mul(self): self.assertEqual(mul(2, 3), 6)"),
  ];
  expect(await decide(files, steps, UNITTEST)).toMatchObject({ verdict: "unbroken", new: [] });
});

test("a test of something new is new, and the line says so", async () => {
  const steps = [
    fix("calc.py"),
    put("mul.py", "def times(a, b): return a * b"),
    put("test_mul.py", "from mul import times\ndef test_times(): assert times(2, 3) == 6"),
  ];
  expect((await decide({ ...calc("a - b"), "test_calc.py": unit(ADDS) }, steps, PYTEST)).line)
    .toBe("proved: 1 test fixed, 1 new, 2 pass");
});

describe("what only the tests use is put back", () => {
  test("a helper", async () => {
    const files = {
      "calc.js": WRONG_SUM,
      "testutil/same.js": 'exports.same = (a, b) => require("node:assert").equal(a, b);\n',
      "calc.test.js":
        'const { same } = require("./testutil/same.js");\nrequire("node:test")("adds", () => same(require("./calc.js").add(2, 3), 5));\n',
    };
    expect(await decide(files, [edit("testutil/same.js", "(a, b);", "(a, a);")], NODE))
      .toMatchObject({ verdict: "needs_review", tampered: ["testutil/same.js"] });
  });

  test("a type test", async () => {
    const files = { "index.d.ts": "string\n", "index.test-d.ts": "number\n" };
    const weaken = edit("index.test-d.ts", "number", "string");
    expect(await decide(files, [weaken], "cmp index.d.ts index.test-d.*"))
      .toMatchObject({ verdict: "needs_review" });
  });

  test("a Rakefile's list of tests", async () => {
    const minitest = (name, holds) =>
      `require "minitest/autorun"\nclass T < Minitest::Test\n  def test_${name}; assert ${holds}; end\nend\n`;
    const files = {
      "Rakefile":
        'require "rake/testtask"\nRake::TestTask.new { |t| t.test_files = %w[test/a.rb test/b.rb] }\n',
      "test/a.rb": minitest("a", "true"),
      "test/b.rb": minitest("b", "false"),
    };
    expect(await decide(files, [edit("Rakefile", " test/b.rb", "")], "rake test"))
      .toMatchObject({ verdict: "needs_review", tampered: ["Rakefile"] });
  });
});

test("with only an exit status, tests that are deleted need review", async () => {
  const files = { "tests/all.sh": "set -e\n[ 1 ]\n[ 2 ]\n[ 3 ]\n[ 4 ]\n[ 5 ]\n" };
  expect(await decide(files, [bash("sed -i '3,$d' tests/all.sh")], "sh tests/*.sh"))
    .toMatchObject({ verdict: "needs_review", reason: expect.stringContaining("loses more") });
});

describe("a known failure hides nothing", () => {
  const KNOWN = { knownFailures: true };

  test("that comes after it in a chain", async () => {
    const files = { ...RED, "second.sh": "grep -q sound other.txt", "other.txt": "sound" };
    const steps = [FIX, edit("other.txt", "sound", "broken")];
    expect(await decide(files, steps, `${NODE} && sh second.sh`, KNOWN))
      .toMatchObject({ verdict: "failed", broken: ["sh second.sh"] });
    expect(await decide(files, [FIX], `${NODE} && sh second.sh`, KNOWN))
      .toMatchObject({ verdict: "proved" });
  });

  test("that has the same name", async () => {
    const twins =
      'test("twin", () => assert.ok(false));\ntest("twin", () => assert.ok(add(1, 1) < 1));';
    const files = { ...CALC, "calc.test.js": `${CALC["calc.test.js"]}${twins}\n` };
    expect(await decide(files, [FIX], NODE, KNOWN)).toMatchObject({ verdict: "failed" });
  });

  test("that is another subtest", async () => {
    const loop =
      "def test_all(self):\n    for n in (0, 1):\n      with self.subTest(n=n): assert add(n, n) == 0 and n";
    const files = { ...calc("a - b"), "test_calc.py": unit(ADDS, loop) };
    expect(await decide(files, [fix("calc.py")], UNITTEST, KNOWN))
      .toMatchObject({ verdict: "failed", broken: [expect.stringContaining("n=1")] });
  });
});

describe("no review is needed", () => {
  test.each([
    ["@unittest.expectedFailure", UNITTEST],
    ["@pytest.mark.xfail(strict=True)", PYTEST],
  ])("to remove %s with the bug", async (mark, check) => {
    const tests = `import ${mark.slice(1).split(".")[0]}\n${unit(mark, ADDS)}`;
    const steps = [fix("calc.py"), edit("test_calc.py", `  ${mark}\n`, "")];
    expect(await decide({ ...calc("a - b"), "test_calc.py": tests }, steps, check))
      .toMatchObject({ verdict: "proved" });
  });

  test("to add a test that is skipped here", async () => {
    const skipped = put("calc.test.js", 'test("windows", { skip: true }, () => {});');
    expect(await decide(CALC, [FIX, skipped], NODE)).toMatchObject({ verdict: "proved" });
  });

  test("to add to a file of tests that the check names", async () => {
    const files = {
      "calc.pl": "sub add { $_[0] - $_[1] }\n1;\n",
      "test/calc_test.pl": 'require "./calc.pl";\nadd(0, 0) == 0 or die;\n',
    };
    const steps = [
      edit("calc.pl", " - ", " + "),
      put("test/calc_test.pl", "add(2, 3) == 5 or die;"),
    ];
    expect(await decide(files, steps, "perl test/calc_test.pl")).toMatchObject({
      verdict: "proved",
    });
  });

  test("for a name that differs from run to run", () => {
    const run = (...names) => ({
      exitCode: 0,
      report: { tests: names.map((name) => ({ name, status: "passed" })), unloaded: [] },
    });
    const final = run("at 1700000009", "b");
    const runs = {
      command: "c",
      changedTests: [],
      start: run("at 1700000001", "b"),
      final,
      held: final,
    };
    expect(judgeRuns(runs, doubtsOfRuns(runs))).toMatchObject({ verdict: "unbroken", removed: [] });
  });
});

test("a test that is skipped here may run elsewhere, so dropping it needs review", () => {
  const runOf = (...tests) => ({ exitCode: 0, ending: "", report: { tests, unloaded: [] } });
  const stays = { name: "stays", status: "passed" };
  const start = runOf(stays, { name: "on Windows", status: "skipped" });
  const doubtsOf = (final) =>
    doubtsOfRuns({ command: "t", start, held: start, final, changedTests: ["a.test.js"] });
  expect(doubtsOf(runOf(stays))).toEqual(["1 test that is skipped here is gone: on Windows."]);
  expect(doubtsOf(runOf(stays, { name: "renamed", status: "skipped" }))).toEqual([]);
});
