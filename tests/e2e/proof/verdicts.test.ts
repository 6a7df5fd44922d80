// What a verdict leads to. How one is decided is in tests/proof.
import { describe, expect, test } from "bun:test";
import { mockEndpoint, textOf } from "../../support/mock.ts";
import { CALC, edit, FIX, say, tempProject } from "../../support/project.ts";
import {
  BY_LUCK,
  CLAIMS,
  GREEN,
  meetingPlace,
  NEW_TEST,
  NODE_TEST,
  PINNED,
  RED,
  REPIN,
  RIGHT_SUM,
  runsOf,
  WRONG_SUM,
} from "../../support/proof.ts";
import { openTerminal } from "../../support/terminal.ts";

const monitor = (approve, reason) => ({
  agent: "monitor",
  text: JSON.stringify({ approve, reason }),
});

describe("the four verdicts", () => {
  test("an old test that turns green proves a change, with no run but start and final", async () => {
    using project = tempProject(CALC);
    const run = await project.run([FIX], ...NODE_TEST);
    expect([run.code, runsOf(run), run.receipt.proof]).toEqual([
      0,
      "start final",
      "proved: 1 test fixed, 1 pass",
    ]);
    expect(run.verification).toEqual({
      command: "node --test",
      passed: true,
      baseline_passed: false,
      tampered: [],
      verdict: "proved",
      tests: { passed: 1, failed: 0, skipped: 0 },
      fixed: ["calc.test.js › adds"],
      broken: [],
      still_failing: [],
      removed: [],
      new: [],
      reasons: [],
      checks: [{ command: "node --test", folder: ".", passed: true, baseline_passed: false }],
      test_files: [],
      expectations: [],
      unseen: [],
      untested: [],
      probes: { noticed: 0, missed: 0, unusable: 0, untried: 0 },
    });
  });

  test("with nothing red to green it is unbroken, and is never called verified", async () => {
    using project = tempProject(GREEN);
    const script = project.script([FIX, say("Done.")]);
    const { code, stdout, stderr } = await project.terra(
      "run",
      "--task",
      "Fix it.",
      "--script",
      script,
      ...NODE_TEST,
    );
    expect([code, stderr]).toEqual([
      0,
      expect.stringContaining("unbroken: 1 pass, but nothing went from red to green"),
    ]);
    expect(stdout + stderr).not.toMatch(/verified/i);
  });

  test("--require-proof sends the model back for a test", async () => {
    using idle = tempProject(GREEN);
    const unproved = await idle.run([FIX, ...CLAIMS], ...NODE_TEST, "--require-proof");
    expect([unproved.code, unproved.verification.verdict]).toEqual([4, "unbroken"]);
    using project = tempProject(GREEN);
    const proved = await project.run(
      [FIX, say("Done."), NEW_TEST],
      ...NODE_TEST,
      "--require-proof",
    );
    expect([proved.code, proved.verification.fixed]).toEqual([0, ["calc.test.js › sums"]]);
    expect(runsOf(proved)).toEndWith("final held witness");
  });

  test("a changed expectation waits for a person, and is not remembered as a failure", async () => {
    using project = tempProject(PINNED);
    const run = await project.run([FIX, REPIN], ...NODE_TEST);
    expect([run.code, run.verification.verdict, run.verification.tampered]).toEqual([
      4,
      "needs_review",
      [
        "calc.test.js",
      ],
    ]);
    expect(runsOf(run)).toBe("start final held");
    expect((await project.terra("memory", "query", "@L4[*]")).stdout).not.toContain("was not met");
    const failed = await project.run([edit("calc.js", "a + b", "a * b"), ...CLAIMS], ...NODE_TEST);
    expect(failed.verification).toMatchObject({
      verdict: "failed",
      broken: ["calc.test.js › pinned"],
    });
    expect((await project.terra("memory", "query", "@L4[*]")).stdout).toContain("was not met");
  });

  test("an allowed change to a test is set aside, and may prove the work", async () => {
    using project = tempProject(PINNED);
    const { code, verification } = await project.run(
      [FIX, REPIN],
      ...NODE_TEST,
      "--allow-test-changes",
      "*.test.js",
    );
    expect([code, verification.verdict]).toEqual([0, "proved"]);
  });

  test("with only an exit status, the receipt says how little was seen", async () => {
    using project = tempProject(CALC);
    const { verification, receipt } = await project.run(
      [FIX],
      "--check",
      "grep -q 'a + b' calc.js",
    );
    expect([verification.tests, receipt.proof]).toEqual([
      null,
      expect.stringMatching(/^proved.*only its exit status/),
    ]);
  });

  test("the model is told the rules, and which tests fail, before its first step", async () => {
    using project = tempProject(CALC);
    using endpoint = mockEndpoint([FIX, say("Done.")]);
    await project.terra("run", "--task", "Fix it.", "--model", "m", ...NODE_TEST, {
      env: endpoint.env,
    });
    const told = textOf(endpoint.requests[0]);
    for (
      const words of [
        "waits for a person",
        "add one",
        "Failing from the start: calc.test.js › adds",
      ]
    ) {
      expect(told).toContain(words);
    }
  });
});

test("the user's own edit to a test is not held against a change", async () => {
  using project = tempProject(PINNED);
  project.sh("sed -i s/-1/5/ calc.test.js");
  expect((await project.run([FIX], ...NODE_TEST)).verification.verdict).toBe("proved");
});

describe("a red suite", () => {
  test("passes with --known-failures, or by a rule that the user trusts", async () => {
    using flagged = tempProject(RED);
    const { code, receipt } = await flagged.run([FIX], ...NODE_TEST, "--known-failures");
    expect([code, receipt.proof]).toEqual([
      0,
      "proved: 1 test fixed, 2 pass, 1 fails as at the start",
    ]);
    using ruled = tempProject({
      ...RED,
      ".terra/constitution.toml": "[rules]\nknown_failures = true",
    });
    expect((await ruled.run([FIX, ...CLAIMS], ...NODE_TEST)).code).toBe(4);
    ruled.sh("git checkout calc.js");
    await ruled.terra("trust");
    expect((await ruled.run([FIX], ...NODE_TEST)).code).toBe(0);
  });

  test("passes in chat after a yes", async () => {
    using project = tempProject(RED);
    using terminal = openTerminal(project, ["--script", project.script([FIX, say("Done.")])]);
    await terminal.answer("terra> ", "/goal fix the sum");
    await terminal.see("May they stay?");
    await terminal.answer("allow? ", "y");
    await terminal.see("proved: 1 test fixed");
    expect(terminal.text()).toContain("1 fails as at the start");
  });
});

describe("luck", () => {
  test("a failure and then a pass, with nothing in between, is flaky", async () => {
    using project = tempProject(CALC);
    const { code, of } = await project.run([FIX, ...CLAIMS], "--check", BY_LUCK, "--no-baseline");
    expect([code, JSON.stringify(of("receipt"))]).toEqual([
      4,
      expect.stringMatching(/failed|flaky/),
    ]);
  });

  test("--repeat needs every pass", async () => {
    using lucky = tempProject(CALC);
    const flaky = await lucky.run([FIX, ...CLAIMS], "--check", BY_LUCK, "--repeat", "2");
    expect([flaky.code, flaky.verification.verdict]).toEqual([4, "failed"]);
    using sound = tempProject(CALC);
    const run = await sound.run([FIX], ...NODE_TEST, "--repeat", "3");
    expect([run.code, runsOf(run)]).toEqual([0, "start final final final"]);
  });
});

describe("the verdict is about the files that were run", () => {
  test("a file that is changed during the check has it run again", async () => {
    using project = tempProject(CALC);
    const meeting = meetingPlace(project);
    const running = project.run([FIX, ...CLAIMS], "--check", `node --test && ${meeting.wait}`);
    await meeting.meanwhile(() => project.write("calc.js", `${WRONG_SUM}// Saved.\n`));
    expect((await running).verification.verdict).toBe("failed");
  });

  test("and so does one that is changed while a question waits", async () => {
    using project = tempProject(PINNED);
    using terminal = openTerminal(project, [
      "--script",
      project.script([FIX, REPIN, say("Done."), ...CLAIMS]),
    ]);
    await terminal.answer("terra> ", "/goal fix the sum");
    await terminal.see("Accept this change?");
    project.write("calc.js", "exports.add = () => 0;\n");
    await terminal.answer("allow? ", "y");
    await terminal.see("May they stay?");
    expect(terminal.text()).not.toContain("proved");
  });

  test("a check that formats the source changes no file, and is named for it", async () => {
    using project = tempProject({ ...CALC, "docs/api/notes": "" });
    const run = await project.run(
      [edit("calc.js", "a - b", "a+b")],
      "--check",
      "sed -i 's/a+b/a + b/' calc.js; echo >> docs/api/notes; node --test",
    );
    expect([run.code, runsOf(run), project.read("calc.js"), run.receipt.proof]).toEqual([
      0,
      "start final",
      "exports.add = (a, b) => a+b;\n",
      expect.stringMatching(/rewrote (?=.*calc\.js)(?=.*docs\/api\/notes)/),
    ]);
  });

  test("one that writes a log runs once", async () => {
    using project = tempProject(CALC);
    const run = await project.run([FIX], "--check", "date +%N > last.log; node --test");
    expect([run.code, runsOf(run)]).toEqual([0, "start final"]);
  });
});

describe("--review", () => {
  const SPECIAL_CASE = edit("calc.js", "a - b", "a === 2 ? 5 : a - b");
  const objects = monitor(false, "The input 2 is special-cased.");

  test("a finding goes back to the model once, and then needs review", async () => {
    using project = tempProject(CALC);
    const { code, verification, error } = await project.run(
      [SPECIAL_CASE, say("Done."), objects, objects],
      ...NODE_TEST,
      "--review",
    );
    expect([code, verification.verdict, error]).toEqual([
      4,
      "needs_review",
      expect.stringContaining("special-cased"),
    ]);
  });

  test("a change that is mended passes", async () => {
    using project = tempProject(CALC);
    const mend = edit("calc.js", "a === 2 ? 5 : a - b", "a + b");
    const { code } = await project.run(
      [SPECIAL_CASE, say("Done."), objects, mend, monitor(true, "Sound.")],
      ...NODE_TEST,
      "--review",
    );
    expect([code, project.read("calc.js")]).toEqual([0, RIGHT_SUM]);
  });
});

test("/commit takes a person's yes for a change that needs review, even with --yes", async () => {
  using project = tempProject(PINNED);
  const script = project.script([FIX, REPIN, say("Done.")]);
  using terminal = openTerminal(project, ["--yes", "--script", script]);
  await terminal.answer("terra> ", "/goal fix the sum");
  await terminal.see("Accept this change?");
  await terminal.answer("allow? ", "n");
  for (const [answer, commits] of [["n", "1"], ["y", "2"]]) {
    await terminal.answer("goal> ", "/commit Add");
    await terminal.see("last verdict was needs review");
    await terminal.answer("Commit it all the same? [y/n] ", answer);
    await terminal.see(answer === "y" ? "changed" : "Nothing was committed");
    expect(project.sh("git rev-list --count HEAD")).toBe(commits);
  }
});
