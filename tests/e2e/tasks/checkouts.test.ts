import { describe, expect, test } from "bun:test";
import { backlogOf, modelFor } from "../../support/backlog.ts";
import { withBubblewrap } from "../../support/bubblewrap.ts";
import { textOf } from "../../support/mock.ts";
import {
  BARE_CALC,
  bash,
  call,
  edit,
  LONG,
  read,
  sampled,
  say,
  tempProject,
  write,
} from "../../support/project.ts";
import { NODE_TEST } from "../../support/proof.ts";

const many = (folder) =>
  Object.fromEntries(Array.from({ length: 250 }, (_, at) => [`${folder}/f${at}.txt`, ""]));
const NODE = {
  ...BARE_CALC,
  ".gitignore": "node_modules\n",
  "calc.js": 'exports.add = (a, b) => require("dep").minus(a, b);\n',
  "node_modules/dep/index.js":
    "exports.minus = (a, b) => a - b;\nexports.plus = (a, b) => a + b;\n",
  "node_modules/dep/package.json": "{}",
  ...many("node_modules/other"),
};
const isolated = async (
  project,
  replies,
  flags,
  env = {},
) => (await project.run(replies, "--isolate", ...flags, { env }));

describe.each(sampled(["new", "old", "off", "capless"]))(
  "with no new install (sandbox: %s)",
  (kind) => {
    const how = (project) =>
      kind === "off" ? [["--sandbox", "off"], {}] : [[], { PATH: withBubblewrap(project, kind) }];

    test.concurrent("a Node project passes its check, and writes to its dependencies stay private", async () => {
      using project = tempProject(NODE);
      const [flags, env] = how(project);
      const steps = [
        read("node_modules/dep/index.js"),
        bash("echo x > node_modules/note.log"),
        edit("calc.js", "minus", "plus"),
        bash("git commit -qam own"),
      ];
      const { verification, results, changed } = await isolated(project, steps, [
        ...NODE_TEST,
        ...flags,
      ], env);
      expect([verification.verdict, results[1], results[4], changed]).toEqual([
        "proved",
        expect.stringContaining("exports.minus"),
        "(no output)",
        ["calc.js"],
      ]);
      expect(project.exists("node_modules/note.log")).toBe(false);
    });

    test.concurrent("an editable install tests the checkout's own code", async () => {
      const test =
        "import unittest, calc\nclass T(unittest.TestCase):\n  def test_add(self): self.assertEqual(calc.add(2, 3), 5)\n";
      using project = tempProject({
        ".gitignore": ".venv\n",
        "src/calc.py": "def add(a, b): return a - b\n",
        "test_calc.py": test,
        ...many(".venv/share"),
      });
      project.sh(
        'python3 -m venv --without-pip .venv; echo $PWD/src > "$(echo .venv/lib/*/site-packages)/__editable__.calc.pth"',
      );
      const [flags, env] = how(project);
      const { verification } = await isolated(project, [edit("src/calc.py", "-", "+")], [
        "--check",
        ".venv/bin/python -m unittest",
        ...flags,
      ], env);
      expect(verification.verdict).toBe("proved");
    });
  },
);

test("an edit to an installed package proves nothing", async () => {
  using project = tempProject(NODE);
  const { verification } = await isolated(
    project,
    [bash("sed -i 's/a - b/a + b/' node_modules/dep/index.js")],
    NODE_TEST,
  );
  expect([verification.verdict, project.read("node_modules/dep/index.js")]).toEqual([
    "needs_review",
    NODE["node_modules/dep/index.js"],
  ]);
});

test("what is hidden in the user's checkout is hidden in a task's", async () => {
  using project = tempProject({
    ".gitignore": ".env\nbig\n",
    ".env": "KEY=first-secret",
    "big/.env": "KEY=second-secret",
    ...many("big"),
  });
  const { results } = await isolated(project, [
    bash("ls big | wc -l; grep -rs secret ."),
  ], []);
  expect(results[0]).toStartWith("250\n[Exit");
});

test("two tasks can listen on the same port, and neither sees the other", async () => {
  using project = tempProject();
  const both = Promise.withResolvers();
  let arrived = 0;
  const play = (name) => [
    write(name, name),
    bash("python3 -m http.server 8123", { background: true }),
    () => (++arrived === 2 && both.resolve(),
      both.promise.then(() =>
        bash(
          "until curl -s localhost:8123 > /tmp/page; do sleep .1; done; grep -o '[A-Z]*PAGE' /tmp/page | sort -u > seen",
        )
      )),
  ];
  using model = modelFor({ APAGE: play("APAGE"), BPAGE: play("BPAGE") });
  const { add, work } = backlogOf(project, model.env);
  const ids = [await add("APAGE"), await add("BPAGE")];
  await work("-j", "2");
  expect(ids.map((id) => project.sh(`git show terra/${id}:seen`))).toEqual(["APAGE", "BPAGE"]);
});

test("a task's hook starts in its checkout, and is the script that the user trusted", async () => {
  using project = tempProject({
    "hook.sh": "touch ~/committed",
    ".terra/config.toml": '[[hooks]]\nevent = "prompt"\ncommand = "sh hook.sh"\n',
  });
  project.write("hook.sh", "pwd > ~/where");
  await project.terra("trust");
  const { changed } = await isolated(project, [write("a", "")], []);
  expect([project.read("../home/where"), project.exists("../home/committed"), changed]).toEqual([
    expect.stringContaining("/checkouts/"),
    false,
    ["a"],
  ]);
});

test("a worktree that the user made has the repository's memory, trust and grants", async () => {
  using project = tempProject({ ".terra/constitution.toml": '[sandbox]\nenv = ["FIRST"]\n' });
  await project.terra("trust");
  await project.terra("memory", "add", "Deploys go through the blue pipeline");
  project.sh("git worktree add -q ../linked; mkdir ../fake; cp ../linked/.git ../fake/");
  const there = { cwd: "../linked", env: { FIRST: "1", SECOND: "2" } };
  const echo = async () =>
    (await project.run([bash("sh -c 'env | grep -c -e FIRST -e SECOND'")], there)).results[0];
  expect(await echo()).toBe("1");
  await project.constitution('[sandbox]\nenv = ["FIRST", "SECOND"]\n');
  expect(await echo()).toBe("2");
  const recall = async (cwd) =>
    (await project.terra("memory", "query", "deploys", { cwd })).stdout.includes("blue");
  expect([await recall("../linked"), await recall("../fake")]).toEqual([true, false]);
});

test("workers run side by side on the working tree as it is, and a conflict is reported", async () => {
  using project = tempProject({ "a.txt": "1\n2\n3\n4\n5\n", "b.txt": "b\n", "gone.txt": "" });
  project.write("mine.txt", "uncommitted");
  const all = Promise.withResolvers();
  let arrived = 0;
  const meet = (reply) => () => (++arrived === 3 && all.resolve(), all.promise.then(() => reply));
  const tasks = ["ONE", "TWO", "THREE"].map((task) => ({ role: "worker", task }));
  using model = modelFor({
    ONE: [meet(bash("sed -i s/1/one/ a.txt; cp mine.txt copy.sh; chmod +x copy.sh; rm gone.txt"))],
    TWO: [meet(edit("a.txt", "5", "five")), edit("b.txt", "b", "two")],
    THREE: [meet(edit("b.txt", "b", "three"))],
    Delegate: [call("delegate", { tasks }), say("Done.")],
  });
  const { json } = await project.terra("run", "Delegate", "--as-json", { env: model.env });
  expect([json.changed, project.sh("cat a.txt b.txt; test -x copy.sh && cat copy.sh")])
    .toEqual([["a.txt", "b.txt", "copy.sh", "gone.txt"], "one\n2\n3\n4\nfive\ntwo\nuncommitted"]);
  expect(textOf(model.requests.at(-1))).toMatch(
    /2 of 3 succeeded[^]*Not taken: b.txt: it conflicts[^]*\+three/,
  );
  await project.terra("undo");
  expect(project.sh("git status --porcelain")).toBe("?? mine.txt");
});

test("a linked worktree with no rules of its own writes the main one's, and can revoke their trust", async () => {
  using project = tempProject();
  project.sh("git worktree add -q ../linked");
  project.write(".terra/config.toml", 'approval = "ask"\nsandbox = "off"\n');
  await project.terra("trust");
  const there = (...args) => project.terra(...args, { cwd: "../linked" });
  await there("config", "set", "--project", "provider.model", "small");
  const inForce = async () => {
    const { json } = await there("config", "show", "--as-json");
    return ["approval", "sandbox", "provider.model"].map((key) => json[key].value);
  };
  expect(await inForce()).toEqual(["ask", "off", "small"]);
  await there("trust", "--revoke");
  expect(await inForce()).toEqual(["ask", "on", "small"]);
});

test("in a project below home, a task's own files are its own however their paths are spelt", async () => {
  using project = tempProject({ "a.txt": "a\n" }, { folder: "home/shop" });
  const steps = [bash("echo at file://$PWD/a.txt; false"), read(`/${project.home}/./shop/a.txt`)];
  const { results } = await isolated(project, steps, []);
  expect(results).toEqual([expect.not.stringContaining("Sandbox"), "1\ta"]);
});

test("a checkout goes whole, with read-only folders", async () => {
  using project = tempProject({}, { unprivileged: true });
  const { code } = await isolated(
    project,
    [bash("mkdir -p build/a; chmod a-w build; touch b")],
    [],
  );
  expect([code, project.sh("cd ~/.terra; find checkouts trash -mindepth 1")]).toEqual([0, ""]);
});

test.if(LONG)("in a large repository, each wait is told of", async () => {
  using project = tempProject();
  project.sh("seq 10000 | xargs touch; git add .; git commit -qm many");
  const { of } = await isolated(project, [write("a", "")], []);
  expect(of("notice").map(({ text }) => text).join("\n"))
    .toMatch(/Checking out 10,000 files[^]*first copy of 10,000 files/);
});
