// `verify --pr` and the action. The same calls run on a real Gitea in the contract suite and the loop.
import { describe, expect, test } from "bun:test";
import fs from "node:fs";
import { dirname, join } from "node:path";
import { FORGE_TOOLS } from "../../support/forge/gitea.ts";
import { attach, forgeWorlds } from "../../support/forge/worlds.ts";
import { CALC, lacks, LONG, tempProject, TERRA } from "../../support/project.ts";

const ROOT = join(import.meta.dir, "../../..");
const { gitea, gitHub } = forgeWorlds();
const GREEN = { ...CALC, "calc.js": "exports.add = (a, b) => a + b;\n" };

/** Wendy's pull request, checked out. It changes the code, and what the test expects. */
async function changedExpectation(project, world) {
  project.sh(
    `git checkout -qb topic; sed -i 's/a + b/a * b/' calc.js; sed -i 's/, 5)/, 6)/' calc.test.js
    git commit -qam Multiply`,
  );
  await attach(project, world, "topic");
  return [await world.openPull("wendy", "topic"), project.sh("git rev-parse HEAD")];
}

for (const { name, missing, make } of LONG ? [gitHub, gitea] : [gitHub]) {
  test.skipIf(missing)(
    `${name}: one comment follows the verdict, which an approval changes`,
    async () => {
      using world = await make();
      using project = tempProject(GREEN);
      const [number, head] = await changedExpectation(project, world);
      const verify = () =>
        project.terra("verify", "--pr", `${number}`, "--check", "node --test", { env: world.env });
      await world.comment("sam", number, "<!-- terra:verify -->\nNot Terra's.");
      await world.review("sam", number, "approved", "Fine.");
      expect((await verify()).code).toBe(4);
      expect((await world.comments(number))[1]).toMatch(
        /needs review[^]*\+ +assert.equal\(add\(2, 3\), 6\)/,
      );
      expect(await world.statuses(head)).toEqual(["terra/proof failure"]);

      await world.review("olga", number, "approved", "Fine.");
      expect((await verify()).code).toBe(0);
      expect(await world.comments(number)).toEqual([
        expect.stringContaining("Not Terra's."),
        expect.stringContaining("`olga` approved that commit"),
      ]);
      expect(await world.statuses(head)).toEqual(["terra/proof success"]);

      project.append("calc.js", "// more\n");
      expect((await verify()).stderr).toContain(`The files differ from #${number} in calc.js`);
      project.sh("git checkout -qf main");
      expect((await verify()).stderr).toContain(`git fetch origin pull/${number}/head`);
    },
  );
}

describe.skipIf(gitHub.missing)("the action's step", () => {
  async function step(project, env) {
    const summary = join(project.base, "summary.md");
    const child = Bun.spawn(["sh", join(ROOT, "scripts/action/verify.sh")], {
      cwd: project.dir,
      stderr: "pipe",
      env: {
        ...project.env,
        PATH: `${dirname(TERRA)}:${project.env.PATH}`,
        GITHUB_ACTIONS: "true",
        GITHUB_STEP_SUMMARY: summary,
        CHECKS: "node --test\n",
        ...env,
      },
    });
    const { code, stderr } = await project.finish(child);
    return { code, stderr, summary: fs.readFileSync(summary, "utf8") };
  }

  test("with no token it asks the forge nothing, and annotates the line", async () => {
    using world = gitHub.make();
    using project = tempProject(GREEN);
    const [PULL] = await changedExpectation(project, world);
    const { code, stderr, summary } = await step(project, {
      PULL,
      BASE: "main",
      TERRA_FORGE_URL: world.door.url,
    });
    expect([code, world.door.requests]).toEqual([4, []]);
    expect(stderr).toContain("\n::warning file=calc.test.js,line=6,title=Changed expectation::");
    expect(summary).toStartWith("### Terra: needs review");
  });

  test("a fork passes with a token that only reads, and the repository's own branch does not", async () => {
    using world = gitHub.make();
    using project = tempProject(GREEN);
    const [PULL] = await changedExpectation(project, world);
    world.review("olga", PULL, "approved", "Fine.");
    const env = { ...world.env, TERRA_FORGE_TOKEN: world.readOnlyToken(), PULL };
    expect(await step(project, env)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("must be able to write"),
    });
    world.mock.issue(PULL).fork = true;
    expect(await step(project, env)).toMatchObject({
      code: 0,
      stderr: expect.stringContaining("comes from a fork"),
    });
  });
});

const ACTIONLINT = join(FORGE_TOOLS, "actionlint");

test.skipIf(lacks("actionlint", fs.existsSync(ACTIONLINT)))(
  "the action and its examples pass actionlint",
  () => {
    const text = (path) => fs.readFileSync(join(ROOT, path), "utf8");
    // It reads an action only through a workflow that uses it from a folder.
    using project = tempProject({
      "action.yml": text("action.yml"),
      ".github/workflows/verify.yml": text("docs/workflows/verify.yml").replace(
        "OWNER/terra@main",
        "./",
      ),
      ".github/workflows/night.yml": text("docs/workflows/night.yml"),
    });
    expect(project.sh(`${ACTIONLINT} || echo failed`)).toBe("");
  },
);
