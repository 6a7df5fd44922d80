import { describe, expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { Lease } from "../../../lib/base/mod.ts";
import { backlogOf, modelFor } from "../../support/backlog.ts";
import { textOf } from "../../support/mock.ts";
import { freshDatabase, noPostgres } from "../../support/postgres.ts";
import {
  BARE_CALC,
  bash,
  call,
  edit,
  FIX,
  say,
  tempProject,
  until,
  write,
} from "../../support/project.ts";
import { serve } from "../../support/server.ts";

const NODE_TEST = ["--check", "node --test", "--no-probe"];
const SOUND = { ...BARE_CALC, "calc.js": "exports.add = (a, b) => a + b;\n" };
const USERS_STATE =
  "git status --porcelain; git ls-files -s; git stash list; git for-each-ref | grep -v /terra; cat calc.js";
const checkoutsIn = (project) => readdirSync(`${project.home}/.terra/checkouts`);

test("a task ends as one commit on its branch, and touches nothing of the user's", async () => {
  using project = tempProject(BARE_CALC);
  project.sh(
    "git branch other; echo // stashed >> calc.test.js; git stash -q; echo // mine >> calc.js; echo KEY=secret12 > .env",
  );
  const before = project.sh(USERS_STATE);
  const meddling =
    "git commit -qam own; git branch -D other; git stash clear; git tag t; cat calc.js; ls -a ~/.terra ~/.terra/checkouts; pwd";
  using model = modelFor({
    "Fix add": [FIX, write("run.sh", meddling), bash("sh run.sh; rm run.sh")],
  });
  const { terra, work, show, merge } = backlogOf(project, model.env);
  const added = await terra("tasks", "add", "Fix add", ...NODE_TEST);
  const id = added.stdout.trim();
  expect(added.stderr).toContain("will not have your uncommitted changes: calc.js");
  expect((await work()).stderr).toContain(`${id}  proved: 1 test fixed`);
  expect(await show(id)).toMatchObject({
    id,
    task: "Fix add",
    branch: `terra/${id}`,
    status: "done",
    changed: ["calc.js"],
  });
  expect(model.requests.at(-1).messages.at(-1).content).not.toMatch(/mine|keys|audit/);
  expect(textOf(model.requests.at(-1))).toContain(`\n${project.dir}`);
  expect([
    project.sh(USERS_STATE),
    project.sh(`git rev-list --count main..terra/${id}`),
    checkoutsIn(project),
  ]).toEqual(
    [before, "1", []],
  );
  expect((await terra("tasks", "diff", id.slice(0, 4))).stdout).toContain(
    "+exports.add = (a, b) => a + b;",
  );
  expect((await terra("tasks", "show", id, "--markdown")).stdout).toMatch(
    /^## Fix add[^]*### Terra: proved/,
  );

  expect(await merge(id)).toMatchObject({
    code: 3,
    stdout: expect.stringContaining("uncommitted calc.js is in the way"),
  });
  expect(project.sh(USERS_STATE)).toBe(before);
  project.sh("git checkout -q calc.js; git commit -q --allow-empty -m later");
  expect(await merge(id)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("Merged into main. proved"),
  });
  expect([project.read("calc.js"), project.sh("git log --format=%s"), (await show(id)).merged])
    .toEqual([
      SOUND["calc.js"],
      "Fix add\nlater\nstart",
      true,
    ]);
  expect((await merge(id)).stdout).toContain("merged already");
  await terra("tasks", "drop", id);
  expect(project.sh("git branch --list 'terra/*'")).toBe("");
});

describe("merging changes nothing", () => {
  const rename = [bash("sed -i s/add/sum/g calc.js"), write("alias.js", "")];
  async function twoTasks(project, first, second, ...flags) {
    using model = modelFor({ First: first, Second: second });
    const backlog = backlogOf(project, model.env);
    const ids = [await backlog.add("First", ...flags), await backlog.add("Second", ...NODE_TEST)];
    await backlog.work("-j", "2");
    return { ...backlog, ids };
  }

  test.concurrent.each([["the same check", "node --test"], [
    "a check of its own",
    "node --test uses.cjs",
  ]])(
    "where two pass alone and fail together, with %s",
    async (_, check) => {
      // The project has no gate, and the first task's check stands for it.
      using project = tempProject({ ...SOUND, "word.js": "exports.word = 'a';\n" });
      const uses = write(
        check === "node --test" ? "uses.test.js" : "uses.cjs",
        "require('./word.js').word.trim();",
      );
      const { merge, ids } = await twoTasks(
        project,
        [uses],
        [edit("word.js", ".word", ".term")],
        "--check",
        check,
      );
      const { code, json } = await merge(...ids, "--as-json");
      expect([code, json.tasks.map(({ status }) => status), project.sh("git log --format=%s")])
        .toEqual([4, [
          "done",
          "unverified",
        ], "First\nstart"]);
    },
  );

  test("in a conflict", async () => {
    using project = tempProject({ ...SOUND, "a.txt": "a\n" });
    const { merge, ids } = await twoTasks(project, [edit("a.txt", "a", "1")], [
      edit("a.txt", "a", "2"),
    ], ...NODE_TEST);
    expect((await merge(...ids)).stdout).toMatch(
      /Merged[^]*Not merged. It conflicts with this branch in a.txt/,
    );
    expect([project.sh("git log --format=%s; git status --porcelain"), checkoutsIn(project)])
      .toEqual([
        "First\nstart",
        [],
      ]);
  });

  test("for a failed task, unless it is forced", async () => {
    using project = tempProject(SOUND);
    const { merge, ids } = await twoTasks(project, [], rename);
    expect(await merge(ids[1])).toMatchObject({
      code: 4,
      stdout: expect.stringContaining("--force"),
    });
    expect([
      project.exists("alias.js"),
      (await merge(ids[1], "--force")).code,
      project.exists("alias.js"),
    ]).toEqual([
      false,
      0,
      true,
    ]);
  });
});

test("without git, or a commit, there is a clear message", async () => {
  using project = tempProject({}, { git: false });
  expect(await project.terra("tasks", "add", "x")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("git init"),
  });
  project.sh("git init -q");
  expect((await project.terra("run", "x", "--isolate")).stderr).toContain("has none yet");
});

test("a task that needs a person waits, the others go on, and one that comes after it builds on it", async () => {
  using project = tempProject(BARE_CALC);
  using model = modelFor({
    "Ask me": [write("draft", "1"), call("ask_user", { question: "Which sign?" })],
    "Other": [write("other", "")],
    "Build on it": [bash("cat draft calc.js > seen")],
    "plus": [FIX],
  });
  const { terra, add, work, list, merge } = backlogOf(project, model.env);
  const asking = await add("Ask me", ...NODE_TEST);
  const then = await add("Build on it", "--after", asking);
  await add("Other");
  await work();
  expect((await list()).map(({ status }) => status)).toEqual(["needs_input", "queued", "done"]);
  await terra("tasks", "retry", asking, "plus");
  await work();
  expect(await list()).toMatchObject([{
    verification: { verdict: "proved" },
    changed: ["calc.js", "draft"],
  }, {
    changed: ["seen"],
  }, {}]);
  expect(textOf(model.requests.find((request) => textOf(request).includes("plus")))).toContain(
    "Ask me",
  );
  expect((await merge(then)).stdout).toContain(`Merge ${asking} first`);
  expect([(await merge(asking, then)).code, project.read("seen")]).toEqual([
    0,
    `1${SOUND["calc.js"]}`,
  ]);
});

test("a retry does not make a weakened test an old one", async () => {
  using project = tempProject(BARE_CALC);
  using model = modelFor({ Fix: [edit("calc.test.js", "5)", "-1)")], again: [] });
  const { terra, add, work, show } = backlogOf(project, model.env);
  const id = await add("Fix", ...NODE_TEST);
  await work();
  await terra("tasks", "retry", id, "again");
  await work();
  expect((await show(id)).verification).toMatchObject({
    verdict: "needs_review",
    tampered: ["calc.test.js"],
  });
});

test("of several attempts, the best verdict wins, and then the smallest diff", async () => {
  using project = tempProject(BARE_CALC);
  const tries = [write("junk", "x"), edit("calc.js", "a - b;", "a + b;\n// long\n// er"), FIX];
  using model = modelFor({ Fix: [() => tries.shift()] });
  const { json, code } = await project.terra(
    "run",
    "Fix",
    "--isolate",
    "--attempts",
    "3",
    ...NODE_TEST,
    "--as-json",
    {
      env: model.env,
    },
  );
  expect([code, project.sh(`git show ${json.branch}:calc.js`), project.read("calc.js")]).toEqual([
    0,
    SOUND["calc.js"].trim(),
    BARE_CALC["calc.js"],
  ]);
});

test("a killed worker's task is interrupted, and a retry goes on with its session and its files", async () => {
  using project = tempProject(BARE_CALC);
  using model = modelFor({ "Fix": [FIX, bash("sleep 30")], "Go on": [] });
  const { terra, add, work, show } = backlogOf(project, model.env);
  const id = await add("Fix", ...NODE_TEST);
  const worker = project.spawn(["work"], { env: model.env });
  await until(() => model.requests.length === 2);
  expect((await show(id)).status).toBe("running");
  worker.kill("SIGKILL");
  await worker.exited;
  expect((await show(id)).status).toBe("interrupted");
  await terra("tasks", "retry", id);
  await work();
  expect([(await show(id)).verification.verdict, model.requests.length, checkoutsIn(project)])
    .toEqual([
      "proved",
      3,
      [],
    ]);
});

test("a retry waits for whoever is saving its killed try just then", async () => {
  using project = tempProject();
  using model = modelFor({ "Write": [write("a", "1"), bash("sleep 30")], "Go on": [] });
  const { terra, add, work, show } = backlogOf(project, model.env);
  const id = await add("Write");
  const worker = project.spawn(["work"], { env: model.env });
  await until(() => model.requests.length === 2);
  worker.kill("SIGKILL");
  await worker.exited;
  const [name] = checkoutsIn(project).filter((name) => !name.includes(".lock"));
  const saving = await Lease.take(`${project.home}/.terra/checkouts/${name}`);
  await terra("tasks", "retry", id);
  const working = work();
  await until(async () => (await show(id)).status !== "queued");
  await Bun.sleep(300);
  saving.release();
  await working;
  expect(await show(id)).toMatchObject({ status: "done", changed: ["a"] });
});

test("a running task can be cancelled from another terminal", async () => {
  using project = tempProject();
  using model = modelFor({ Wait: [bash("sleep 30")] });
  const { terra, add, work, show } = backlogOf(project, model.env);
  const id = await add("Wait");
  const working = work();
  await until(() => model.requests.length === 1);
  await terra("tasks", "cancel", id);
  expect([(await show(id)).status, (await working).code]).toEqual(["interrupted", 0]);
});

test("limits hold for each task, and work --max-cost for all", async () => {
  using project = tempProject({
    "../home/.terra/config.toml": "[prices]\ninput = 1000\noutput = 0\n",
  });
  const costly = { ...bash("true"), usage: { prompt_tokens: 1000, completion_tokens: 1 } };
  using model = modelFor({ Task: [costly, costly, costly] });
  const { add, work, list } = backlogOf(project, model.env);
  for (const _ of [1, 2, 3]) await add("Task", "--max-tokens", "1500");
  expect((await work("--max-cost", "3")).code).toBe(5);
  expect((await list()).map(({ status, steps }) => [status, steps])).toEqual([["limit", 2], [
    "limit",
    1,
  ], [
    "queued",
    0,
  ]]);
});

test.each([
  ["list.md", "\ufeff# Plan\r\n\r\n- [ ] One\r\n  and more\r\n- [x] Done\r\n2. Two\r\n"],
  ["coloured.md", "\x1b[32m- One and more\x1b[0m\n- Two\n"],
  ["list.jsonl", '\ufeff{"task":"One and more"}\r\n\r\n{"task":"Two","check":"true"}\r\n'],
])("tasks come from %s as people save it", async (name, text) => {
  using project = tempProject({ [name]: text, "bad.jsonl": '{"task":"a"}\n{"tsak":"b"}' });
  const { terra, list } = backlogOf(project);
  expect((await terra("tasks", "add", "--from", "bad.jsonl")).stderr).toContain(
    'bad.jsonl:2: unknown key "tsak"',
  );
  await terra("tasks", "add", "--from", name);
  expect((await terra("tasks", "add", "--from", name)).stderr).toContain("Passed over 2 tasks");
  expect((await list()).map(({ task }) => task)).toEqual(["One and more", "Two"]);
});

test("the server runs isolated tasks side by side, from the same queue", async () => {
  using project = tempProject(BARE_CALC);
  using server = await serve(project, [FIX, say("Done.")], "-j", "2");
  const { id } = await server.json("POST", "/v1/tasks", {
    task: "Fix",
    check: "node --test",
    isolate: true,
  });
  const other = await backlogOf(project).add("Fix too");
  for (const one of [id, other]) await server.reaches(one, "done");
  expect(await (await server.request("GET", `/v1/tasks/${id}/events`)).text()).toMatch(
    /tool_result[^]*"type":"result"/,
  );
  expect([(await server.json("GET", `/v1/tasks/${id}`)).branch, project.read("calc.js")]).toEqual([
    `terra/${id}`,
    BARE_CALC["calc.js"],
  ]);
});

test.skipIf(noPostgres)(
  "on PostgreSQL, a worker with its own clone and home delivers to whoever added the task",
  async () => {
    using mine = tempProject(BARE_CALC);
    using theirs = tempProject({}, { git: false });
    theirs.sh(`git clone -q ${mine.dir} .`);
    mine.sh("git commit -q --allow-empty -m newer");
    using model = modelFor({ Fix: [FIX], Afterwards: [write("then", "")] });
    const env = { ...model.env, TERRA_QUEUE_URL: await freshDatabase() };
    const { terra, add, merge, show } = backlogOf(mine, env);
    const id = await add("Fix", ...NODE_TEST);
    const then = await add("Afterwards", "--after", id);
    expect((await terra("tasks", "add", "x", "--yes")).stderr).toContain(
      "Give those to terra work",
    );
    await backlogOf(theirs, env).work();
    expect((await terra("tasks", "show", id, "--markdown")).stdout).toContain("Terra: proved");
    expect([(await show(then)).branch, (await merge(id, then)).code, mine.exists("then")]).toEqual([
      `terra/${then}`,
      0,
      true,
    ]);
  },
);

test.each([["run", "--attempts", "2"], ["run", "--base", "HEAD"], ["tasks", "add", "--goal"]])(
  "%s %s refuses --propose",
  async (...words) => {
    using project = tempProject();
    const { code, stderr } = await project.terra(
      ...words,
      "Go",
      "--propose",
      "--provider",
      "dry-run",
    );
    expect([code, stderr]).toEqual([2, expect.stringContaining("--propose")]);
  },
);
