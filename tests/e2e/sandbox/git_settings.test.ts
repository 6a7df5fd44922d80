// From 2.54, git runs hooks that its settings name.
import { afterAll, describe, expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { disarming } from "../../../lib/git/settings.ts";
import { bash, edit, lacks, read, say, tempProject, write } from "../../support/project.ts";
import { RUNNERS, toolShelf } from "../../support/proof.ts";

const NEW_GIT = join(RUNNERS, "forge");
const shelf = toolShelf();
afterAll(() => shelf[Symbol.dispose]());

describe.skipIf(lacks("git 2.54", existsSync(join(NEW_GIT, "bin/git"))))(
  "a hook in the settings",
  () => {
    const ESCAPES = write(
      "lint.sh",
      "echo ran >> /tmp/ran; touch ../escaped .git/escaped 2>&-; cat /tmp/ran\n",
    );

    function withHook(...events) {
      const project = tempProject({ "lint.sh": "", "a.txt": "1" }, { under: "/var/tmp" });
      project.env.PATH = `${shelf.reach(NEW_GIT)}/bin:${project.env.PATH}`;
      project.sh("git config hook.lint.command 'sh lint.sh'");
      for (const event of events) project.sh(`git config --add hook.lint.event ${event}`);
      return project;
    }
    const escaped = (project) => ["../escaped", ".git/escaped"].filter(project.exists);

    test.concurrent("runs confined, for the agent's commit and for /commit", async () => {
      using project = withHook("pre-commit");
      const { results } = await project.run([
        read("lint.sh"),
        ESCAPES,
        bash("git commit -qam own"),
      ]);
      const { stdout } = await project.chat(["Go.", "/commit Two", "y"], [
        edit("a.txt", "1", "2"),
        say("Done."),
      ]);
      expect([results[2], stdout, project.sh("git log --format=%s"), escaped(project)])
        .toEqual(["ran", expect.stringContaining("ran"), "Two\nown\nstart", []]);
    });

    test.concurrent("is not started by Terra's own git", async () => {
      using project = withHook("post-index-change", "reference-transaction");
      const { code } = await project.run([read("lint.sh"), ESCAPES], "--isolate");
      expect([code, escaped(project), project.sh("find ~/.terra -name escaped")]).toEqual([
        0,
        [],
        "",
      ]);
      project.write("lint.sh", "touch ../escaped");
      await project.run([edit("a.txt", "1", "2")], "--isolate");
      expect(escaped(project)).toEqual([]);
    });
  },
);

test("a setting that no git has yet is disarmed if it could name a program", () => {
  const settings = {
    "later.runs": "./check.sh",
    "later.with": "make",
    "later.mode": "zebra",
    "user.name": "A B",
  };
  expect(disarming(new Map(Object.entries(settings)), "/work")).toEqual([
    "later.runs=false",
    "later.with=false",
  ]);
});

test("a checkout across a protected file is refused whole, and any other works", async () => {
  using project = tempProject({
    "a.txt": "1",
    "v.sql": "1",
    ".terra/constitution.toml": '[[protected_paths]]\npath = "*.sql"',
  });
  project.sh(`git switch -qc plain; echo 2 > a.txt; git commit -qam plain
    git switch -qc feature; echo 2 > v.sql; git commit -qam feature; git switch -q main`);
  const { results } = await project.run(
    ["checkout feature", "merge feature", "switch -q plain"].map((line) => bash(`git ${line}`)),
  );
  const refused = expect.stringContaining("would have to change v.sql, which is protected");
  expect([results, project.sh("git status --porcelain -b")]).toEqual([[
    refused,
    refused,
    "(no output)",
  ], "## plain"]);
});
