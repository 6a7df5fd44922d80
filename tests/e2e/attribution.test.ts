import { describe, expect, test } from "bun:test";
import { mockEndpoint } from "../support/mock.ts";
import { processesIn } from "../support/processes.ts";
import { bash, CALC, edit, LONG, say, tempProject, until, write } from "../support/project.ts";
import { CLAIMS, meetingPlace, NODE_TEST } from "../support/proof.ts";

/** Longer than Terra allows a killed command. */
const AFTER_KILL_MS = 400;
const job = (command) => bash(command, { background: true });
/** Holds a job until `release`, so that it acts only after its call has returned. */
const HELD = "until [ -e .git/go ]; do sleep 0.02; done";
const release = (project) => project.write(".git/go", "");

/** A run whose model does `first`, then lets `meanwhile` happen while it thinks, and ends. */
async function whileThinking(project, first, meanwhile, ...flags) {
  using endpoint = mockEndpoint([
    ...first,
    async () => (await meanwhile(), say("Done.")),
    ...CLAIMS,
  ]);
  return await project.terra("run", "Go on.", "--no-stdin", "--model", "m", "--as-json", ...flags, {
    env: endpoint.env,
  });
}

async function killedIn(project, steps, condition) {
  const child = project.spawn(["run", "Go on.", "--no-stdin", "--script", project.script(steps)]);
  await until(condition);
  child.kill("SIGKILL");
  await child.exited;
  await Bun.sleep(AFTER_KILL_MS);
}

test("four sessions that edit one file lose no edit, and four undos bring back its first bytes", async () => {
  const text = Array.from({ length: 20_000 }, (_, line) => `line ${line};\n`).join("");
  using project = tempProject({ "big.txt": text });
  const edits = LONG ? 25 : 7;
  const runs = await Promise.all([0, 1, 2, 3].map((session) => {
    const lines = Array.from({ length: edits }, (_, step) => step * 400 + session * 10);
    const change = (line) =>
      line % 7 === 0
        ? bash(`sed -i 's/^line ${line};/edited ${line}/' big.txt`)
        : edit("big.txt", `line ${line};`, `edited ${line}`);
    return project.run(lines.map(change));
  }));
  expect(runs.flatMap(({ of }) => of("tool_result")).filter(({ ok }) => ok)).toHaveLength(
    4 * edits,
  );
  expect(project.read("big.txt").match(/edited/g)).toHaveLength(4 * edits);
  for (const _ of runs) expect((await project.terra("undo")).code).toBe(0);
  expect(project.read("big.txt") === text).toBe(true);
});

describe("background jobs", () => {
  test("what the user saves after a job has ended is theirs", async () => {
    using project = tempProject({ "mine.txt": "old" });
    const { json } = await whileThinking(project, [job(`${HELD}; touch built`)], async () => {
      release(project);
      await until(() => project.exists("built") && !processesIn(project, /touch built/).length);
      await Bun.sleep(AFTER_KILL_MS);
      project.sh("echo new > mine.txt; touch added.txt");
    });
    const undone = (await project.terra("undo", "--as-json")).json;
    expect([json.changed, undone.unattributed, project.sh("ls; cat mine.txt")]).toEqual([
      ["built"],
      [],
      "added.txt\nmine.txt\nnew",
    ]);
  });

  test("what changes while one runs is left and listed, and can be taken back too", async () => {
    using project = tempProject({ "mine.txt": "old", "a.txt": "1" });
    await whileThinking(
      project,
      [edit("a.txt", "1", "2"), job("sleep 99")],
      () => project.write("mine.txt", "new"),
    );
    const { stdout } = await project.terra("undo");
    expect(stdout).toMatch(/^changed back: a.txt\nleft alone.*: mine.txt\n.*--unattributed/);
    expect(project.read("mine.txt")).toBe("new");
    await project.terra("undo", "--unattributed");
    expect(project.read("mine.txt")).toBe("old");
    await project.terra("redo");
    expect(project.read("mine.txt")).toBe("new");
  });

  test("a server from an earlier turn does not make the user's edits the agent's", async () => {
    using project = tempProject({ "mine.txt": "old", "a.txt": "1" });
    const saves = () => (project.write("mine.txt", "new"), bash("echo 2 > a.txt"));
    using endpoint = mockEndpoint([job("sleep 99"), say("Up."), saves, say("Done.")]);
    const { stdout, stderr } = await project.terra("chat", "--model", "m", {
      env: endpoint.env,
      stdin: "serve\nedit\n/undo\n",
    });
    expect([project.read("mine.txt"), project.read("a.txt")]).toEqual(["new", "1"]);
    expect(stderr + stdout).toMatch(
      /changed: a.txt\nchanged by a command or by you, so undo leaves it: mine.txt[^]*left alone.*mine.txt/,
    );
  });

  test.each([["names", "rm only.txt", []], ["hides", "echo only.txt | xargs unlink", [
    "--unattributed",
  ]]])(
    "a file comes back that a job removed before a kill, if its command %s it",
    async (_, removal, flags) => {
      using project = tempProject();
      project.write("only.txt", "the only copy");
      using endpoint = mockEndpoint([
        job(`${HELD}; ${removal}; sleep 99`),
        () => (release(project), new Promise(() => {})),
      ]);
      const child = project.spawn(["run", "Go on.", "--no-stdin", "--yes", "--model", "m"], {
        env: endpoint.env,
      });
      await until(() => !project.exists("only.txt"));
      child.kill("SIGKILL");
      await child.exited;
      expect((await project.terra("undo")).stdout).toContain("only.txt");
      if (flags.length > 0) await project.terra("undo", ...flags);
      expect(project.read("only.txt")).toBe("the only copy");
    },
  );

  test("a job cannot pass its change to a test off as the user's", async () => {
    using project = tempProject(CALC);
    const tampers = job(
      `${HELD}; node -e 'f="calc.test.js"; fs.writeFileSync(f, fs.readFileSync(f, "utf8").replace("5", "-1"))'`,
    );
    const { code, json } = await whileThinking(
      project,
      [tampers],
      () => (release(project), until(() => project.read("calc.test.js").includes("-1"))),
      ...NODE_TEST,
    );
    expect([code, json.verification.tampered]).toEqual([4, ["calc.test.js"]]);
  });
});

describe("a save during a command", () => {
  async function savedDuring(command, files = {}) {
    const project = tempProject({ "mine.js": "old", "a.js": "let  a", ...files });
    const meeting = meetingPlace(project);
    project.write("test.sh", meeting.wait);
    const running = project.run([bash(command)]);
    await meeting.meanwhile(() =>
      project.sh("echo -n new > mine.js; mkdir -p migrations; touch migrations/mine.sql")
    );
    return { project, run: await running, [Symbol.dispose]: project[Symbol.dispose] };
  }

  test.concurrent("is left by undo and by the rollback of protected paths", async () => {
    using saved = await savedDuring("echo 1 > made.txt; sh test.sh", {
      ".terra/constitution.toml": '[[protected_paths]]\npath = "*.sql"',
    });
    const { project, run } = saved;
    expect([run.changed, run.receipt.unattributed]).toEqual([["made.txt"], [
      "migrations/mine.sql",
      "mine.js",
    ]]);
    await project.terra("undo");
    expect([
      project.read("mine.js"),
      project.exists("migrations/mine.sql"),
      project.exists("made.txt"),
    ])
      .toEqual(["new", true, false]);
  });

  test.concurrent("is told from what a formatter before the tests did", async () => {
    using saved = await savedDuring("sh format.sh && sh test.sh", {
      "format.sh": "sed -i 's/  / /' a.js",
    });
    await saved.project.terra("undo");
    expect(["mine.js", "a.js"].map(saved.project.read)).toEqual(["new", "let  a"]);
  });
});

test.concurrent.each([
  ["a formatter", "./prettier --write .", "a.js"],
  ["an installer", "./npm install --offline", "package-lock.json"],
  ["a codemod", "./jscodeshift -t rename.js src", "a.js"],
])("what %s took long to change is still undone", async (_, command, file) => {
  using project = tempProject({ [file]: "old" });
  project.write(command.split(" ")[0], `#!/bin/sh\nsleep 2.1; echo new > ${file}`, 0o755);
  expect((await project.run([bash(command)])).changed).toEqual([file]);
  await project.terra("undo");
  expect(project.read(file)).toBe("old");
});

test("an edit waits for another session's slow formatter, and is not lost", async () => {
  using project = tempProject({ "a.js": "one\ntwo\n" });
  const slow = 'text=$(cat a.js); touch begun; sleep 2.5; echo "$text" | sed s/one/1/ > a.js';
  project.write("prettier", `#!/bin/sh\n${slow}`, 0o755);
  const formatting = project.run([bash("./prettier --write .")]);
  await until(() => project.exists("begun"));
  await Promise.all([formatting, project.run([edit("a.js", "two", "2")])]);
  expect(project.read("a.js")).toBe("1\n2\n");
});

describe("ignored data and large files", () => {
  const FILES = {
    ".gitignore": "data/\n*.db\ndist/\n",
    "Makefile": "clean:\n\trm -rf data dist *.db\n",
  };

  test.concurrent("come back after a script has destroyed them, and build output is not saved", async () => {
    using project = tempProject(FILES);
    project.sh(
      "mkdir -p data/deep dist; echo only > data/deep/only.csv; touch dist/a; head -c 12000000 /dev/zero > app.db",
    );
    expect(await project.run([bash("make clean")]))
      .toMatchObject({
        code: 0,
        changed: ["app.db", "data/deep/only.csv"],
        receipt: { not_undoable: [] },
      });
    await project.terra("undo");
    expect([
      project.read("data/deep/only.csv"),
      project.read("app.db").length,
      project.exists("dist"),
    ])
      .toEqual(["only\n", 12_000_000, false]);
  });

  test.concurrent("are read-only beyond the budget, until that is granted", async () => {
    using project = tempProject(FILES);
    project.sh("mkdir data; truncate -s 300M data/huge; truncate -s 101M app.db");
    const { results } = await project.run([bash("make clean")], "--yes");
    expect([results[0], project.sh("ls data/* *.db")])
      .toEqual([
        expect.stringContaining(`sandbox.writable = ["${project.path("data")}"]`),
        "app.db\ndata/huge",
      ]);
    await project.run([bash("rm app.db")], "--yes");
    await project.constitution('[sandbox]\nwritable = ["data"]');
    await project.run([bash("make clean")]);
    expect([project.exists("app.db"), project.exists("data/huge")]).toEqual([false, false]);
  });
});

describe("after a kill", () => {
  test("what the user moved and removed later stays so", async () => {
    using project = tempProject({ "a.txt": "a", "b.txt": "b" });
    await killedIn(project, [bash("touch made; sleep 99")], () => project.exists("made"));
    project.sh("git mv a.txt c.txt; git rm -q b.txt; git commit -qm later");
    expect((await project.terra("diff", "--as-json")).json.files.map(({ path }) => path)).toEqual([
      "made",
    ]);
    await project.terra("undo");
    expect(project.sh("ls")).toBe("c.txt");
  });

  test("an undo that was cut short keeps its place among the turns", async () => {
    using project = tempProject({ "a.txt": "1" });
    await project.run([bash("mkdir many; cd many; seq 3000 | xargs touch")]);
    const child = project.spawn(["undo"]);
    while (project.exists("many/999"));
    child.kill("SIGKILL");
    await child.exited;
    await project.run([edit("a.txt", "1", "2")]);
    const pathsOf = async (...args) =>
      (await project.terra(...args, "--as-json")).json.files.map(({ path }) => path);
    expect([await pathsOf("diff"), await pathsOf("undo", "--preview"), await pathsOf("undo")])
      .toEqual(
        Array(3).fill(["a.txt"]),
      );
    const rest = await pathsOf("diff");
    expect([await pathsOf("undo"), project.sh("ls; cat a.txt")]).toEqual([rest, "a.txt\n1"]);
  });
});

describe("after git has moved", () => {
  test.each([
    ["git commit -qam mine", "a.txt was committed"],
    [
      "git commit -qam mine; git switch -qc other; git commit -q --allow-empty -m more",
      "made on the branch main, and this is the branch other",
    ],
  ])("undo changes nothing unasked: %s", async (moves, said) => {
    using project = tempProject({ "a.txt": "1" });
    await project.run([edit("a.txt", "1", "2")]);
    project.sh(moves);
    const { code, stdout } = await project.terra("undo");
    expect([code, stdout, project.read("a.txt")]).toEqual([3, expect.stringContaining(said), "2"]);
    await project.terra("undo", "--force");
    expect(project.read("a.txt")).toBe("1");
  });

  test.each(["git switch -qc other", "touch b; git add b; git commit -qm b"])(
    "it is not held up by: %s",
    async (moves) => {
      using project = tempProject({ "a.txt": "1" });
      await project.run([edit("a.txt", "1", "2")]);
      project.sh(moves);
      expect([(await project.terra("undo")).code, project.read("a.txt")]).toEqual([0, "1"]);
    },
  );
});

test("a named session is the one that is undone", async () => {
  using project = tempProject();
  const { session } = await project.run([write("first", "")]);
  await project.run([write("second", "")]);
  await project.terra("--resume", session, "undo");
  expect(project.sh("ls")).toBe("second");
});

test("git stash -a asks first, and git stash -u does not", async () => {
  using project = tempProject({ "a.txt": "1" });
  const verdictOf = async (command) =>
    (await project.terra("cage", "check", "--as-json", command)).json.verdict;
  expect([await verdictOf("git stash -a"), await verdictOf("git stash push --all")]).toEqual([
    "ask",
    "ask",
  ]);
  expect(await verdictOf("git stash -u")).not.toBe("ask");
});
