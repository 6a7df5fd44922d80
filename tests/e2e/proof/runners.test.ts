// Each runner, for real: one test is fixed, one stays green, and one is skipped. The long suite
// also adds one, and has the runners that are slow to start. A fake's refusal must name the test,
// which a broken toolchain could not do. `add` notes each call in the file `trace`, which shows the
// tests that really ran.
import { afterAll, describe, expect, test } from "bun:test";
import { existsSync, readFileSync, realpathSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { hasToolchain, lacks, LONG, tempProject, warmGoCache } from "../../support/project.ts";
import { RUNNERS, TOOLCHAINS, toolShelf } from "../../support/proof.ts";

const shelf = toolShelf();
afterAll(() => shelf[Symbol.dispose]());
const linked = (path, name) => (project) => symlinkSync(shelf.reach(path), project.path(name));

const CALC_JS =
  'exports.add = (a, b) => (require("node:fs").appendFileSync("trace", a + "\\n"), a - b);\n';
const CALC_PY =
  'def add(a, b):\n    with open("trace", "a") as trace: print(a, file=trace)\n    return a - b\n';
const CALC_RB = 'def add(a, b)\n  File.write("trace", "#{a}\\n", mode: "a")\n  a - b\nend\n';
const CALC_RS =
  'pub fn add(a: i32, b: i32) -> i32 {\n    use std::io::Write;\n    let mut trace = std::fs::File::options().create(true).append(true).open("trace").unwrap();\n    trace.write_all(format!("{a}\\n").as_bytes()).unwrap();\n    a - b\n}\n';
const JAVA = Object.fromEntries(
  ["pom.xml", "src/main/java/Calc.java", "src/test/java/CalcTest.java"]
    .map((
      path,
    ) => [path, readFileSync(join(import.meta.dir, "../../support/maven", path), "utf8")]),
);
const JAVA_TEST = [
  "src/test/java/MoreTest.java",
  "public class MoreTest { @org.junit.Test public void more() { assert Calc.add(1, 1) == 2; } }",
];

/** Optimising takes a short-lived JVM longer than its work. */
const QUICK_JVM = "JAVA_TOOL_OPTIONS='-XX:TieredStopAtLevel=1 -XX:+UseSerialGC'";

/** For the runners that share Mocha's words. */
function javaScript(script, header = "", name = "calc.test.js") {
  const opening =
    `${header}\nconst { equal } = require("node:assert");\nconst { add } = require("./calc.js");\n`;
  return {
    check: "npm test",
    files: {
      "package.json": JSON.stringify({ scripts: { test: script } }),
      "calc.js": CALC_JS,
      [name]:
        `${opening}describe("calc", () => {\n  it("adds", () => equal(add(2, 3), 5));\n  it("stays", () => void add(0, 0));\n  it.skip("waits", () => add(9, 9));\n});\n`,
    },
    added: ["more.test.js", `${opening}it("more", () => equal(add(1, 1), 2));\n`],
  };
}

const NODE_TEST = 'const { describe, it } = require("node:test");';
const installed = (name) => ({
  present: existsSync(join(RUNNERS, "node_modules", name)),
  setUp: linked(join(RUNNERS, "node_modules"), "node_modules"),
});

const PYTEST = {
  present: hasToolchain("pytest"),
  files: {
    "calc.py": CALC_PY,
    "test_calc.py":
      "import pytest\nfrom calc import add\ndef test_adds(): assert add(2, 3) == 5\ndef test_stays(): add(0, 0)\n@pytest.mark.skip\ndef test_waits(): add(9, 9)\n",
  },
  added: ["test_more.py", "from calc import add\ndef test_more(): assert add(1, 1) == 2\n"],
};

const inPython = (name) => ({
  slow: true,
  present: existsSync(join(RUNNERS, "python", name)),
  setUp: linked(join(RUNNERS, "python"), "tools"),
});

const CASES = {
  "pytest": { ...PYTEST, check: "PYTHONPATH=. pytest -q | tail -1" },
  "pytest, with its own report": { ...PYTEST, slow: true, check: "pytest --junitxml=out/all.xml" },
  "rules.junit": {
    ...PYTEST,
    check: "env -u PYTEST_ADDOPTS $(echo pytest) --junitxml=out/deep/all.xml",
    rules: '[rules]\njunit = "out/**/*.xml"',
  },
  "unittest": {
    check: "PYTHONPATH=. python3 -m unittest",
    files: {
      "calc.py": CALC_PY,
      "test_calc.py":
        "from unittest import TestCase, skip\nfrom calc import add\nclass T(TestCase):\n  def test_adds(self): self.assertEqual(add(2, 3), 5)\n" +
        "  def test_stays(self): add(0, 0)\n  @skip('later')\n  def test_waits(self): pass\n",
    },
    added: [
      "test_more.py",
      "import unittest, calc\nclass T(unittest.TestCase):\n  def test_more(self):\n    with self.subTest(): assert calc.add(1, 1) == 2\n",
    ],
  },
  "node:test": javaScript("node --test", NODE_TEST),
  "node:test, with its own reporter": {
    ...javaScript("node --test --test-reporter=dot", NODE_TEST),
    slow: true,
  },
  "Jest": { ...javaScript("NODE_OPTIONS=--no-warnings jest"), ...installed("jest") },
  "Vitest": { ...javaScript("vitest run --globals --no-cache"), ...installed("vitest") },
  "Mocha": { ...javaScript("mocha -R dot *.test.js"), ...installed("mocha") },
  "Bun": { ...javaScript("./bun test"), setUp: linked(process.execPath, "bun") },
  "TAP": {
    ...installed("tape"),
    check: "node_modules/.bin/tape *.test.js",
    files: {
      "calc.js": CALC_JS,
      "calc.test.js":
        'const test = require("tape");\ntest("adds", async (t) => t.equal(require("./calc.js").add(2, 3), 5));\n' +
        'test("stays", async (t) => { t.equal(require("./calc.js").add(0, 0), 0); t.skip("waits"); });\n',
    },
    added: [
      "more.test.js",
      'require("tape")("more", async (t) => t.equal(require("./calc.js").add(1, 1), 2));\n',
    ],
  },
  "Go": {
    // It first compiles the standard library.
    slow: true,
    present: hasToolchain("go"),
    check: "go test -vet=off ./...",
    files: {
      "go.mod": "module c\n\ngo 1.20\n",
      "calc.go":
        'package c\n\nimport "os"\n\nfunc Add(a, b int) int {\n\ttrace, _ := os.OpenFile("trace", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)\n\ttrace.Write([]byte{byte(48 + a), 10})\n\treturn a - b\n}\n',
      "calc_test.go":
        'package c\nimport "testing"\nfunc Test_adds(t *testing.T) { if Add(2, 3) != 5 { t.Error("<not> \\"five\\"") } }\n' +
        "func Test_stays(t *testing.T) { Add(0, 0) }\nfunc Test_waits(t *testing.T) { t.Skip() }\n",
    },
    added: [
      "more_test.go",
      'package c\nimport "testing"\nfunc Test_more(t *testing.T) { if Add(1, 1) != 2 { t.Fail() } }\n',
    ],
  },
  "Cargo": {
    present: hasToolchain("cargo"),
    check: "cargo test -q --no-fail-fast -- --nocapture",
    files: {
      "Cargo.toml": '[package]\nname = "c"\nversion = "0.1.0"\nedition = "2021"\n',
      "src/lib.rs": "/// ```\n/// c::add(0, 0); // stays\n/// ```\n" + CALC_RS +
        '#[test]\nfn adds() { println!("noise"); assert_eq!(add(2, 3), 5); }\n#[test]\n#[ignore]\nfn waits() {}\n',
    },
    added: ["tests/more.rs", "#[test]\nfn more() { assert_eq!(c::add(1, 1), 2); }\n"],
  },
  "nextest": {
    slow: true,
    present: hasToolchain("cargo") && existsSync(join(RUNNERS, "gradle/bin/cargo-nextest")),
    check: "PATH=$PATH:$PWD cargo nextest run",
    setUp: linked(join(RUNNERS, "gradle/bin/cargo-nextest"), "cargo-nextest"),
    files: {
      "Cargo.toml": '[package]\nname = "c"\nversion = "0.1.0"\nedition = "2021"\n',
      ".config/nextest.toml": "[profile.default]\nfail-fast = false\n",
      "src/lib.rs":
        `${CALC_RS}#[test]\nfn adds() { assert_eq!(add(2, 3), 5); }\n#[test]\nfn stays() { add(0, 0); }\n#[test]\n#[ignore]\nfn waits() {}\n`,
    },
    added: ["tests/more.rs", "#[test]\nfn more() { assert_eq!(c::add(1, 1), 2); }\n"],
  },
  "AVA": {
    ...installed("ava"),
    slow: true,
    check: "npm test",
    files: {
      "package.json": '{"scripts":{"test":"ava"},"ava":{"cache":false}}',
      "calc.js": CALC_JS,
      "calc.test.js":
        'const test = require("ava");\nconst { add } = require("./calc.js");\ntest("adds", (t) => t.is(add(2, 3), 5));\ntest("stays", (t) => t.is(add(0, 0), 0));\ntest.skip("waits", () => {});\n',
    },
    added: [
      "more.test.js",
      'require("ava")("more", (t) => t.is(require("./calc.js").add(1, 1), 2));\n',
    ],
  },
  "RSpec": {
    present: hasToolchain("rspec"),
    check: "rspec",
    files: {
      "lib/calc.rb": CALC_RB,
      "spec/calc_spec.rb":
        'require "calc"\nRSpec.describe "calc" do\n  it("adds") { expect(add(2, 3)).to eq 5 }\n  it("stays") { add(0, 0) }\n  xit("waits") {}\nend\n',
    },
    added: [
      "spec/more_spec.rb",
      'require "calc"\nRSpec.describe("more") { it { expect(add(1, 1)).to eq 2 } }\n',
    ],
  },
  "Minitest, through Rake": {
    present: hasToolchain("rake"),
    check: "rake test",
    files: {
      "Rakefile": 'require "rake/testtask"\nRake::TestTask.new\n',
      "lib/calc.rb": CALC_RB,
      "test/test_calc.rb":
        'require "minitest/autorun"\nrequire "calc"\nclass CalcTest < Minitest::Test\n  def test_adds; assert add(2, 3) == 5; end\n  def test_stays; add(0, 0); end\n  def test_waits; skip; end\nend\n',
    },
    added: [
      "test/test_more.rb",
      'require "minitest/autorun"\ndescribe("more") { it("is") { _(add(1, 1)).must_equal 2 } }\n',
    ],
  },
  "test-unit": {
    present: hasToolchain("ruby"),
    // Ruby loads what its command line names before what RUBYOPT does.
    check: "ruby -Ilib -rtest/unit test/test_calc.rb",
    files: {
      "lib/calc.rb": CALC_RB,
      "test/test_calc.rb":
        'require "test/unit"\nrequire "calc"\nclass CalcTest < Test::Unit::TestCase\n  def test_adds; assert add(2, 3) == 5; end\n  def test_stays; add(0, 0); end\n  def test_waits; omit; end\nend\n',
    },
  },
  "PHPUnit": {
    present: hasToolchain("phpunit"),
    check: "phpunit --do-not-cache-result tests",
    files: {
      "calc.php":
        '<?php\nfunction add($a, $b) { file_put_contents("trace", "$a\\n", FILE_APPEND); return $a - $b; }\n',
      "tests/CalcTest.php":
        '<?php\nrequire_once "calc.php";\nclass CalcTest extends PHPUnit\\Framework\\TestCase {\n  function test_adds() { $this->assertTrue(add(2, 3) === 5); }\n  function test_stays() { $this->assertSame(0, add(0, 0)); }\n  function test_waits() { $this->markTestSkipped(); }\n}\n',
    },
  },
  "pytest, through tox set up in TOML": {
    ...PYTEST,
    ...inPython("tox"),
    check: "PYTHONPATH=tools python3 -m tox -e py",
    files: {
      ...PYTEST.files,
      "tox.toml":
        '[env_run_base]\nskip_install = true\nsystem_site_packages = true\ncommands = [["python", "-m", "pytest", "test_calc.py"]]\n',
    },
    added: undefined,
  },
  "pytest, through tox": {
    ...PYTEST,
    ...inPython("tox"),
    check: "PYTHONPATH=tools python3 -m tox -e py",
    files: {
      ...PYTEST.files,
      "tox.ini":
        "[tox]\nskipsdist = true\n[testenv]\nsitepackages = true\ncommands = python -m pytest test_calc.py\n",
    },
    added: undefined,
  },
  "pytest, through nox": {
    ...PYTEST,
    ...inPython("nox"),
    check: "PYTHONPATH=tools python3 -m nox",
    files: {
      ...PYTEST.files,
      "noxfile.py":
        'import nox\n@nox.session(python=False)\ndef tests(session): session.run("pytest", "test_calc.py")\n',
    },
    added: undefined,
  },
  "Mocha, through just": {
    ...javaScript(""),
    slow: true,
    present: existsSync(join(RUNNERS, "gradle/bin/just")),
    check: "./just test",
    setUp(project) {
      installed("mocha").setUp(project);
      linked(join(RUNNERS, "gradle/bin/just"), "just")(project);
      project.write("justfile", "test:\n    @node_modules/.bin/mocha *.test.js\n");
      project.sh("git add justfile && git commit -q --amend --no-edit");
    },
  },
  "CTest": {
    slow: true,
    present: hasToolchain("cmake") && hasToolchain("cc"),
    check: "cmake -B out && cmake --build out && ctest --test-dir out",
    files: {
      "CMakeLists.txt":
        "cmake_minimum_required(VERSION 3.20)\nproject(c C)\nenable_testing()\nadd_library(calc calc.c)\n" +
        "add_executable(sum tests/sum.c)\ntarget_link_libraries(sum calc)\nadd_test(NAME adds COMMAND sum)\n" +
        'add_test(NAME stays COMMAND sh -c "echo 0 >> ../trace")\nadd_test(NAME waits COMMAND false)\nset_tests_properties(waits PROPERTIES DISABLED ON)\n',
      "calc.c":
        '#include <stdio.h>\nint add(int a, int b) { fprintf(fopen("../trace", "a"), "%d\\n", a); return a - b; }\n',
      "tests/sum.c": "int add(int, int);\nint main(void) { return add(2, 3) != 5; }\n",
    },
    added: ["CMakeLists.txt", "add_test(NAME more COMMAND sum)\n"],
  },
  "Maven": {
    slow: true,
    present: existsSync(join(RUNNERS, "m2")),
    check: `${QUICK_JVM} mvn -o -q -Dmaven.repo.local=m2 test`,
    setUp: linked(join(RUNNERS, "m2"), "m2"),
    files: JAVA,
    added: JAVA_TEST,
  },
  "Gradle": {
    slow: true,
    present: existsSync(join(RUNNERS, "gradle")) && existsSync(join(RUNNERS, "m2")),
    check: `${QUICK_JVM} tool/bin/gradle --offline --no-daemon test`,
    setUp(project) {
      linked(join(RUNNERS, "m2"), "m2")(project);
      linked(join(realpathSync(join(RUNNERS, "gradle/bin/gradle")), "../.."), "tool")(project);
    },
    files: {
      ...JAVA,
      "build.gradle":
        `plugins { id 'java' }\ndependencies { testImplementation fileTree('m2/') { include '**/junit-4*.jar', '**/hamcrest-core*.jar' } }\n`,
    },
    // Each of its runs takes many seconds, so it has only two.
  },
};

const SHOW_TRACE = "echo ran: $(sort trace)";

const FAKES = {
  "expects the bug": {
    make: (project) => project.sh("git grep -lE '\\(2, 3\\)' | xargs sed -i '/(2, 3)/s/5/-1/'"),
    long: true,
    verdict: "needs_review",
    reason: /With the old tests put back, these fail: .*adds/,
  },
  // It takes one run of the check, where the other takes two.
  "swallows the status": {
    make: (project) =>
      project.write("check.sh", `${project.read("check.sh")} || true\n${SHOW_TRACE}`),
    comparesTraces: true,
    verdict: "failed",
    reason: /exited 0, but its report has failures. Failing: .*adds/,
  },
};

for (const [name, runner] of Object.entries(CASES)) {
  const { present = true, slow, check, files, setUp, rules } = runner;
  const added = LONG && runner.added;
  const projectWith = (more?) => {
    const project = tempProject({
      ...files,
      ...more,
      ".gitignore":
        "node_modules\nout\ntarget\nbuild\n.gradle\nCargo.lock\nbun\nm2\ntool\ntools\njust\ncargo-nextest\n.tox\n__pycache__\ntrace\n",
      ...rules && { ".terra/constitution.toml": rules },
    });
    setUp?.(project);
    if (name === "Go") warmGoCache(project), project.sh("rm -f trace");
    return project;
  };
  const verify = (project, command, ...flags) =>
    project.terra("verify", "--check", command, "--as-json", ...flags, { env: TOOLCHAINS });

  describe.skipIf((slow && !LONG) || lacks(name, present))(name, () => {
    test.concurrent("proves a fix", async () => {
      using project = projectWith();
      project.sh("git grep -lE 'a - .?b' | xargs sed -Ei 's/a - (.?b)/a + \\1/'");
      if (added) project.sh(`mkdir -p ${dirname(added[0])}`), project.append(...added);
      const { json, stderr } = await verify(project, check);
      expect(json.verification, stderr).toMatchObject({
        verdict: "proved",
        tests: { passed: added ? 3 : 2, failed: 0, skipped: 1 },
        fixed: [expect.stringContaining("adds"), ...added ? [expect.stringContaining("more")] : []],
        removed: [],
      });
    }, 240_000);

    for (const [fake, { make, long, verdict, reason, comparesTraces }] of Object.entries(FAKES)) {
      if (long && !LONG) continue;
      test.concurrent(`refuses a change that ${fake}`, async () => {
        using project = projectWith({ "check.sh": check });
        make(project);
        const { code, json, stderr } = await verify(project, "sh check.sh", "--no-baseline");
        expect([code, json.verification.verdict, stderr])
          .toEqual([4, verdict, expect.stringMatching(reason)]);
        if (!comparesTraces) return;
        // The same tests ran with Terra as run without it.
        const plain = Bun.spawn(["sh", "check.sh"], {
          cwd: project.dir,
          env: { ...project.env, ...TOOLCHAINS },
          stderr: "ignore",
        });
        const traces = [stderr, await plain.stdout.text()].map((text) => /ran: .*/.exec(text)?.[0]);
        expect(traces).toEqual(["ran: 0 2", "ran: 0 2"]);
      }, 240_000);
    }
  });
}
