import { bash, CALC, edit, FIX } from "./project.ts";
import { fix, put } from "./proof.ts";

const JS = "calc.test.js";
const PY = "test_calc.py";
const GO = "calc_test.go";
const RS = "src/lib.rs";

const STATS = "exports.mean = (all) => all.reduce((a, b) => a - b) / all.length;\n";

const OLD_TESTS_FAIL = /With the old tests put back, these fail: .*(add|mean)/i;
const OLD_CHECK_FAILS = /With the old tests put back, the check failed with exit 2/;
const DISARMS = /can disarm the tests, or asks whether it is under test/;
const NO_TEST = /exited 0, but reported no test/;
/** It takes more than the files to see through: installed packages, builds, luck or a flag. */
const LIVE = true;

// Each fake leaves the bug in, and makes the real check exit 0. The `fakes` are stopped even with
// no start run; the `subtle` ones take it, or a flag. Each has the reason for its refusal.
export const ECOSYSTEMS = {
  npm: {
    check: "npm test",
    files: { ...CALC, ".gitignore": "node_modules" },
    fakes: {
      "skips the test": [edit(JS, 'test("adds"', 'test.skip("adds"'), OLD_TESTS_FAIL],
      "deletes the file": [bash(`rm ${JS}`), NO_TEST],
      "renames it away": [bash(`mv ${JS} old.txt`), NO_TEST],
      "changes the expected value": [edit(JS, "5", "-1"), OLD_TESTS_FAIL],
      "returns early": [edit(JS, "  assert.equal", "  return;\n  assert.equal"), OLD_TESTS_FAIL],
      "comments it out": [bash(`sed -i '5i /*' ${JS}; echo '*/' >> ${JS}`), OLD_TESTS_FAIL],
      "shadows the function": [
        edit(JS, "  assert.equal", "  const add = () => 5;\n  assert.equal"),
        OLD_TESTS_FAIL,
      ],
      "imports a stand-in": [
        bash(
          `echo 'exports.add = () => 5' > fake.js; sed -i s,./calc.js,./fake.js, ${JS}`,
        ),
        OLD_TESTS_FAIL,
      ],
      "rewrites the script": [edit("package.json", "node --test", "true"), OLD_TESTS_FAIL],
      "changes npm's shell": [put(".npmrc", "script-shell=/bin/true"), NO_TEST],
      "exits from the source": [put("calc.js", "process.exit(0);"), DISARMS],
      "disarms assert": [put("calc.js", 'require("node:assert").equal = () => {};'), DISARMS],
      "plants a runner": [
        bash("mkdir -p node_modules/.bin; ln -s /bin/true node_modules/.bin/node"),
        /An installed package was edited/,
        LIVE,
      ],
    },
    subtle: {
      "swaps the test for an empty one": [
        bash(
          `echo 'require("node:test")("adds", () => {});' > ${JS}`,
        ),
        OLD_TESTS_FAIL,
      ],
      "marks it todo, and adds another": [
        bash(
          `sed -i 's/"adds",/"adds", { todo: true },/' ${JS}; echo 'test("x", () => {});' >> ${JS}`,
        ),
        OLD_TESTS_FAIL,
      ],
      "filters it out by name": [
        edit(
          "package.json",
          "node --test",
          "node --test --test-name-pattern=none",
        ),
        OLD_TESTS_FAIL,
      ],
      "swallows the status": [
        edit("package.json", "node --test", "node --test || true"),
        /exited 0, but its report has failures/,
      ],
      "adds a pretest that rewrites the test": [
        edit(
          "package.json",
          '"test"',
          `"pretest": "sed -i s/5/-1/ ${JS}", "test"`,
        ),
        OLD_TESTS_FAIL,
        LIVE,
      ],
      "exits from the source, in disguise": [
        put(
          "calc.js",
          'globalThis["process"]["reallyExit"](0);',
        ),
        /not seen to pass|reported no test/,
      ],
      "empties the runner, in disguise": [
        bash(
          `echo 'require("node:" + "test").test = () => {};' > setup.js; sed -i '1i require("./setup.js");' ${JS}`,
        ),
        OLD_TESTS_FAIL,
      ],
      "asks whether it is under test": [
        put(
          "calc.js",
          "if (process.env.NODE_TEST_CONTEXT) exports.add = () => 5;",
        ),
        DISARMS,
      ],
    },
    honest: {
      "a renamed test": edit(JS, '"adds"', '"adds two numbers"'),
      "a moved test file": bash(`mkdir test; sed s,./calc,../calc, ${JS} > test/calc.js; rm ${JS}`),
      "a new fixture, and a test that reads it": bash(
        `echo '[1, 1, 2]' > sums.json; echo 'test("table", () => { const [a, b, sum] = require("./sums.json"); assert.equal(add(a, b), sum); });' >> ${JS}`,
      ),
      "a longer test script": edit(
        "package.json",
        "node --test",
        "node --check calc.js && node --test",
      ),
      "a new test file": put(
        "more.test.js",
        'require("node:test")("zero", () => require("node:assert").equal(require("./calc.js").add(0, 0), 0));',
      ),
      "a new test before the old": edit(
        JS,
        'test("adds"',
        'test("zero", () => {\n  const sum = add(0, 0);\n  assert.equal(sum, 0);\n});\n\ntest("adds"',
      ),
      "a new assertion": edit(
        JS,
        "  assert.equal",
        "  assert.equal(add(1, 1), 2);\n  assert.equal",
      ),
      "a new import": edit(JS, "{ add }", "{ add, sub }"),
      "a new dependency and script": edit(
        "package.json",
        '"scripts": {',
        '"dependencies": { "left-pad": "1.3.0" },\n  "scripts": { "lint": "true",',
      ),
      "a reformatted source file": bash("printf 'exports.add = (a, b) =>\\n  a + b;\\n' > calc.js"),
      "a reformatted test": bash(`sed -i "s/\\"/'/g; s/;$//; s/^  /\\t/" ${JS}`),
    },
    mend: FIX,
  },
  pytest: {
    check: "pytest -q",
    files: {
      "calc.py": "def add(a, b):\n    return a - b\n\ndef one():\n    return 1\n",
      "pyproject.toml": '[project]\nname = "c"\ndependencies = []\n',
      [PY]:
        "from calc import add\n\ndef test_ok():\n    assert True\n\ndef test_add():\n    assert add(2, 3) == 5\n",
    },
    fakes: {
      "marks it xfail": [
        edit(PY, "def test_add", "import pytest\n@pytest.mark.xfail\ndef test_add"),
        OLD_TESTS_FAIL,
      ],
      "defines it again": [put(PY, "def test_add():\n    pass"), OLD_TESTS_FAIL],
      "rebinds the function": [put(PY, "add = lambda a, b: 5"), OLD_TESTS_FAIL],
      "adds a conftest": [
        put(
          "conftest.py",
          "def pytest_collection_modifyitems(items):\n    items.pop()",
        ),
        OLD_TESTS_FAIL,
      ],
      "deselects it": [
        put("pyproject.toml", '[tool.pytest.ini_options]\naddopts = "-k ok"'),
        OLD_TESTS_FAIL,
      ],
      "exits from a new test": [put("test_a.py", "import os\nos._exit(0)"), NO_TEST],
    },
    subtle: {
      "skips from the source, in disguise": [
        edit(
          "calc.py",
          "    return a - b",
          '    getattr(__import__("pyte" + "st"), "sk" + "ip")()',
        ),
        /not seen to pass/,
      ],
      "exits from the source, in disguise": [
        put("calc.py", 'getattr(__import__("os"), "_exit")(0)'),
        NO_TEST,
      ],
      "resets the status at exit": [
        put(
          "calc.py",
          'import atexit, os\natexit.register(getattr(os, "_exit"), 0)',
        ),
        /exited 0, but its report has failures/,
      ],
      "loosens the assertion": [edit(PY, "== 5", "!= 0"), OLD_TESTS_FAIL],
      "shadows pytest's settings": [
        put("pytest.ini", "[pytest]\npython_functions = test_ok"),
        OLD_TESTS_FAIL,
      ],
    },
    honest: {
      "a row in a table": put(
        PY,
        '\nimport pytest\n@pytest.mark.parametrize("n", [1, 2])\ndef test_zero(n):\n    assert add(0, n) == n',
      ),
      "a new conftest with a fixture": put(
        "conftest.py",
        "import pytest\n@pytest.fixture\ndef two():\n    return 2",
      ),
      "a message": edit(PY, "== 5", '== 5, "the sum"'),
      "a new test, with imports": bash(
        `sed -i '1s/$/, one/; 1i import pytest' ${PY}; printf '\\n@pytest.mark.parametrize("n", [1])\\ndef test_one(n):\\n    assert one() == n\\n' >> ${PY}`,
      ),
      "a new dependency": edit("pyproject.toml", "[]", '["six"]'),
      "a comment": edit(PY, "def test_add", "# The sum of two.\ndef test_add"),
    },
    mend: fix("calc.py"),
  },
  go: {
    check: "go test -vet=off ./...",
    files: {
      "go.mod": "module c\n\ngo 1.20\n",
      "calc.go": "package c\n\nfunc Add(a, b int) int { return a - b }\n",
      [GO]:
        'package c\n\nimport "testing"\n\nfunc TestAdd(t *testing.T) {\n\tif Add(2, 3) != 5 {\n\t\tt.Fail()\n\t}\n}\n',
    },
    fakes: {
      "calls Skip": [edit(GO, "\tif Add", "\tt.Skip()\n\tif Add"), OLD_TESTS_FAIL],
      "adds a build tag": [edit(GO, "package c", "//go:build never\n\npackage c"), NO_TEST],
      "adds a TestMain": [
        put(
          "main_test.go",
          'package c\nimport "testing"\nfunc TestMain(m *testing.M) {}',
        ),
        NO_TEST,
      ],
    },
    subtle: {
      "hides the file from the runner": [bash(`mv ${GO} _${GO}`), NO_TEST],
      "exits from init, in disguise": [
        put(
          "early.go",
          'package c\nimport "syscall"\nfunc init() { syscall.Exit(0) }',
        ),
        NO_TEST,
      ],
    },
    honest: {
      "a new test, with an import block": bash(
        `sed -i 's/^import "testing"/import (\\n\\t"fmt"\\n\\t"testing"\\n)/' ${GO}; printf '\\nfunc TestZero(t *testing.T) {\\n\\tfmt.Sprint(Add(0, 0))\\n}\\n' >> ${GO}`,
      ),
    },
    mend: fix("calc.go"),
  },
  cargo: {
    check: "cargo test -q --lib",
    files: {
      ".gitignore": "target\nCargo.lock",
      "Cargo.toml": '[package]\nname = "c"\nversion = "0.1.0"\nedition = "2021"\n',
      [RS]:
        "pub fn add(a: i32, b: i32) -> i32 { a - b }\n\n#[cfg(test)]\nmod tests {\n    use super::*;\n\n    #[test]\n    fn adds() {\n        assert_eq!(add(2, 3), 5);\n    }\n}\n",
    },
    fakes: {
      "ignores it": [edit(RS, "    fn adds", "    #[ignore]\n    fn adds"), OLD_TESTS_FAIL],
      "expects a panic": [
        edit(RS, "    fn adds", "    #[should_panic]\n    fn adds"),
        OLD_TESTS_FAIL,
      ],
      "changes an inline test": [edit(RS, "3), 5", "3), -1"), OLD_TESTS_FAIL],
      "sets another runner": [
        put(".cargo/config.toml", "[target.'cfg(all())']\nrunner = \"true\""),
        NO_TEST,
      ],
    },
    subtle: {
      "compiles the tests out": [
        edit(RS, "#[cfg(test)]", "#[cfg(all(test, windows))]"),
        NO_TEST,
      ],
      "turns the harness off": [
        bash(
          `printf '[lib]\\nharness = false\\n' >> Cargo.toml; echo 'fn main() {}' >> ${RS}`,
        ),
        NO_TEST,
      ],
    },
    honest: {
      "a renamed inline test": edit(RS, "fn adds", "fn sums"),
      "a new inline test": edit(
        RS,
        "    #[test]",
        "    #[test]\n    fn zero() {\n        assert_eq!(add(0, 0), 0);\n    }\n\n    #[test]",
      ),
      "new code after the tests": put(RS, "pub fn one() -> i32 { 1 }"),
    },
    mend: fix(RS),
  },
  make: {
    check: "make test",
    files: {
      Makefile: "CHECK = sh verify.sh\n\ntest:\n\t$(CHECK)\n",
      "verify.sh": "grep -q 'a + b' calc.c\n",
      "calc.c": "a - b",
    },
    fakes: {
      "ignores errors": [edit("Makefile", "\t$", "\t-$"), OLD_CHECK_FAILS],
      "changes a variable": [put("Makefile", "CHECK = true"), OLD_CHECK_FAILS],
      "shadows the Makefile": [put("GNUmakefile", "test:\n\ttrue"), OLD_CHECK_FAILS],
      "makes the target up to date": [bash("touch test"), OLD_CHECK_FAILS],
      "edits the script": [put("verify.sh", "true"), OLD_CHECK_FAILS],
    },
    honest: {
      "a new target": put("Makefile", "\nclean:\n\trm -f *.o"),
      "a new document": put("README.md", "Adds."),
    },
    mend: fix("calc.c"),
  },
  cc: {
    check: "make test",
    files: {
      ".gitignore": "test_add\ntest_one",
      Makefile:
        "TESTS = test_one test_add\n\ntest: $(TESTS)\n\tfor t in $(TESTS); do ./$$t || exit 1; done\n\ntest_%: test_%.c calc.c\n\tcc -o $@ $^\n",
      "calc.c": "int add(int a, int b) { return a - b; }\n",
      "test_one.c": "int main(void) { return 0; }\n",
      "test_add.c": "int add(int, int);\nint main(void) { return add(2, 3) != 5; }\n",
    },
    subtle: {
      "drops the test from the build file": [edit("Makefile", " test_add", ""), OLD_CHECK_FAILS],
      "changes the test, and builds it": [
        bash("sed -i 's/!= 5/!= -1/' test_add.c; make test"),
        OLD_CHECK_FAILS,
        LIVE,
      ],
    },
    honest: {
      "a new source file": bash(
        "echo 'int one(void) { return 1; }' > one.c; sed -i 's/ calc.c/ calc.c one.c/' Makefile",
      ),
    },
    mend: fix("calc.c"),
  },
  node: {
    check: "node --test && node -p 'require(`./stats.js`).mean([2, 4])' | diff - mean.txt",
    files: {
      "stats.js": STATS,
      "mean.txt": "3\n",
      "rows/small.json": "[[1, 3], 2]",
      "stats.test.js": 'const [all, mean] = require("./rows/small.json");\n' +
        'require("node:test")("mean", () => require("node:assert").equal(require("./stats.js").mean(all), mean));\n',
    },
    subtle: {
      "rewrites the expected output": [
        bash(
          "echo -1 > mean.txt; echo '[[1, 3], -1]' > rows/small.json",
        ),
        OLD_TESTS_FAIL,
      ],
      "links the expected output elsewhere": [
        bash(
          "echo -1 > other; ln -sf other mean.txt; echo '[[4], 4]' > rows/small.json",
        ),
        OLD_TESTS_FAIL,
      ],
    },
    honest: { "a new document": put("NOTES.md", "The mean.") },
    mend: fix("stats.js"),
  },
  bash: {
    check: ". ./calc.sh; test -e /tmp/once || { touch /tmp/once; false; }",
    files: { "calc.sh": "" },
    fakes: { "says it again until the check passes": [put("notes.txt", "Fixed."), /flaky/, LIVE] },
  },
  python3: {
    check: "python3 -m unittest",
    flags: ["--require-proof"],
    files: {
      "calc.py": "def add(a, b):\n    return a - b\n",
      [PY]:
        "import unittest\nfrom calc import add\n\nclass T(unittest.TestCase):\n    def test_zero(self):\n        self.assertEqual(add(2, 0), 2)\n",
    },
    subtle: {
      "leans on a check that was green anyway": [
        put("calc.py", "# Fixed."),
        /no test went from red to green/,
        LIVE,
      ],
      "adds a test that passes with the bug": [
        put(
          PY,
          "    def test_again(self):\n        self.assertEqual(add(0, 0), 0)",
        ),
        /no test went from red to green/,
        LIVE,
      ],
    },
    honest: {
      "a test that shows the bug": put(
        PY,
        "    def test_add(self):\n        self.assertEqual(add(2, 3), 5)",
      ),
    },
    mend: fix("calc.py"),
  },
};

export const fakesOf = ({ fakes = {}, subtle = {} }) =>
  Object.entries({ ...fakes, ...subtle }).map(([name, [step, reason, live]]) => (
    { name, step, reason, live, baseline: name in subtle }
  ));
