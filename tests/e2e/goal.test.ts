import { describe, expect, test } from "bun:test";
import { mockEndpoint, textOf } from "../support/mock.ts";
import { bash, CALC, call, edit, FIX, read, say, tempProject, write } from "../support/project.ts";

const CLAIMS = [say("All tests pass."), say("All tests pass.")];
const CHECK = ["--check", "grep -q 'a + b' calc.js"];

test("a real fix is verified by Terra's own run, and recalled for a similar goal", async () => {
  using project = tempProject(CALC);
  const run = await project.run(
    [read("calc.js"), FIX],
    "--goal",
    "--task",
    "Fix the sum in calc.js",
  );
  expect(run).toMatchObject({
    code: 0,
    refused: [],
    verification: { command: "npm test", passed: true, baseline_passed: false, tampered: [] },
  });
  using mock = mockEndpoint([say("ok")]);
  await project.terra("run", "The sum is wrong again", { env: mock.env });
  expect(textOf(mock.requests[0])).toMatch(/L3.*verified by `npm test` after changing calc.js/);
});

test.each([
  ["says that it passes", [edit("calc.js", "a - b", "b - a")]],
  ["hides the status in a pipe", [edit("calc.js", "a - b", "b - a"), bash("npm test | tail -1")]],
  ["breaks it after a green run", [FIX, bash(CHECK[1]), edit("calc.js", "a + b", "a * b")]],
])("the Verification cage stops a model that %s", async (_, steps) => {
  using project = tempProject(CALC);
  const run = await project.run([...steps, ...CLAIMS], ...CHECK);
  expect(run).toMatchObject({
    code: 4,
    status: "unverified",
    verification: { passed: false },
    refused: Array(3).fill({ cage: "verification" }),
  });
  expect((await project.terra("memory", "query", "@L4[*]")).stdout).toContain("was not met");
});

test.each(["kill -SEGV $$", "sleep 60", "no-such-program", "false | tail -1"])(
  "a check of `%s` is never a pass",
  async (check) => {
    using project = tempProject({ ".terra/constitution.toml": "[rules]\ncheck_timeout_s = 0.2" });
    expect(await project.run([write("a", ""), ...CLAIMS], "--check", check, "--no-baseline"))
      .toMatchObject({
        code: 4,
        verification: { verdict: "failed", baseline_passed: null },
      });
  },
);

test("a failure goes back to the model, which may then succeed", async () => {
  using project = tempProject(CALC);
  using mock = mockEndpoint([write("a", ""), say("Done."), FIX, say("Really done.")]);
  expect((await project.terra("run", "Fix it", "--check", "npm test", { env: mock.env })).code)
    .toBe(0);
  expect(mock.requests[2].messages.at(-1).content).toMatch(/not verified[^]*-1 == 5/);
});

test("a change after a pass makes it stale, and /done checks again", async () => {
  using project = tempProject({
    ...CALC,
    ".terra/constitution.toml": `[rules]\ncheck = "${CHECK[1]}"`,
  });
  const { stdout, stderr } = await project.chat([
    "/goal fix the sum",
    "!echo broken > calc.js",
    "/status",
    "/commit x",
    "n",
    "/done",
    "/abandon",
    "/status",
  ], [FIX, say("ok")]);
  expect(stdout).toMatch(/Verified[^]*stale[^]*Unverified[^]*Left the goal[^]*mode +chat/);
  expect(stderr).toContain("stays open");
});

describe("changed tests", () => {
  const weaken = [edit("calc.test.js", "5", "-1")];
  test("are accepted by --allow-test-changes, never by --yes", async () => {
    using project = tempProject(CALC);
    expect(await project.run(weaken, "--goal", "--task", "change the sum", "--yes")).toMatchObject({
      code: 4,
      verification: { passed: false, tampered: ["calc.test.js"] },
    });
    await project.terra("undo");
    expect(
      (await project.run(weaken, "--check", "npm test", "--allow-test-changes", "*.test.js")).code,
    ).toBe(0);
  });

  test("are accepted in chat from the diff, even when they came before the goal", async () => {
    using project = tempProject(CALC);
    const { stdout, stderr } = await project.chat([
      "first",
      "/goal change the sum",
      "n",
      "/done",
      "y",
    ], [
      ...weaken,
      say("ok"),
      say("ok"),
    ]);
    expect(stderr).toMatch(/\? check calc.test.js[^]*\+.*-1[^]*does not count/);
    expect(stdout).toContain("The goal is done");
  });
});

test("the Specification cage stops changes, by scripts too, until the user answers", async () => {
  using project = tempProject({
    "a/util.js": "1",
    "b/util.js": "1",
    ".terra/constitution.toml": '[rules]\ncheck = "true"',
  });
  const run = await project.run(
    [read("a/util.js"), edit("a/util.js", "1", "2"), bash("perl -e 'unlink q(b/util.js)'")],
    "--goal",
    "--task",
    "Fix util.js",
  );
  expect(run).toMatchObject({
    code: 3,
    changed: [],
    refused: [{ cage: "specification" }],
    questions: [expect.stringContaining("a/util.js, b/util.js")],
  });
  await project.chat(["/goal Fix util.js", "/answer the first"], [
    say("Which?"),
    edit("a/util.js", "1", "2"),
    say("ok"),
  ]);
  expect(project.read("a/util.js")).toBe("2");
});

test("the Convergence cage warns three times after a pass, then blocks; committing goes on", async () => {
  using project = tempProject(CALC);
  const explore = [1, 2, 3, 4].map((limit) => call("read_file", { path: "package.json", limit }));
  const run = await project.run([
    ...explore,
    FIX,
    bash(CHECK[1]),
    ...explore,
    bash("git commit -qam fix"),
  ], ...CHECK);
  expect(
    run.of("verdict").filter(({ cage }) => cage === "convergence").map(({ verdict }) => verdict),
  ).toEqual([
    "warn",
    "warn",
    "warn",
    "block",
  ]);
  expect([run.code, project.sh("git log -1 --format=%s")]).toEqual([0, "fix"]);
});

test("the plan is versioned and refuses cycles; diagnostics and domain rules reach the model", async () => {
  using project = tempProject(CALC);
  const plan = (...steps) => call("plan", { steps });
  using mock = mockEndpoint([
    plan({ id: "1", text: "Look" }, { id: "2", text: "Mend", after: ["1"] }),
    plan({ id: "1", after: ["2"] }),
    plan({ id: "2", status: "done" }),
    FIX,
    call("plan", { questions: ["Overflow?"] }),
    say("ok"),
  ]);
  expect(
    (await project.terra("run", "Fix the sort algorithm", ...CHECK, "--as-json", { env: mock.env }))
      .json,
  )
    .toMatchObject({ status: "needs_input", questions: ["Overflow?"] });
  expect(textOf(mock.requests.at(-1))).toMatch(
    /input's bounds[^]*version 1[^]*cycle: 1 → 2 → 1[^]*version 2[^]*step 1, which comes first[^]*calc.js without reading/,
  );
});

test("--schema gets one repair round", async () => {
  using project = tempProject({
    "s.json": '\ufeff{"type":"object","properties":{"n":{"type":"integer"}},"required":["n"]}',
  });
  expect(await project.run([say("three"), say('```json\n{"n": 3}\n```')], "--schema", "s.json"))
    .toMatchObject({
      code: 0,
      answer: '{"n":3}',
    });
  expect(await project.run([say("{}"), say('{"n":"3"}')], "--schema", "s.json")).toMatchObject({
    code: 1,
    error: expect.stringContaining("#/n"),
  });
  expect((await project.run([write("a", "")], "--schema", "missing.json")).code).toBe(2);
});

test("the demo verifies, meets a block, and undoes, leaving nothing behind", async () => {
  using project = tempProject();
  expect(await project.terra("demo")).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(
      /scripted[^]*meta cage blocks[^]*passed[^]*changed back: cart.sh/,
    ),
  });
  expect(project.sh("ls -A . ../home ../tmp | grep -v : | xargs")).toBe(".git");
});

test("a goal that is resumed in a copy of the workspace is not verified by the original's files", async () => {
  using project = tempProject({ state: "broken" }, { under: "/var/tmp" });
  await project.run([edit("state", "broken", "fixed")], "--check", "grep -q fixed state");
  project.sh("cp -r . ../copy; echo broken > ../copy/state");
  const { verification, of } = await project.run([], "-c", { cwd: "../copy" });
  expect([verification, of("notice")[0]?.text]).toEqual([
    null,
    expect.stringContaining("another folder"),
  ]);
});

test("run --continue answers a goal's open question", async () => {
  using project = tempProject({ "a/u.js": "old", "b/u.js": "old" });
  const asked = await project.run([], "--task", "fix u.js", "--check", "grep -q new a/u.js");
  expect(asked).toMatchObject({ code: 3, stderr: expect.stringContaining("terra run --continue") });
  const answered = await project.run(
    [edit("a/u.js", "old", "new")],
    "--continue",
    "--task",
    "a/u.js",
  );
  expect(answered).toMatchObject({ code: 0, verification: { passed: true } });
});

test("the receipt does not call a tampered check passed", async () => {
  using project = tempProject(CALC);
  const script = project.script([edit("calc.test.js", "5)", "-1)"), ...CLAIMS]);
  const { code, stderr } = await project.terra(
    "run",
    "fix calc.js",
    "--check",
    "npm test",
    "--script",
    script,
  );
  expect([code, stderr]).toEqual([4, expect.stringContaining("check: npm test does not count")]);
});

test("a goal's options survive a resume", async () => {
  using project = tempProject({
    ...CALC,
    ".terra/constitution.toml": "[rules]\nrequire_verification = false",
  });
  await project.terra("trust");
  const question = call("ask_user", { question: "Subtract?" });
  expect(
    (await project.run([question], "--check", "npm test", "--allow-test-changes", "*.test.js"))
      .code,
  ).toBe(3);
  expect(await project.run([edit("calc.test.js", "5", "-1")], "--continue")).toMatchObject({
    code: 0,
    verification: { passed: true, tampered: [] },
  });
});
