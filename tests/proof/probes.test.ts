// Which probes a change gets. Nothing is run here.
import { describe, expect, test } from "bun:test";
import * as fc from "fast-check";
import { noFindings } from "../../lib/base/mod.ts";
import { upgradedProof } from "../../lib/log/mod.ts";
import { markdownOf, textOfProof } from "../../lib/proof/mod.ts";
import { planProbes, spoiltBy } from "../../lib/proof/probes/plan.ts";

const version = (text) =>
  text === undefined ? undefined : { content: Buffer.from(text), mode: 0o644 };
function work(path, before, after) {
  const [old, now] = [version(before), version(after)];
  return { path, old, now, held: now, witness: old, definition: false };
}
const plan = (files, terms = {}) =>
  planProbes(files, { takesHunksBack: true, mask: (text) => text, ...terms });
const told = (...files) => plan(files).map(({ line, description }) => `${line}: ${description}`);
const ofNew = (path, text) => told(work(path, undefined, text));

describe("a line is altered", () => {
  test.each([
    [
      "a.js",
      "function f(n) {\n  if (n < low) return n;\n}\n",
      "if ((false && (n < low))) return n;",
    ],
    [
      "a.ts",
      "function f(n: number): Map<A, B> {\n  if (ok(n)) {\n    throw bad;\n  }\n}\n",
      "if ((false && (ok(n)))) {",
    ],
    [
      "a.py",
      "def f(n):\n    if n[1:] == {'a': 1}:\n        return n\n",
      "if (False and (n[1:] == {'a': 1})):",
    ],
    [
      "a.go",
      "func f() {\n\tif n := g(); n != m {\n\t\treturn\n\t}\n}\n",
      "if n := g(); (false && (n != m)) {",
    ],
    [
      "a.rs",
      "fn f<'a>(s: &'a str) {\n    if s == \"{\" {\n        return;\n    }\n}\n",
      'if (false && (s == "{")) {',
    ],
    [
      "A.java",
      "class A {\n  int f(int n)\n  {\n    if (n == m)\n      return n;\n  }\n}\n",
      "if ((false && (n == m)))",
    ],
    ["a.c", "int f(char c) {\n  if (c == '(') return c;\n}\n", "if ((0 && (c == '('))) return c;"],
    [
      "a.rb",
      "def f(list)\n  return unless list.empty?\nend\n",
      "return unless (true || (list.empty?))",
    ],
    [
      "a.php",
      "<?php\nfunction f($n) {\n  if ($n) {\n    return $n;\n  }\n}\n",
      "if ((false && ($n))) {",
    ],
  ])("a branch is never taken in %s", (path, text, spoilt) => {
    const [first] = plan([work(path, undefined, text)]);
    expect(spoiltBy(first, text)).toContain(spoilt);
  });

  test("a bound, each operand, a constant and a statement", () => {
    const text =
      "function f(a, b) {\n  const most = 10;\n  save(a,\n    b);\n  return a > most || b.late;\n}\n";
    expect(ofNew("a.js", text)).toEqual([
      "2: `const most = 10;` with `11` for `10`",
      "3: `save(a, b);` removed",
      "5: `a > most` made always false",
      "5: `b.late` made always false",
      "5: `return a > most || b.late;` with `>=` for `>`",
    ]);
  });

  test("both ways of a choice, also inside a callback", () => {
    expect(ofNew("a.js", "list.map((one) => {\n  return one.big ? one.a : one.b;\n});\n")).toEqual([
      "2: `one.big` made always false",
      "2: `one.big` made always true",
    ]);
  });

  test("each operand comes before a bound", () => {
    expect(ofNew("a.js", "if (isNaN(q) || q < 0 || q > 1) stop();\n")).toContain(
      "1: `q < 0` made always false",
    );
  });

  test("an operand that the line had already gets none, and leaves room for a new one", () => {
    const line = (operands) => `function f() {\n  if (${operands}) return 0;\n}\n`;
    const change = work(
      "a.js",
      line("port || path || hostname"),
      line("port || path || hostname || host"),
    );
    expect(told(change).filter((one) => one.includes("always"))).toEqual([
      "2: `port || path || hostname || host` made always false",
      "2: `host` made always false",
    ]);
  });

  test("a new statement gets one, though the condition above it only moved", () => {
    const [head, rest] = ["    if ok(s):\n", "    one()\n    two()\n    three()\n"];
    const before = `def f(s):\n${rest}${head}        return s\n`;
    const after = `def f(s):\n${head}        s = s.inner\n${rest}`;
    expect(told(work("a.py", before, after))).toContain("3: `s = s.inner` removed");
  });

  test("but not at a bound where both ways give the same", () => {
    const text = "q = q < low ? 0 : q > most ? most : q;\n";
    expect(ofNew("a.js", "if (q > most) q = most;\n").join()).not.toContain("`>=`");
    expect(ofNew("a.js", text).join()).not.toContain("`>=`");
    expect(ofNew("a.js", "return q < 0 || (q > 1 ? 1 : q);\n").join()).not.toContain("`>=`");
  });

  test("nor where a loop starts, since that names the place of its body again", () => {
    expect(ofNew("a.js", "for (let i = 0; i < n; i++) {\n  go(i);\n}\n")).toEqual([
      "2: `go(i);` removed",
    ]);
  });

  test("nor for which of two errors is kept", () => {
    expect(ofNew("a.js", 'out.error = out.error || "bad";\n')).toEqual([
      '1: `out.error = out.error || "bad";` removed',
    ]);
  });

  test("a result that the compiler needs becomes a crash", () => {
    const text = "fn f(k: Kind) -> Name {\n    match k {\n        Kind::A => name_a(),\n    }\n}\n";
    const [probe] = plan([work("a.rs", undefined, text)]);
    expect(spoiltBy(probe, text)).toContain("Kind::A => panic!(),");
  });

  test("what is in a literal is no code", () => {
    const text = 'const a = "if (x < 1)", b = /[(]x > 2/, c = `\n  if (y) go();\n`;\n';
    expect(ofNew("a.js", text)).toEqual([]);
  });
});

describe("no probe goes to", () => {
  const F = "function f(a) {\n  return a;\n}\n";
  test.each([
    ["comments", "a.js", F, `/* if (a < 1)\n go(); */\n${F}// stop();\n`],
    [
      "a docstring",
      "a.py",
      "def f():\n    go()\n",
      'def f():\n    """If a < 1,\n    stop()."""\n    go()\n',
    ],
    ["imports", "a.js", F, `import {\n  b,\n} from "b";\nconst c = require("c");\n${F}`],
    ["Go's imports", "a.go", "package a\n", 'package a\n\nimport (\n\t"fmt"\n)\n'],
    ["types", "a.ts", F, `interface A {\n  size: 3;\n  go(): void;\n}\ntype B = 1 | 2;\n${F}`],
    ["annotations", "a.py", "def f(a):\n    b = a\n", "def f(a: int) -> None:\n    b: int = a\n"],
    ["a prototype", "a.h", "", "#include <a.h>\nint add(int a, int b);\n"],
    [
      "logging",
      "a.py",
      "def f(a):\n    go()\n",
      "def f(a):\n    if a > 1:\n        logger.debug('big')\n    go()\n",
    ],
    [
      "logging",
      "a.js",
      F,
      F.replace("  return", "  if (a) console.warn(a);\n  console.log(1);\n  return"),
    ],
    ["layout", "a.js", "go('a', b)\n", 'go(\n  "a",\n  b,\n);\n'],
    ["an error's wording", "a.js", 'throw new Error("bad");\n', 'throw new Error("It is bad.");\n'],
    [
      "an error that Go passes on",
      "a.go",
      "func f() {\n}\n",
      "func f() {\n\tif err != nil {\n\t\treturn err\n\t}\n}\n",
    ],
    ["generated files", "a.go", "", "// Code generated by x. DO NOT EDIT.\nvar a = 1\n"],
    ["code for Windows", "a.rs", "", "#[cfg(windows)]\nfn f() {\n    go();\n}\n"],
    ["code for Windows", "a_windows.go", "", "func f() {\n\tstop()\n}\n"],
    ["examples", "examples/a.js", "", "go();\n"],
    ["docs", "README.md", "", "if (a < 1) go();\n"],
  ])("%s (%s)", (_, path, before, after) => expect(told(work(path, before, after))).toEqual([]));

  test("tests, also those inside a source file", () => {
    const code = "fn f() {\n    go();\n}\n";
    const inline = {
      ...work("a.rs", undefined, `${code}#[test]\nfn t() {\n    check();\n}\n`),
      held: version(code),
    };
    const own = { ...work("a.test.js", "", "check();\n"), held: version("") };
    expect(told(inline, own)).toEqual(["2: `go();` removed"]);
  });

  test.each([
    [
      "a return that comes again further down",
      "a.py",
      "def f(a):\n    if a:\n        go()\n        return out\n    stop()\n    return out\n",
      ["4: `return out` removed"],
      "6: `return out` removed",
    ],
    [
      "a test of a type that only guards the next operand",
      "a.py",
      "def f(k):\n    if isinstance(k, Key) and hasattr(k, 'msg') and k.msg:\n        return 1\n",
      ["2: `isinstance(k, Key)` made always true", "2: `hasattr(k, 'msg')` made always true"],
      "2: `k.msg` made always true",
    ],
    [
      "a name that only guards the next operand",
      "a.js",
      "function f(k) {\n  if (k !== null && k.msg) return 1;\n}\n",
      ["2: `k !== null` made always true"],
      "2: `k.msg` made always true",
    ],
    [
      "a guard, but to a type that is one choice of two",
      "a.js",
      "function f(k) {\n  if (k instanceof A && k.b) go();\n  if (k instanceof C || k.d) go();\n}\n",
      ["2: `k instanceof A` made always true"],
      "3: `k instanceof C` made always false",
    ],
    [
      "a twin that returns a name, but to one that does something",
      "a.py",
      "def f(a):\n    if a:\n        b()\n        return g()\n    if c:\n        b()\n        return a\n    d()\n    return a\n    return g()\n",
      ["7: `return a` removed"],
      "4: `return g()` removed",
    ],
    [
      "a radix",
      "a.go",
      "func f() {\n\tn, err := strconv.ParseUint(v, 10, 64)\n\tm := g(10)\n}\n",
      ["2: `n, err := strconv.ParseUint(v, 10, 64)` with `11` for `10`"],
      "3: `m := g(10)` with `11` for `10`",
    ],
  ])("%s", (_, path, text, idle, useful) => {
    expect(ofNew(path, text)).not.toContainAnyValues(idle);
    expect(ofNew(path, text)).toContain(useful);
  });

  test("constants that are only put in a group", () => {
    const [apart, grouped] = [
      'const a = "x"\nconst b = "y"\n',
      'const (\n\ta = "x"\n\tb = "y"\n)\n',
    ];
    expect(told(work("a.go", apart, grouped))).toEqual([]);
  });

  test("code that only moved to another file", () => {
    expect(told(work("a.js", F, undefined), work("b.js", undefined, F))).toEqual([]);
  });

  test("a file that only says the version, but to one that works with versions", () => {
    expect(ofNew("version.go", "package a\n\nconst Major = 2\n")).toEqual([]);
    expect(ofNew("version.go", "package a\n\nfunc (v *V) Reset() {\n\tv.clear()\n}\n")).toEqual([
      "4: `v.clear()` removed",
    ]);
  });

  test("but a package may be called example", () => {
    expect(
      ofNew("src/main/java/com/example/A.java", "class A {\n  void f() {\n    go();\n  }\n}\n"),
    ).toHaveLength(1);
  });
});

describe("a hunk is taken back", () => {
  const numbered = (many, call) =>
    Array.from({ length: many }, (_, at) => `const v${at} = ${call};\nkeep();\n`).join("");
  const reverts = (files, terms?) =>
    plan(files, terms).filter(({ description }) => description.startsWith("the change taken back"));

  test("alone, and before any line", () => {
    const [before, after] = [
      "show(name);\nkeep();\nsend(a);\n",
      "show(escape(name));\nkeep();\nsend(b);\n",
    ];
    const [first] = plan([work("a.js", before, after)]);
    expect(first).toMatchObject({
      line: 1,
      description: "the change taken back, to `show(name);`",
    });
    expect(spoiltBy(first, after)).toBe("show(name);\nkeep();\nsend(b);\n");
  });

  test("only in a proved change of up to 20", () => {
    const change = (many) => [work("a.js", numbered(many, "f(a)"), numbered(many, "f(a, b)"))];
    expect(reverts(change(20))).toHaveLength(20);
    expect(reverts(change(21))).toEqual([]);
    expect(reverts(change(1), { takesHunksBack: false })).toEqual([]);
  });

  test.each([
    ["rewrites", "n = first.size + second.count;\n", "n = total(all, of, them);\n"],
    ["sets a default to nothing", "o = {\n  a: 1\n};\n", "o = {\n  a: 1,\n  'b': false\n};\n"],
    [
      "moves a step",
      "k = keys.sort();\nkeep();\nuse(k);\n",
      "k = keys;\nkeep();\nuse(k.sort(), 1);\n",
    ],
  ])("unless it only %s", (_, before, after) => {
    expect(reverts([work("a.js", before, after)]).filter(({ line }) => line < 3)).toEqual([]);
  });

  test("unless it is half of a move, also of short statements", () => {
    const moved = "if (toTheEnd === true) {\n  continue;\n}\nat++;\n";
    const rest = "keep(1);\nkeep(2);\nkeep(3);\nkeep(4);\nkeep(5);\n";
    expect(reverts([work("a.js", moved + rest, `${rest}${moved}break;\n`)])).toEqual([]);
  });

  test("unless the rest of the change needs a name from it", () => {
    const before = "def f(a):\n    keep()\n    return a\n";
    const after = "def f(a):\n    safe = escape(a)\n    keep()\n    return safe\n";
    expect(reverts([work("a.py", before, after)]).map(({ line }) => line)).toEqual([4]);
  });
});

test("a secret is masked before a quote is cut", () => {
  const secret = "s".repeat(90);
  const [probe] = plan([work("a.js", undefined, `login("${secret}");\n`)], {
    mask: (text) => text.replace(secret, "[secret]"),
  });
  expect(probe.description).toBe('`login("[secret]");` removed');
});

test("any text gets probes that lie within it and change it", () => {
  const piece = fc.constantFrom(
    ..."if unless else return ( ) { } [ ] ? : ; , && || < == = => a 1 \" ' ` / # \\".split(" "),
    ...[" ", " ", "\n", "\n  ", "\r\n"],
  );
  const text = fc.array(piece, { maxLength: 40, size: "max" }).map((pieces) => pieces.join(" "));
  const path = fc.constantFrom("a.js", "a.py", "a.rb", "a.go", "a.rs", "a.php", "a.sh");
  fc.assert(
    fc.property(path, text, text, (name, before, after) => {
      for (const probe of plan([work(name, before, after)])) {
        expect(probe.end).toBeLessThanOrEqual(after.length);
        expect(probe.line).toBeLessThanOrEqual(after.split("\n").length);
        expect(spoiltBy(probe, after)).not.toBe(after);
      }
    }),
    { numRuns: 300, seed: 1 },
  );
});

describe("the report", () => {
  const stored = {
    verdict: "proved",
    command: "t",
    baselinePassed: false,
    tampered: [],
    changed: ["a.js"],
  };

  test("of a proof from before there were probes has none", () => {
    expect(upgradedProof(stored)).toMatchObject({ untested: [], probes: noFindings().probes });
    expect(textOfProof(upgradedProof(stored))).not.toContain("robe");
  });

  test("says how many places there are, and keeps their code as code", () => {
    const proof = {
      ...upgradedProof(stored),
      tests: { passed: 2, failed: 0, skipped: 0 },
      fixed: ["adds"],
      untested: [{ path: "a.js", line: 3, probe: "`ping('@all <b>')` removed" }],
      probes: { noticed: 4, missed: 3, unusable: 0, untried: 0 },
    };
    expect(textOfProof(proof)).toStartWith("proved: 1 test fixed, 2 pass; 3 places untested\n");
    expect(textOfProof(proof)).toContain("  a.js:3: `ping('@all <b>')` removed\n  and 2 more\n");
    expect(markdownOf(proof, "main")).toContain(
      "- `a.js:3`: `ping('@all <b>')` removed\n- and 2 more",
    );
    expect(markdownOf(proof, "main")).toContain("Probes: 4 noticed, 3 missed.");
  });
});
