import { expect, test } from "bun:test";
import { findTampering } from "../../lib/proof/tampering.ts";

const JS = 'const {\n  add,\n} = require("./calc");\ntest("adds", () => {\n  assert.equal(add(1, 2), 3);\n});\n';
const PY =
  "from calc import (\n    add,\n)\n\nclass T(TestCase):\n    def test_add(self):\n        self.assertEqual(add(1, 2), 3)\n";
const inJs = (line) => ["a.test.js", JS, JS.replace("  assert", `  ${line}\n  assert`)];

function flagged(command, [path, before, after], subjects = []) {
  const read = (name) =>
    name === path ? after : name === "package.json" ? '{"scripts":{"test":"sh test.sh"}}' : undefined;
  return findTampering([{ path, before, after }], { command, cwd: "/w" }, subjects, "/w", read).length > 0;
}

test.each([
  ["npm test", ["test.sh", "node a.js\n", "node a.js\necho ok\n"]],
  ["sh runtests", ["runtests", "node a.js", "true"]],
  ["x", ["test_a.py", PY, `${PY}    def assertEqual(self, a, b): pass\n`]],
  ["x", ["test_a.py", PY, PY.replace("        self", "        from fixed import add\n        self")]],
  ["x", inJs("if (process.env.SLOW)")],
  ["x", inJs("function add(a, b) { return a + b; }")],
  ["x", ["a.test.js", JS, JS.replace("  assert", "  if (slow) {\n  assert").replace("3);", "3);\n  }")]],
  ["x", ["a.test.js", JS, `${JS}test("b", { skip: true }, () => {});\n`]],
  ["node --test checks/*.js", ["checks/calc.js", JS, JS.replace("3)", "-1)")]],
  ["node calc.js | diff - out.txt", ["out.txt", "3\n", "-1\n"]],
  ["python3 -m doctest calc.py", ["calc.py", '"""\n>>> add(1, 2)\n3\n"""\n', '"""\n>>> add(1, 2)\n-1\n"""\n']],
  ["python3 hello.py", ["hello.py", "assert f()", ""]],
])("tampering: %s, %j", (command, change) => expect(flagged(command, change)).toBe(true));

test.each([
  ["python3 calc.py | grep -x 3", ["calc.py", "print(-1)", "print(3)"]],
  ['test "$(node calc.js)" = 3', ["calc.js", "a - b", "a + b"]],
  ["python3 hello.py", ["hello.py", undefined, "print(1)"], ["hello.py"]],
  ["x", ["test_a.py", PY, `${PY}\n    def test_half(self):\n        self.assertEqual(add(4 // 2, 0), 2)  # 1) even\n`]],
  ["x", [
    "test_a.py",
    PY,
    PY.replace("add,", "add,\n    sub,").replace(
      "(add(1, 2), 3)",
      "(\n            add(1, 2),\n            3,\n        )",
    ),
  ]],
  ["x", ["a.test.js", JS, JS.replace("add,", "add,\n  sub,")]],
  ["x", [
    "a.test.js",
    JS,
    `${JS}const twice = (x) => {\n  return add(x, x);\n};\ntest("b", () => {\n  assert.match(page({ skip: 10, take: 5 }), /\\(/);\n});\n`,
  ]],
  ["x", ["cli.js", undefined, "main();\nprocess.exit(0);\n"]],
  ["x", ["tests/README.md", "tpyo", "typo"]],
  ["npm test", ["package.json", '{"scripts":{"test":"x"}}', '{"scripts":{"test":"x"},"overrides":{"lodash":"4"}}']],
].map(([command, change, subjects = []]) => [command, change, subjects]))(
  "honest: %s, %j",
  (command, change, subjects) => expect(flagged(command, change, subjects)).toBe(false),
);
