import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { mkdirSync, watch } from "node:fs";
import { mockEndpoint } from "../support/mock.ts";
import {
  bash,
  edit,
  LONG,
  read,
  say,
  tempProject,
  TERRA,
  until,
  write,
} from "../support/project.ts";
import { treeOf } from "../support/tree.ts";

const LINES = "one\ntwo\nthree\nfour\n";

test.each([true, false])(
  "a shell command's every kind of change is undone and redone (git: %p)",
  async (git) => {
    using project = tempProject({
      ".gitignore": "*.log\n",
      "a.txt": LINES,
      "d/e/f": "deep",
      "swap": "file",
    }, { git });
    project.sh(
      `printf 'dr\\0aft' > draft.md; chmod 600 draft.md; echo l > x.log; ln -s a.txt link; mkdir empty; echo odd > $'caf\\xe9'; git init -q nested; echo n > nested/n`,
    );
    const before = treeOf(project.dir);
    const { changed } = await project.run([
      bash(
        `rm draft.md x.log link caf* swap; rmdir empty; mv d moved; ln -s moved d; mkdir swap; touch swap/in; echo m > nested/n
    cp -p a.txt /tmp/ref; sed -i s/one/ONE/ a.txt; touch -r /tmp/ref a.txt; chmod +x a.txt`,
      ),
    ]);
    const after = treeOf(project.dir);
    expect(changed).toEqual(
      expect.arrayContaining(["a.txt", "draft.md", "x.log", "moved/e/f", "nested/n"]),
    );
    expect((await project.terra("diff")).stdout).toContain("-one\n+ONE");
    expect((await project.terra("undo", "--preview")).stdout).toContain(
      "would be restored: draft.md",
    );
    expect(treeOf(project.dir)).toEqual(after);
    expect((await project.terra("undo")).code).toBe(0);
    expect(treeOf(project.dir)).toEqual(before);
    await project.terra("redo");
    expect(treeOf(project.dir)).toEqual(after);
    await project.terra("undo");
    expect(treeOf(project.dir)).toEqual(before);
  },
);

test("the user's edits before, between and after the agent's are kept, and so is the index", async () => {
  using project = tempProject({ "a.txt": LINES, "b.txt": LINES });
  project.sh("echo staged >> a.txt; git add a.txt; echo dirty >> a.txt");
  using mock = mockEndpoint([
    edit("b.txt", "one", "ONE"),
    () => (project.sh("sed -i s/two/mine/ b.txt; echo x > new"),
      bash("sed -i s/three/THREE/ b.txt")),
    say("ok"),
  ]);
  expect((await project.terra("run", "go", "--as-json", { env: mock.env })).json.changed).toEqual([
    "b.txt",
  ]);
  project.append("b.txt", "after\n");
  await project.terra("undo");
  expect(project.read("b.txt")).toBe("one\nmine\nthree\nfour\nafter\n");
  expect(project.sh("git status --short")).toBe("MM a.txt\n M b.txt\n?? new");
});

test("a conflict leaves that file alone, exits 3, and can be tried again by name", async () => {
  using project = tempProject({ a: LINES, b: LINES });
  await project.run([edit("a", "two", "agent"), edit("b", "two", "agent")]);
  project.sh("sed -i s/agent/user/ a");
  expect(await project.terra("undo", "--as-json")).toMatchObject({
    code: 3,
    json: { conflicts: ["a"], files: [{ path: "b" }] },
  });
  expect(project.read("a")).toContain("user");
  project.sh("sed -i s/user/agent/ a");
  expect((await project.terra("undo", "a")).code).toBe(0);
  expect(project.read("a")).toBe(LINES);
});

test("a file that the user made after a failed read stays", async () => {
  using project = tempProject();
  await project.run([read("input.csv"), bash("python3 -c 1")]);
  project.write("input.csv", "mine");
  expect((await project.terra("undo")).stdout).toContain("Nothing to undo");
  expect(project.read("input.csv")).toBe("mine");
});

test.each(["store", "content"])("a missing %s is an error that changes no file", async (what) => {
  using project = tempProject({ a: "1", b: "1" });
  await project.run([edit("a", "1", "2"), edit("b", "1", "3")]);
  if (what === "store") project.sh("rm -r ../home/.terra/checkpoints");
  else new Database(project.sh("ls $HOME/.terra/checkpoints/*.db")).run("DELETE FROM blobs");
  expect(await project.terra("undo")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("missing"),
  });
  expect(project.read("a") + project.read("b")).toBe("23");
});

test("files that a change of ignore rules reveals, or that leave an ignored folder, are not taken for new", async () => {
  using project = tempProject({ ".gitignore": "data/\nraw/\n", "src/a": "1" });
  project.sh("mkdir data raw; echo mine > data/x; echo mine > raw/y; sleep 0.05");
  const { receipt } = await project.run([
    bash("echo src/ > .gitignore; echo 2 > src/a; perl -e 'rename q(raw), q(kept)'"),
  ]);
  expect(receipt).toMatchObject({
    changed: [".gitignore", "kept/y", "raw/y", "src/a"],
    not_undoable: [],
  });
  await project.terra("undo");
  expect(["data/x", "raw/y", "src/a"].map(project.read)).toEqual(["mine\n", "mine\n", "1"]);
});

test("two Terras in one workspace each get their own changes", async () => {
  using project = tempProject({ "test.sh": "touch a; until [ -e b ]; do sleep 0.02; done" });
  const first = project.run([
    bash("sh test.sh"),
    bash("touch a2"),
  ]);
  await until(() => project.exists("a"));
  const second = await project.run([write("b", "x"), bash("touch b2")]);
  const { changed, receipt } = await first;
  expect([changed, receipt.unattributed, second.changed]).toEqual([["a2"], ["a"], ["b", "b2"]]);
  expect((await project.terra("audit", "verify")).code).toBe(0);
});

test("a linked worktree commits and undoes", async () => {
  using project = tempProject({ a: "1" });
  project.sh("git worktree add -q ../linked");
  await project.run([edit("a", "1", "2"), bash("git commit -qam two")], "-C", "../linked");
  await project.terra("undo", "-C", "../linked");
  expect(project.sh("cd ../linked; git log -1 --format=%s; cat a")).toBe("two\n1");
});

test("a background job's changes belong to the turn", async () => {
  using project = tempProject();
  const { changed } = await project.run([
    bash("until [ -e /tmp/go ]; do sleep 0.02; done; touch late; sleep 99", { background: true }),
    bash("touch /tmp/go; until [ -e late ]; do sleep 0.02; done"),
  ]);
  expect(changed).toEqual(["late"]);
});

test("a full disk stops the action before it happens", () => {
  using project = tempProject({ small: "1" });
  project.sh("head -c 3000000 /dev/urandom > big; mkdir ../home/.terra");
  const script = project.script([bash("rm big"), say("ok")]);
  const output = project.sh(
    `unshare -rm sh -c 'mount -t tmpfs -o size=1m none ~/.terra; ${TERRA} run go --no-stdin --events --script ${script}' || true`,
  );
  expect(output).toMatch(/disk is full|No space/);
  expect(project.exists("big")).toBe(true);
});

const ROUNDS = LONG ? 50 : 2;

test(
  `kill -9 at ${ROUNDS * 4} moments of a run and an undo loses nothing and breaks no repository`,
  async () => {
    const names = Array.from({ length: 12 }, (_, index) => `d/f${index}`);
    const moments = await fc.sample(fc.nat(999), { seed: 7, numRuns: ROUNDS * 2, unbiased: true });
    let kills = 0;
    await Promise.all([0, 1].map(async (half) => {
      using project = tempProject(
        Object.fromEntries(names.map((name) => [name, `old ${name}\n`.repeat(4000)])),
      );
      project.sh(
        `git init -q nested; cd nested; echo 1 > n; git add n; git commit -qm n; echo 2 > n; git stash -q; cd ..
      git -c protocol.file.allow=always submodule add -q ./nested module`,
      );
      const repositories = () =>
        project.sh(
          "for r in . nested module; do git -C $r rev-parse HEAD; git -C $r ls-files -s; git -C $r stash list; done",
        );
      const [original, git] = [treeOf(project.dir), repositories()];
      const script = project.script([
        ...names.slice(0, 4).map((name) => ({
          tool_calls: [{
            name: "edit_file",
            arguments: { path: name, old_text: "old", new_text: "new", replace_all: true },
          }],
        })),
        bash("rm d/f4 d/f5; mv d/f6 g; echo x > made"),
        write("e/new", "x"),
        say("ok"),
      ]);
      const store = `${project.home}/.terra/checkpoints`;
      mkdirSync(store, { recursive: true, mode: 0o700 });
      /** Counts Terra's writes to the files and to its store, and kills it at the `last`. */
      const writesOf = async (args, last = Infinity) => {
        let writes = 0;
        const watchers = [project.dir, project.path("d"), store].map((folder) =>
          watch(folder, () => ++writes >= last && child.kill("SIGKILL"))
        );
        const child = project.spawn(args);
        await child.exited;
        for (const watcher of watchers) watcher.close();
        if (child.signalCode) kills++;
        return writes;
      };
      const commands = [["run", "go", "--script", script], ["undo"]];
      const totals = [];
      // The first round also fills the store, so the second is the one to go by.
      for (const args of [...commands, ...commands]) totals.push(await writesOf(args));
      for (const moment of moments.slice(half * ROUNDS, (half + 1) * ROUNDS)) {
        for (const [at, args] of commands.entries()) {
          await writesOf(args, totals[at + 2] * moment / 1000);
          for (const name of names.filter(project.exists)) {
            expect(["old", "new"].map((word) => `${word} ${name}\n`.repeat(4000))).toContain(
              project.read(name),
            );
          }
        }
        const { code, stdout, stderr } = await project.terra("undo");
        expect([code, stderr]).toEqual([0, ""]);
        // On a busy machine the command can act long after Terra's last sign of life.
        if (stdout.includes("--unattributed")) {
          expect((await project.terra("undo", "--unattributed")).code).toBe(0);
        }
        expect(treeOf(project.dir)).toEqual(original);
      }
      expect(repositories()).toBe(git);
      expect((await project.terra("audit", "verify")).code).toBe(0);
      expect((await project.run([], "--continue")).code).toBe(0);
    }));
    expect(kills).toBeGreaterThan(0);
  },
  240_000,
);

test("a conflict that still waits is named when undo moves past it", async () => {
  using project = tempProject({ a: LINES });
  await project.run([write("first", "1")]);
  await project.run([edit("a", "two", "agent")]);
  project.sh("sed -i s/agent/user/ a");
  expect((await project.terra("undo")).code).toBe(3);
  expect((await project.terra("undo")).stdout).toMatch(
    /removed: first\nstill not undone.*terra undo a/,
  );
  expect((await project.terra("undo")).stdout).toMatch(/still not undone.*terra undo a/);
  project.sh("sed -i s/user/agent/ a");
  await project.terra("undo", "a");
  expect((await project.terra("undo")).stdout).toBe("Nothing to undo.\n");
  expect((await project.terra("redo")).stdout).toBe("changed again: a\n");
});

test("a moved file stays where it is, if the user has since taken its old name", async () => {
  using project = tempProject({}, { git: false });
  project.write("notes", "the only copy");
  await project.run([bash("mv notes archive")]);
  project.write("notes", "new notes");
  const { code, json } = await project.terra("undo", "--as-json");
  expect([code, json.conflicts, project.read("archive")]).toEqual([
    3,
    ["notes", "archive"],
    "the only copy",
  ]);
});

test("the user's edit comes back, if the agent made the file and then removed it with that edit", async () => {
  using project = tempProject({}, { git: false });
  const saves = () => (project.write("notes", "mine"), bash("rm notes"));
  using endpoint = mockEndpoint([write("notes", "draft"), saves, say("Done.")]);
  const { json } = await project.terra("run", "go", "--model", "m", "--as-json", {
    env: endpoint.env,
  });
  await project.terra("undo");
  expect([json.changed, project.read("notes")]).toEqual([["notes"], "mine"]);
});
