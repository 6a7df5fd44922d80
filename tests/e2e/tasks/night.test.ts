import { Database } from "bun:sqlite";
import { describe, expect, test } from "bun:test";
import { parseTaskList } from "../../../lib/tasks/task_list.ts";
import { night, SHOP } from "../../support/backlog.ts";
import { textOf } from "../../support/mock.ts";
import {
  bash,
  call,
  isRoot,
  lacks,
  say,
  tempProject,
  until,
  write,
} from "../../support/project.ts";
// Ordinary events of a night lose nothing.

const refusal = (status, message, headers = {}) =>
  Response.json({ error: { message } }, { status, headers });
const statusesOf = async ({ list }) => (await list()).map(({ status }) => status);

describe("trouble with the provider is no task's fault", () => {
  test.concurrent("a limit is waited out, and the tasks go on where they were", async () => {
    let limitedUntil;
    let refused = 0;
    const limited = () => {
      limitedUntil ??= Date.now() + 1000;
      return Date.now() < limitedUntil
        ? (refused++, refusal(429, "Slow down", { "retry-after": "1" }))
        : say("Done.");
    };
    using shop = night({}, { Task: [bash("echo once >> note"), limited] });
    const ids = [await shop.add("Task 1", "--max-seconds", "30"), await shop.add("Task 2")];
    const { code, stderr, stdout } = await shop.work("-j", "2");
    expect([code, stderr, stdout, refused <= 2]).toEqual([
      0,
      expect.stringMatching(/Slow down. Waiting until \d\d:\d\d:\d\d/),
      "Ran 2 tasks: 2 done. Next: terra tasks review\n",
      true,
    ]);
    expect(ids.map((id) => shop.project.sh(`git show terra/${id}:note`))).toEqual(["once", "once"]);
  });

  test.concurrent.each([
    ["a long limit", () => refusal(429, "Slow down", { "retry-after": "600" })],
    ["a spent quota", () => refusal(429, "insufficient_quota")],
    ["a bad key", () => refusal(401, "Who?")],
  ])("at %s the worker stops, and the tasks stay queued with their work", async (_, fault) => {
    let isDown = true;
    using shop = night({}, {
      "Task": [bash("echo once >> note"), () => isDown ? fault() : say("Done.")],
      "Go on": [],
    });
    const [id] = [await shop.add("Task 1"), await shop.add("Task 2")];
    expect([(await shop.work("--max-wait", "60")).code, await statusesOf(shop)]).toEqual([1, [
      "queued",
      "queued",
    ]]);
    isDown = false;
    await shop.work();
    expect([await statusesOf(shop), shop.project.sh(`git show terra/${id}:note`)]).toEqual([[
      "done",
      "done",
    ], "once"]);
  });
});

test.concurrent("a task has a limit on its requests, for all its agents together", async () => {
  const delegates = call("delegate", { tasks: [{ role: "explorer", task: "Look" }] });
  using shop = night({ "../home/.terra/config.toml": "[limits]\ntask_requests = 4" }, {
    Loop: Array(4).fill(delegates),
    Look: [],
  });
  const id = await shop.add("Loop");
  await shop.work();
  expect([(await shop.show(id)).error, shop.model.requests.length]).toEqual([
    expect.stringContaining("task_requests"),
    4,
  ]);
});

test.concurrent("a worker outlives its terminal, git clean and a move of the repository", async () => {
  const reached = Promise.withResolvers();
  const goOn = Promise.withResolvers();
  using shop = night({}, { Task: [write("a", ""), () => (reached.resolve(), goOn.promise)] });
  const { project } = shop;
  for (const name of ["Task 1", "Task 2"]) await shop.add(name);
  const worker = project.spawn(["work", "--until-empty"], {
    env: shop.model.env,
    through: ["nohup"],
  });
  await reached.promise;
  worker.kill("SIGHUP");
  project.sh("git clean -qfdx");
  goOn.resolve(write("b", ""));
  expect(await worker.exited).toBe(0);
  project.sh("cd ..; mv work moved");
  const { json } = await project.terra("tasks", "list", "--as-json", { cwd: "../moved" });
  expect(json).toMatchObject(Array(2).fill({ status: "done", changed: ["a", "b"] }));
});

test.concurrent("a task starts from the tip that its branch has then, and tasks there share their start run", async () => {
  using shop = night(SHOP, { Task: [bash("cp later seen")] });
  const ids = [await shop.add("Task 1", "--goal"), await shop.add("Task 2", "--goal")];
  shop.project.sh("echo 1 > later; git add later; git commit -qm later");
  await shop.work("-j", "2");
  const events = new Database(shop.project.path(".git/terra/tasks.db")).query(
    "SELECT event FROM events",
  ).values().flat();
  const starts = events.filter((event) => /"tool":"check"/.test(event)).length - ids.length;
  expect([shop.project.sh(`git show terra/${ids[1]}:seen`), starts]).toEqual(["1", 1]);
  expect(textOf(shop.model.requests[0])).toContain("nobody is watching");
});

test.concurrent("a retry of a task that needed review is killed, and counts among the failed", async () => {
  using shop = night(SHOP, {
    "Task": [bash("sed -i s/open/ajar/ door.sh tests/open.sh")],
    "Again": [bash("sleep 30")],
  });
  const id = await shop.add("Task", "--no-probe");
  await shop.work();
  await shop.tasks("retry", id, "Again");
  shop.model.requests.length = 0;
  const worker = shop.project.spawn(["work"], { env: shop.model.env });
  await until(() => shop.model.requests.length === 1);
  worker.kill("SIGKILL");
  await worker.exited;
  expect((await shop.tasks("retry", "--failed")).stdout).toContain(id);
});

test.concurrent("work that the user's gc prunes while it is being saved is stored again", async () => {
  using shop = night({}, { Task: [write("early", "work")] });
  const { project } = shop;
  const pruneOnce =
    `case "$*" in *write-tree*) [ -e "$GIT_WORK_TREE/early" ] && mkdir $0.done 2>&- &&
    env -u GIT_INDEX_FILE -u GIT_WORK_TREE $real -C ${project.dir} prune --expire=now; esac`;
  const git = `#!/bin/sh\nreal=${Bun.which("git")}\n${pruneOnce}\nexec $real "$@"`;
  project.write("../bin/git", git, 0o755);
  const id = await shop.add("Task");
  const PATH = `${project.base}/bin:${project.env.PATH}`;
  await project.terra("work", "--until-empty", { env: { ...shop.model.env, PATH } });
  expect([(await shop.show(id)).status, project.sh(`ls ../bin; git show terra/${id}:early`)])
    .toEqual(["done", "git\ngit.done\nwork"]);
});

test.concurrent("a killed task's work outlives the amending and pruning of its base", async () => {
  using shop = night({}, { "Task": [write("early", ""), bash("sleep 30")], "Go on": [] });
  const { project } = shop;
  project.sh("echo > mine; git add mine; git commit -qm Mine");
  const id = await shop.add("Task");
  const worker = project.spawn(["work"], { env: shop.model.env });
  await until(() => shop.model.requests.length === 2);
  worker.kill("SIGKILL");
  await worker.exited;
  project.sh(
    "git commit -q --amend -m Other; git reflog expire --expire=now --all; git gc -q --prune=now",
  );
  await shop.tasks("retry", id, "Go on");
  await shop.work();
  expect((await shop.show(id)).changed).toEqual(["early"]);
});

test.concurrent("a kill while trees are merged leaves no temporary folder once the task is dropped", async () => {
  using shop = night({}, { Task: [write("early", "")] });
  const { project } = shop;
  const id = await shop.add("Task");
  await shop.work();
  project.sh("echo > mine; git add mine; git commit -qm Mine");
  const kill =
    `case "$*" in *merge-recursive*) grep -qx terra /proc/$PPID/comm && kill -9 $PPID; exit; esac`;
  project.write("../bin/git", `#!/bin/sh\n${kill}\nexec ${Bun.which("git")} "$@"`, 0o755);
  await project.terra("tasks", "merge", id, {
    env: { PATH: `${project.base}/bin:${project.env.PATH}` },
  });
  const afterKill = project.sh("ls -A $TMPDIR");
  await shop.tasks("drop", id);
  expect([afterKill, project.sh("ls -A $TMPDIR")]).toEqual([expect.stringContaining("terra-"), ""]);
});

test.concurrent.each(["git mv data samples", "mv data samples"])(
  "what git tracked stays tracked after %s",
  async (move) => {
    using shop = night({ "data/.env.test": "A=1", "data/run.log": "1" }, { Move: [bash(move)] });
    shop.project.sh("echo '*.log' > .gitignore; git add .; git commit -qm ignore");
    const id = await shop.add("Move");
    await shop.work();
    expect(shop.project.sh(`git ls-tree -r --name-only terra/${id}`)).toBe(
      ".gitignore\nsamples/.env.test\nsamples/run.log",
    );
  },
);

test.concurrent("what cannot be committed is named and kept, and the rest is delivered as no pass", async () => {
  const files = {
    ".gitignore": "*.csv\n",
    ".gitattributes": "*.nb filter=strip\n* text=auto\n",
    "a.nb": "1",
  };
  const steps = bash(
    "git init -q tool; touch tool/main; echo 2 > a.nb; printf 'a\\r\\n' > dos.txt; echo 1 > report.csv",
  );
  using shop = night(files, { Write: [steps] });
  shop.project.sh(
    "git config filter.strip.clean cat; git config core.safecrlf true; git branch terra",
  );
  const id = await shop.add("Write report.csv");
  await shop.work();
  const { status, error, branch, changed, kept: [kept] } = await shop.show(id);
  expect([status, branch, changed, shop.project.sh(`cd ${kept}; cat a.nb report.csv tool/main`)])
    .toEqual(["unverified", `terra-${id}`, ["dos.txt"], "2\n1"]);
  expect(error).toMatch(/(?=.*tool \()(?=.*a.nb \()(?=.*report.csv)/);
});

test.concurrent("a person's commits on a task's branch are built on, and never dropped unasked", async () => {
  using shop = night({}, {
    First: [write("first", "")],
    again: [write("second", "")],
    third: [write("third", "")],
  });
  const { project, tasks } = shop;
  const id = await shop.add("First");
  await shop.work();
  project.sh(`git switch -q terra/${id}; touch mine; git add mine; git commit -qm mine`);
  await tasks("retry", id, "again");
  await shop.work();
  expect([
    project.sh("git status --porcelain; git log -1 --format=%s"),
    (await shop.show(id)).changed,
  ])
    .toEqual(["mine", ["first", "mine", "second"]]);
  project.sh("git switch -q main");
  await tasks("retry", id, "third");
  await shop.work();
  expect(project.sh(`git log --format=%s terra/${id}; git ls-tree --name-only terra/${id}`))
    .toBe("First\nmine\nFirst\nstart\nfirst\nmine\nsecond\nthird");
  expect((await tasks("drop", id)).stderr).toContain("--force");
  await tasks("drop", id, "--force");
  expect(project.sh("git for-each-ref --format='%(refname)'")).toBe("refs/heads/main");
});

test.concurrent("a worker is killed in a worktree that is then removed, and its work goes on in the main one", async () => {
  using shop = night({}, { "Task": [write("early", ""), bash("sleep 30")], "Go on": [] });
  const { project } = shop;
  project.sh("git worktree add -q ../linked");
  const there = { cwd: "../linked", env: shop.model.env };
  const id = (await project.terra("tasks", "add", "Task", there)).stdout.trim();
  const worker = project.spawn(["work"], there);
  await until(() => shop.model.requests.length === 2);
  expect((await shop.tasks("diff", "--stat", id)).stdout).toContain("early");
  worker.kill("SIGKILL");
  await worker.exited;
  project.sh("git worktree remove --force ../linked");
  shop.model.requests.length = 0;
  await shop.tasks("retry", "--failed", "Go on");
  await shop.work();
  expect((await shop.show(id)).changed).toEqual(["early"]);
  await shop.tasks("drop", id);
  expect(
    project.sh(
      "ls -A $TMPDIR ~/.terra/checkouts .git/terra | grep -v ':$' | grep -v '^tasks.db\\(-wal\\|-shm\\)\\?$' | tr -d '\\n'",
    ),
  ).toBe("");
});

test.concurrent("a commit that times out in a hook leaves no lock", async () => {
  using project = tempProject({ a: "1" });
  project.write(".git/hooks/pre-commit", "#!/bin/sh\nsleep 30", 0o755);
  await project.run([bash("echo 2 > a; git commit -am slow", { timeout_s: 1.5 })]);
  expect(project.sh("ls .git")).not.toContain("lock");
});

test.concurrent("a partial, sparse clone runs a task, and verifies against an older base", async () => {
  using shop = night({ ...SHOP, "far/file": "1" }, { Task: [bash("cp far/file seen")] });
  const { project } = shop;
  project.sh(
    `echo 2 > far/file; echo more >> CHANGES; git commit -qam two; git config uploadpack.allowFilter true
    git clone -q --filter=blob:none --sparse "file://$PWD" ../partial; git -C ../partial sparse-checkout add tests`,
  );
  const there = { cwd: "../partial", env: shop.model.env };
  const { json } = await project.terra("run", "Task", "--isolate", "--as-json", there);
  expect([json.changed, (await project.terra("verify", "--base", "HEAD~", there)).code]).toEqual([[
    "seen",
  ], 0]);
});

test.skipIf(lacks("root, to mount a small disk", isRoot))(
  "a task that fills the disk fails alone",
  async () => {
    using shop = night({}, {
      Fill: [write("kept", "1"), bash("cat /dev/zero > junk")],
      Other: [write("other", "")],
    });
    const { project } = shop;
    const ids = [await shop.add("Fill"), await shop.add("Other")];
    const small = [
      "unshare",
      "-m",
      "sh",
      "-c",
      'mkdir -p ~/.terra; mount -t tmpfs -o size=80m small ~/.terra; exec "$@"',
      "sh",
    ];
    await project.finish(
      project.spawn(["work", "--until-empty"], { env: shop.model.env, through: small }),
    );
    expect([await shop.show(ids[0]), await shop.show(ids[1])]).toMatchObject([
      { status: "failed", error: expect.stringContaining("filled the disk"), changed: ["kept"] },
      { status: "done" },
    ]);
  },
);

test("a list of two million lines is refused at once", () => {
  expect(() => parseTaskList("- a\n".repeat(2_000_000), "list")).toThrow("100,000 lines");
});

test.concurrent("a task's by-products are not taken for its work, nor its session for the user's", async () => {
  const leaves =
    "mkdir -p .pytest_cache/v; echo '*' > .pytest_cache/.gitignore; touch .pytest_cache/v/a";
  using shop = night({ ".gitignore": "db\n", "run.sh": `${leaves} db` }, {
    Task: [bash("sh run.sh"), write("work", "")],
  });
  const id = await shop.add("Task: give feedback on v");
  await shop.work();
  expect(await shop.show(id)).toMatchObject({ status: "done", changed: ["work"] });
  expect((await shop.terra("undo", "--preview")).stdout).toMatch(/nothing to undo/i);
  expect((await shop.terra("run", "--continue", "go")).stderr).toContain("no session to continue");
});
