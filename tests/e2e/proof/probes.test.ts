// Probes through the binary. Most projects here print TAP from one Node process, which is quick.
import { afterAll, describe, expect, test } from "bun:test";
import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import {
  CALC,
  FIX,
  hasToolchain,
  lacks,
  LONG,
  read,
  say,
  tempProject,
  until,
  warmGoCache,
  write,
} from "../../support/project.ts";
import { put, RUNNERS, runsOf, TOOLCHAINS, toolShelf } from "../../support/proof.ts";

const CHECK = ["--check", "node test.js"];
const RUNNER = `const { size } = require("./size.js");
const results = [];
const holds = (name, works) => {
  let ok = false;
  try { ok = works(); } catch {}
  results.push(ok);
  console.log((ok ? "ok" : "not ok") + " - " + name);
};
process.on("exit", () => {
  console.log("1.." + results.length);
  process.exitCode = results.includes(false) ? 1 : 0;
});
`;
const sizeWith = (body) => `exports.size = function (list) {\n${body}  return list.length;\n};\n`;
const NO_LIST = "  if (!list) return 0;\n";
const TEXT = "  if (list.trim) {\n    note(list);\n    return list.trim().length;\n  }\n";
const RED = {
  "size.js": `${sizeWith("")}function note() {}\n`,
  "test.js": `${RUNNER}holds("none", () => size() === 0);\nholds("list", () => size([7]) === 1);\n`,
};
const changed = (body) => `${sizeWith(body)}function note() {}\n`;
const GAP = { path: "size.js", line: 3, probe: "`list.trim` made always false" };

function projectWith(body, files = {}) {
  const project = tempProject({ ...RED, ...files });
  project.write("size.js", changed(body));
  return project;
}
async function verified(project, ...flags) {
  const { json } = await project.terra("verify", "--base", "HEAD", "--as-json", ...flags);
  return json.verification;
}
const rules = (text) => ({ ".terra/constitution.toml": `[rules]\n${text}\n` });

describe("verify", () => {
  test("names the branch that no test holds, once, and changes no file", async () => {
    using project = projectWith(NO_LIST + TEXT, rules("probe = true"));
    const { stdout, stderr, code } = await project.terra("verify", "--base", "HEAD", ...CHECK);
    expect(stdout).toStartWith("proved: 1 test fixed, 2 pass; 1 place untested\n");
    expect(stdout).toContain(`  size.js:3: ${GAP.probe}\n`);
    expect(stderr.match(/ check /g)).toHaveLength(2);
    expect(code).toBe(0);
    expect(project.read("size.js")).toBe(changed(NO_LIST + TEXT));
    expect((await verified(project, ...CHECK, "--no-probe")).untested).toEqual([]);
  });

  test("says so where there is nothing to probe, or only an exit status", async () => {
    using project = projectWith(NO_LIST);
    const blind = await verified(project, "--check", "grep -q '!list' size.js", "--probe");
    expect(blind.unseen).toEqual(["No probe was tried, since that takes each test's result."]);
    project.sh("git commit -qam fix; echo '// A note.' >> size.js");
    const idle = await verified(project, ...CHECK, "--probe", "--no-baseline");
    expect(idle.unseen).toEqual(["The change has nothing to probe."]);
    for (const { probes } of [blind, idle]) expect(Object.values(probes)).toEqual([0, 0, 0, 0]);
  });

  test("a linter before the tests does not notice a probe, but a failed build makes it unusable", async () => {
    const objects = '! grep -q "false &&" size.js\n';
    using project = projectWith(TEXT.replace("    note(list);\n", ""), {
      "test.js": `${RUNNER}holds("list", () => size([7]) === 1);\n`,
      "lint": objects,
      "build": objects,
    });
    const after = (step) =>
      verified(project, "--check", `sh ${step} && node test.js`, "--probe", "--no-baseline");
    expect((await after("lint")).untested).toEqual([{ ...GAP, line: 2 }]);
    expect(await after("build")).toMatchObject({
      untested: [],
      probes: { noticed: 0, unusable: 1 },
    });
  });

  test("a spent budget holds nothing", async () => {
    using project = projectWith(NO_LIST, rules("probe_seconds = 0.001"));
    const { verdict, probes, unseen } = await verified(project, ...CHECK, "--probe");
    expect(verdict).toBe("proved");
    expect(probes).toEqual({ noticed: 0, missed: 0, unusable: 0, untried: 1 });
    expect(unseen.join()).toContain("1 of 1 probe went untried, since their 0.001 s were spent");
  });

  // The sandbox's own /tmp lasts from one run to the next.
  test.each([
    ["once", "runs !== 2"],
    ["from then on", "runs < 2"],
  ])("a test that fails by chance %s holds nothing", async (_, passes) => {
    const counting =
      'const fs = require("fs");\nfs.appendFileSync("/tmp/runs", "x");\nconst runs = fs.statSync("/tmp/runs").size;\n';
    const tests = { "test.js": `${RUNNER}${counting}holds("moody", () => ${passes});\n` };
    using project = projectWith("  note(list);\n", tests);
    const { probes, unseen } = await verified(project, ...CHECK, "--probe", "--no-baseline");
    expect(probes.noticed).toBe(0);
    expect(unseen.join()).toContain("1 test is flaky, and so held nothing: moody.");
  });

  test("new tests that notice nothing do not prove", async () => {
    using project = tempProject(CALC);
    project.sh("sed -i 's/a - b/a + b/' calc.js; git commit -qam fix");
    project.write("sign.js", "exports.sign = function (n) {\n  return Math.sign(n);\n};\n");
    project.write(
      "sign.test.js",
      'const { sign } = require("./sign.js");\nrequire("node:test")("runs", () => void sign(1));\n',
    );
    const proof = await verified(project, "--check", "node --test", "--probe");
    expect(proof).toMatchObject({
      verdict: "unbroken",
      passed: true,
      probes: { noticed: 0, missed: 1 },
    });
    expect(proof.reasons).toEqual(["Only new tests speak for it, and they noticed no probe."]);
  });

  const LOOP = "  while (!list) {\n    list = [];\n    if (list.late) note();\n  }\n";

  test.skipIf(!LONG)("a probe that loops for ever is stopped, and was noticed", async () => {
    using project = projectWith(LOOP.replace(/.*late.*\n/, ""));
    const began = Date.now();
    expect((await verified(project, ...CHECK, "--probe")).probes).toEqual({
      noticed: 2,
      missed: 0,
      unusable: 0,
      untried: 0,
    });
    expect(Date.now() - began).toBeGreaterThan(5000);
    expect(Date.now() - began).toBeLessThan(40_000);
  }, 60_000);

  test.skipIf(!LONG)("a kill during a probe leaves the files as they were", async () => {
    const signal =
      'if (/false &&/.test(size)) { require("fs").writeFileSync("/tmp/probing", ""); for (;;); }\n';
    using project = projectWith(LOOP, { "test.js": RED["test.js"] + signal });
    const child = project.spawn(["verify", "--base", "HEAD", ...CHECK, "--probe"]);
    await until(() => project.sh("ls $TMPDIR/terra-*/tmp/probing 2>/dev/null || true"));
    child.kill("SIGKILL");
    await child.exited;
    expect(project.read("size.js")).toBe(changed(LOOP));
    expect(project.sh("git status --porcelain")).toBe(" M size.js");
  }, 60_000);
});

describe("in a goal", () => {
  const WORK = [
    read("size.js"),
    write("size.js", changed(NO_LIST + TEXT)),
  ];

  test("what was missed goes back once, and the receipt has what is left", async () => {
    using project = tempProject(RED);
    const test = put("test.js", 'holds("text", () => size(" a ") === 1);');
    const run = await project.run([...WORK, say("First."), test], ...CHECK, "--probe");
    expect(run).toMatchObject({ status: "done", answer: "Done.", steps: 5 });
    expect(run.receipt.untested).toEqual([{
      path: "size.js",
      line: 4,
      probe: "`note(list);` removed",
    }]);
    expect(run.receipt.proof).toContain("1 place untested");
    expect(runsOf(run)).not.toContain("probe");
  });

  test("a second look that is cut short leaves the pass", async () => {
    using project = tempProject(RED);
    const run = await project.run(WORK, ...CHECK, "--probe", "--max-steps", "3");
    expect(run).toMatchObject({
      code: 0,
      answer: "Done.",
      verification: { verdict: "proved", untested: [GAP] },
    });
  });

  test("a small fix with a real test costs no step", async () => {
    using project = tempProject(CALC);
    const run = await project.run([FIX], "--probe");
    expect(run).toMatchObject({
      code: 0,
      steps: 2,
      verification: { untested: [], probes: { noticed: 1 } },
    });
  });
});

// In each, `sign` gains a branch for numbers below zero, which a test holds, and one for zero, which
// none does. Another test is slow, so that the runner is narrowed.
const BRACED = "  if (n == -5) {\n    return -1;\n  }\n  if (n == 0) {\n    return 0;\n  }\n";
const BARE = BRACED.replace(/\((.*)\)/g, "$1");
const javaScript = (header, file = "sign.test.js") => ({
  source: ["sign.js", "exports.sign = function (n) {\n@  return 1;\n};\n", BRACED],
  files: {
    [file]:
      `${header}\nconst { sign } = require("./sign.js");\nit("is below (zero)", () => require("assert").equal(sign(-5), -1));\nit("slow", () => new Promise((done) => setTimeout(done, 1500)));\n`,
  },
});
const shelf = toolShelf();
afterAll(() => shelf[Symbol.dispose]());
/** What `scripts/install_runners.sh` installs. */
const installed = (name) => ({
  present: existsSync(join(RUNNERS, name)),
  setUp: (project) => symlinkSync(shelf.reach(join(RUNNERS, name)), project.path(name)),
});

const CASES = {
  "pytest": {
    check: "pytest",
    source: [
      "sign.py",
      "def sign(n):\n@    return 1\n",
      "    if n == -5:\n        return -1\n\n    if n == 0:\n        return 0\n",
    ],
    files: {
      "test_sign.py":
        "import time\nfrom sign import sign\ndef test_below(): assert sign(-5) == -1\ndef test_slow(): time.sleep(1.5)\n",
    },
  },
  "node:test": { check: "node --test", ...javaScript('const { it } = require("node:test");') },
  "Mocha": {
    ...installed("node_modules"),
    check: "node_modules/.bin/mocha sign.test.js",
    ...javaScript(""),
  },
  "Jest": {
    ...installed("node_modules"),
    check: "node_modules/.bin/jest --config {}",
    ...javaScript(""),
  },
  "Vitest, in TypeScript": {
    ...installed("node_modules"),
    check: "node_modules/.bin/vitest run --globals",
    source: ["sign.ts", "export function sign(n: number): number {\n@  return 1;\n}\n", BRACED],
    files: {
      "sign.test.ts":
        'import { sign } from "./sign";\nit("below", () => expect(sign(-5)).toBe(-1));\nit("slow", () => new Promise((done) => setTimeout(done, 1500)));\n',
    },
  },
  "Go": {
    check: "go test ./...",
    setUp: warmGoCache,
    source: ["sign.go", "package sign\nfunc Sign(n int) int {\n@  return 1\n}\n", BARE],
    files: {
      "go.mod": "module sign\ngo 1.20\n",
      "sign_test.go":
        'package sign\nimport ("testing"; "time")\nfunc TestBelow(t *testing.T) { if Sign(-5) != -1 { t.Fail() } }\nfunc TestSlow(t *testing.T) { time.Sleep(1500 * time.Millisecond) }\n',
    },
  },
  "Cargo": {
    check: "cargo test",
    source: [
      "src/lib.rs",
      "#[test] fn below() { assert_eq!(sign(-5), -1); }\npub fn sign(n: i32) -> i32 {\n@  1\n}\n",
      BARE,
    ],
    files: {
      "Cargo.toml": '[package]\nname = "sign"\nversion = "0.1.0"\nedition = "2021"\n',
      "tests/slow.rs":
        "#[test] fn slow() { std::thread::sleep(std::time::Duration::from_millis(1500)); }\n",
    },
  },
  "Maven": {
    ...installed("m2"),
    check: "JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1 mvn -o -q -Dmaven.repo.local=m2 test",
    source: [
      "src/main/java/Sign.java",
      "class Sign {\n static int sign(int n) {\n@  return 1;\n }\n}\n",
      BRACED,
    ],
    files: {
      "pom.xml": readFileSync(join(import.meta.dir, "../../support/maven/pom.xml"), "utf8"),
      "src/test/java/SignTest.java":
        "public class SignTest { @org.junit.Test public void below() { assert Sign.sign(-5) == -1; } }",
    },
  },
  "CTest": {
    check: "cmake -B build >/dev/null && cmake --build build && ctest --test-dir build",
    source: ["sign.c", "int sign(int n) {\n@  return 1;\n}\n", BRACED],
    files: {
      "CMakeLists.txt":
        "cmake_minimum_required(VERSION 3.10)\nproject(sign C)\nenable_testing()\nadd_executable(below test_sign.c sign.c)\nadd_test(below below)\nadd_test(slow sleep 1.5)\n",
      "test_sign.c": "int sign(int);\nint main(void) { return sign(-5) != -1; }\n",
    },
  },
};

describe.skipIf(!LONG)("with the real runner", () => {
  for (
    const [name, { check, source: [path, frame, added], files, setUp, present }] of Object.entries(
      CASES,
    )
  ) {
    test.skipIf(LONG && lacks(name, present ?? hasToolchain(check.split(" ")[0])))(
      name,
      async () => {
        using project = tempProject({
          ...files,
          ...rules("probe_seconds = 600"),
          ".gitignore": "node_modules\nm2\ntarget\nbuild\nCargo.lock\n",
          [path]: frame.replace("@", ""),
        });
        setUp?.(project);
        project.write(path, frame.replace("@", added));
        const line = project.read(path).split("\n").findIndex((text) => text.includes("n == 0")) +
          1;
        expect(await verified(project, "--check", check, "--probe", { env: TOOLCHAINS }))
          .toMatchObject({
            verdict: "proved",
            untested: [{ path, line, probe: "`n == 0` made always false" }],
            probes: { noticed: 2, missed: 1, unusable: 0, untried: 0 },
          });
      },
      900_000,
    );
  }
});
