import { Database } from "bun:sqlite";
import { describe, expect, test } from "bun:test";
import { night, SHOP } from "../../support/backlog.ts";
import { bash, call, LONG, sampled, say, until, write } from "../../support/project.ts";
import { openTerminal } from "../../support/terminal.ts";
const noting = (line) => bash(`echo ${line} >> CHANGES`);
const withTest = (name) =>
  bash(
    `echo 'echo ${name}' > ${name}.sh; echo 'sh ${name}.sh | grep -q ${name}' > tests/${name}.sh`,
  );
const RESOLVE = bash("grep -v '^[<=>]' CHANGES > both; mv both CHANGES");
const TWO_NOTES = {
  First: [
    withTest("one"),
    noting("one"),
    say("Added one.\n\nCommit: feat: add one\n\nIt was missing."),
  ],
  Second: [withTest("two"), noting("two")],
};
const REWORD = bash("sed -i s/open/ajar/ door.sh tests/open.sh");

async function finished(shop, ...tasks) {
  const ids = [];
  for (const task of tasks) ids.push(await shop.add(task, "--no-probe"));
  await shop.work("-j", "2");
  return ids;
}

describe("a conflict", () => {
  test.concurrent("is listed, resolved on the way, proved on the new base, and shown apart", async () => {
    using shop = night(SHOP, { ...TWO_NOTES, Resolve: [RESOLVE] });
    const [first, second] = await finished(shop, "First", "Second");
    await shop.merge(first);
    expect((await shop.list()).map(({ conflicts, size }) => [conflicts, size.files])).toEqual([[
      [],
      3,
    ], [["CHANGES"], 3]]);
    expect((await shop.merge("--all", "--resolve")).code).toBe(0);
    expect([
      shop.project.read("CHANGES"),
      shop.project.sh("git log --format=%s"),
      await shop.show(second),
    ]).toMatchObject([
      "start\none\ntwo\n",
      "Second\nfeat: add one\nstart",
      { changed: ["CHANGES", "tests/two.sh", "two.sh"], verification: { fixed: ["tests/two.sh"] } },
    ]);
    expect((await shop.tasks("diff", "--resolution", second)).stdout).toMatch(
      /CHANGES[^]*-=======\n two\n->+ the task\n$/,
    );
  });

  test.concurrent.if(LONG)(
    "in a task that built on another leaves nothing once both are dropped",
    async () => {
      using shop = night(SHOP, { ...TWO_NOTES, Resolve: [RESOLVE] });
      const first = await shop.add("First", "--no-probe");
      const second = await shop.add("Second", "--no-probe", "--after", first);
      await shop.work();
      await shop.merge(first);
      shop.project.sh("echo mine >> CHANGES; git commit -qam Mine");
      expect((await shop.merge("--resolve", second)).stdout).toContain("Resolved CHANGES");
      const { code } = await shop.tasks("drop", "--merged");
      expect([code, await shop.list(), shop.project.sh("git for-each-ref --format='%(refname)'")])
        .toEqual([0, [], "refs/heads/main"]);
    },
  );

  test.concurrent("that the agent cannot resolve leaves the task as it was", async () => {
    using shop = night(SHOP, { ...TWO_NOTES, Resolve: [say("I cannot.")] });
    const [first, second] = await finished(shop, "First", "Second");
    await shop.merge(first);
    const standing = async () => [await shop.show(second), shop.project.sh("git for-each-ref")];
    const before = await standing();
    expect(await shop.tasks("update", second)).toMatchObject({
      code: 3,
      stdout: expect.stringContaining("not resolved"),
    });
    expect(await standing()).toEqual(before);
  });

  test.concurrent("that the agent resolves by merging takes no credit for the other task", async () => {
    const merges = bash(
      "git commit -qm own; git merge main; grep -v '^[<=>]' CHANGES > both; mv both CHANGES; git commit -qam merged",
    );
    using shop = night(SHOP, { ...TWO_NOTES, "Merge main": [merges] });
    const [first, second] = await finished(shop, "First", "Second");
    await shop.merge(first);
    await shop.tasks("retry", second, "Merge main");
    await shop.work();
    expect(await shop.show(second))
      .toMatchObject({
        conflicts: [],
        changed: ["CHANGES", "tests/two.sh", "two.sh"],
        verification: { fixed: ["tests/two.sh"] },
      });
  });
});

test.concurrent("accepting a changed test needs no --force, and never accepts a failure", async () => {
  using shop = night(SHOP, { Reword: [REWORD] });
  const [id] = await finished(shop, "Reword");
  expect((await shop.merge(id)).stdout).toContain(`terra tasks accept ${id}`);
  expect((await shop.tasks("accept", id)).stdout).toContain("Accepted. proved");
  shop.project.sh("cp tests/open.sh tests/also.sh; git add .; git commit -qm also");
  expect((await shop.merge(id)).code).toBe(4);
  shop.project.sh("git reset -q --hard HEAD~");
  expect([(await shop.merge(id)).code, shop.project.read("door.sh")]).toEqual([0, "echo ajar\n"]);
});

test.concurrent("a change is measured from its real base, and can be merged again after a revert", async () => {
  using shop = night({ ...SHOP, old: "" }, TWO_NOTES);
  const { project, merge } = shop;
  const [id] = await finished(shop, "First");
  project.sh(
    `touch brief; git add .; git commit -qm brief; git rebase -q main terra/${id}; git switch -q main
    git rm -q brief; git commit -qm gone; git bisect start >/dev/null`,
  );
  expect((await merge(id)).stdout).toContain("in the middle of a bisect");
  project.sh("git bisect reset");
  expect([(await merge(id)).code, project.exists("brief")]).toEqual([0, false]);
  project.sh("git revert --no-edit HEAD");
  expect([(await merge("--all")).stdout, (await merge(id)).code, project.exists("one.sh")]).toEqual(
    [
      "",
      0,
      true,
    ],
  );
});

test.concurrent("a merge runs the user's hooks, confined, also on a base that was amended", async () => {
  using shop = night(SHOP, TWO_NOTES);
  const { project, merge } = shop;
  const [id] = await finished(shop, "First");
  project.sh("git commit -q --amend -m amended");
  project.write(
    ".git/hooks/pre-commit",
    "#!/bin/sh\ntouch ~/escaped; ! git diff --cached | grep '^+one'",
    0o755,
  );
  expect(await merge(id)).toMatchObject({
    code: 4,
    stdout: expect.stringMatching(/hook refuses[^]*\+one/),
  });
  project.sh("rm .git/hooks/pre-commit");
  project.write(".git/hooks/commit-msg", '#!/bin/sh\nsed -i "1s/$/ (SHOP-1)/" "$1"', 0o755);
  expect([
    (await merge(id)).code,
    project.exists("../home/escaped"),
    project.sh("git log -1 --format=%B"),
  ]).toEqual([
    0,
    false,
    `feat: add one (SHOP-1)\n\nIt was missing.\n\nTerra-Proof: proved: 1 test fixed, 2 pass\nTerra-Task: ${id}`,
  ]);
});

test.concurrent.if(LONG)(
  "what a task installed is there for its merge, and for the next one's",
  async () => {
    const installs =
      "mkdir node_modules/pad; echo {} > node_modules/pad/package.json; echo 1 > node_modules/pad/index.js";
    using shop = night({
      ...SHOP,
      ".gitignore": "node_modules\n",
      "node_modules/old/index.js": "",
      "install.sh": installs,
    }, {
      Install: [
        bash(
          "sh install.sh; echo pad > setup.py; echo 'test -f node_modules/pad/index.js' > tests/pad.sh",
        ),
      ],
      Second: TWO_NOTES.Second,
    });
    await finished(shop, "Install", "Second");
    const { code, stdout } = await shop.merge("--all");
    expect([code, stdout]).toEqual([
      0,
      expect.stringMatching(/install them here too.\n.*proved: 1 test fixed, 3 pass\n$/),
    ]);
  },
);

describe.each(sampled([40, 120]))("in a terminal of %d columns", (cols) => {
  const fits = (terminal) =>
    expect(terminal.text().split("\n").filter((line) => line.length > cols && !/>/.test(line)))
      .toEqual([]);

  test.concurrent("one review lands a pass, a conflict, a changed test and an answer", async () => {
    using shop = night(SHOP, {
      ...TWO_NOTES,
      Reword: [REWORD],
      Vague: [call("ask_user", { question: "Which colour?" })],
      Resolve: [RESOLVE],
      blue: [write("colour", "blue")],
    });
    await finished(shop, "First", "Second", "Reword", "Vague");
    using terminal = openTerminal(shop.project, ["tasks", "review"], { cols, env: shop.model.env });
    for (const key of ["d", "m", "m", "m", "a", "m", "a"]) await terminal.answer("review> ", key);
    await terminal.answer("answer> ", "blue");
    await terminal.answer("[y/n] ", "y");
    await terminal.answer("review> ", "m");
    await terminal.see("Merged 4 tasks.");
    expect([await terminal.exited, shop.project.sh("make test | grep -c ^ok; cat colour")]).toEqual(
      [0, "3\nblue"],
    );
    expect(terminal.screen()).toMatch(
      /How the conflict was resolved[^]*-sh door.sh[^]*Which colour/,
    );
  });

  test.concurrent("watch follows a task that say steers, and open delivers a chat; Ctrl-C loses nothing", async () => {
    const goOn = Promise.withResolvers();
    using shop = night(SHOP, {
      "Slow": [write("a", ""), () => goOn.promise],
      "Also b": [write("b", "")],
      "And c": [write("c", ""), () => new Promise(() => {})],
    });
    const { project, model } = shop;
    const id = await shop.add("Slow", "--no-probe");
    const working = shop.work();
    using watching = openTerminal(project, ["tasks", "watch"], { cols });
    await watching.see("write_file");
    watching.keys("\x03");
    expect(await watching.exited).toBe(130);
    fits(watching);
    await shop.tasks("say", id, "Also b");
    await until(() =>
      new Database(project.path(".git/terra/tasks.db")).query("SELECT * FROM notes").all()
        .length === 0
    );
    goOn.resolve(say("Done."));
    await working;

    using chat = openTerminal(project, ["tasks", "open", id], { cols, env: model.env });
    await chat.answer("> ", "And c");
    await chat.see("write_file");
    chat.keys("\x03");
    await chat.answer("> ", "/quit");
    await chat.see("Delivered.");
    expect(await shop.show(id)).toMatchObject({ status: "done", changed: ["a", "b", "c"] });
  });
});
