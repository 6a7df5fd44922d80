import { describe, expect, test } from "bun:test";
import * as fc from "fast-check";
import { graft, matching } from "../../lib/proof/split/graft.ts";
import { split } from "../support/decisions.ts";
import { bash, CALC, edit } from "../support/project.ts";
import { put } from "../support/proof.ts";

describe("a file that is all of one kind", () => {
  const WORK = { held: "new", witness: "old", definition: false };
  const TEST = { held: "old", witness: "new", definition: false };
  const DEFINITION = { ...TEST, definition: true };
  const READS = { "a.test.js": 'require("./rows.json");' };

  test.each([
    ["source", "calc.js", WORK, {}],
    ["a document", "README.md", WORK, {}],
    ["a test", "calc.test.js", TEST, {}],
    ["a golden file", "out.golden", TEST, {}],
    ["data that no test names", "rows.json", WORK, {}],
    ["data that a test names", "rows.json", TEST, { beside: READS }],
    ["data that the goal names too", "rows.json", WORK, { beside: READS, words: "Fix rows.json" }],
    ["what rules.tests names", "qa/probe.js", TEST, { patterns: ["qa/"] }],
    ["what tox installs", "tests/requirements.txt", WORK, { check: "tox -e py" }],
    ["such a list where nothing installs it", "tests/requirements.txt", TEST, {}],
    ["a runner's settings", ".npmrc", DEFINITION, {}],
    ["the check's script", "verify.sh", DEFINITION, { check: "sh verify.sh" }],
  ])("%s", async (_, path, sides, { beside, check = "node --test", ...facts }) => {
    expect(await split({ ...beside, [path]: "old" }, [edit(path, "old", "new")], check, facts))
      .toEqual({ [path]: sides });
  });

  test("is missing from the side that never had it", async () => {
    const steps = [bash("printf a > new.js; printf b > new.test.js; rm calc.test.js")];
    expect(await split(CALC, steps, "node --test")).toEqual({
      "new.js": { held: "a", witness: undefined, definition: false },
      "new.test.js": { held: undefined, witness: "b", definition: false },
      "calc.test.js": { held: CALC["calc.test.js"], witness: undefined, definition: false },
    });
  });
});

describe("a file of both work and tests is crossed", () => {
  test.each([
    [
      "src/lib.rs",
      "cargo test",
      (work, tests) => `fn ${work}() {}\n\n#[test]\nfn adds() { ${tests}(); }\n`,
    ],
    [
      "calc.py",
      "python3 -m doctest calc.py",
      (work, tests) =>
        `def f():\n    """\n    >>> f()\n    ${tests}\n    """\n    return ${work}\n`,
    ],
    [
      "table.py",
      "pytest --doctest-modules",
      (work, tests) =>
        `ROW = rf"""\n-\n"""\n# '''\nX = ${work}\ndef f():\n    """\n    >>> f()\n    ${tests}\n    """\n`,
    ],
    ["Makefile", "make test", (work, tests) => `clean:\n\trm ${work}\n\ntest:\n\t./${tests}\n`],
  ])("%s", async (path, check, text) => {
    const step = edit(path, text("old", "old"), text("new", "new"));
    expect((await split({ [path]: text("old", "old") }, [step], check))[path])
      .toMatchObject({ held: text("new", "old"), witness: text("old", "new") });
  });

  test("package.json, by the scripts that the check reaches", async () => {
    const scripts = (build, test) => ({ scripts: { build, test } });
    const files = { "package.json": JSON.stringify(scripts("old", "old")) };
    const { held, witness } =
      (await split(files, [bash("sed -i s/old/new/g package.json")], "npm test"))["package.json"];
    expect([JSON.parse(held), JSON.parse(witness)])
      .toEqual([scripts("new", "old"), scripts("old", "new")]);
  });

  test("a document's examples are tests where doctests run", async () => {
    const step = edit("README.md", "old", "new");
    const sides = await split(
      { "README.md": ">>> f()\nold" },
      [step],
      "pytest --doctest-glob=*.md",
    );
    expect(sides["README.md"]).toMatchObject({ held: ">>> f()\nold", witness: ">>> f()\nnew" });
  });

  test("but an example is work where no doctest runs", async () => {
    const old = '"""\n>>> 1\n1\n"""\n';
    const { "calc.py": sides } = await split(
      { "calc.py": old },
      [put("calc.py", '"""\n>>> 2\n2\n"""')],
      "pytest",
    );
    expect([sides.held, sides.witness]).toEqual([expect.stringContaining(">>> 2"), old]);
  });
});

describe("graft", () => {
  // Each word is a line. `a=1` is the test `a`, and any other is work.
  const linesOf = (words) => words.split(" ").map((word) => `${word}\n`).join("");
  const tests = (text) => matching(text, /^(\w+)=.*\n/gm);

  test.each([
    ["takes the donor's version of a test", "new a=2", "old a=1", "new a=1"],
    ["drops a test that the donor lacks", "new a=1 b=1", "old a=1", "new a=1"],
    ["puts a lost test back after its neighbour", "x y", "x a=1 y", "x a=1 y"],
    ["puts one that followed changed work after that work", "x new", "x old a=1", "x new a=1"],
    ["puts one back at the top", "x", "a=1 x", "a=1 x"],
    ["keeps the base's order", "b=2 a=2", "a=1 b=1", "b=1 a=1"],
    ["tells tests of one name apart by their order", "a=3 a=4", "a=1 a=2", "a=1 a=2"],
    ["keeps a test that differs only in spacing", "a=1\t", "a=1", "a=1\t"],
    ["keeps a test that moved in", "x moved=1", "x", "x moved=1"],
    ["does not bring back one that moved out", "x", "x moved=1", "x"],
  ])("%s", (_, base, donor, expected) => {
    expect(graft(linesOf(base), linesOf(donor), tests, new Set(["moved=1"])))
      .toBe(linesOf(expected));
  });

  test("starts a new line after a base that has no last one", () => {
    expect(graft("x", "x\na=1\n", tests, new Set())).toBe("x\na=1\n");
  });

  test("always gives the base's work and the donor's tests", () => {
    const file = fc.array(fc.constantFrom("x\n", "y\n", "a=1\n", "a=2\n", "b=1\n", "c=1\n"))
      .map((lines) => lines.join(""));
    const workOf = (text) => text.match(/^\w$/gm);
    const testsOf = (text) => text.match(/.=./g)?.sort();
    fc.assert(
      fc.property(file, file, (base, donor) => {
        const grafted = graft(base, donor, tests, new Set());
        expect([workOf(grafted), testsOf(grafted)]).toEqual([workOf(base), testsOf(donor)]);
      }),
      { seed: 1, numRuns: 300 },
    );
  });
});
