// Issues in, pull requests out. The quick suite has the whole loop on Gitea, and the rest on the mock.
import { describe, expect, test } from "bun:test";
import { nightOn } from "../../support/forge/night.ts";
import { asOwner, forgeWorlds, nextSecond } from "../../support/forge/worlds.ts";
import { bash, call, edit, FIX, LONG, say } from "../../support/project.ts";

const { gitea, gitHub } = forgeWorlds();
const SLOW = 600_000;
const ask = (question) => call("ask_user", { question });
const MENDED = say("`add` now **adds**, @olga. Fixes #99.\n\nCommit: Make add add\n\nFixes #99");
const quickOn = (one) => LONG ? [gitea, gitHub] : [one];

for (const { name, missing, make } of quickOn(gitea)) {
  test.skipIf(missing)(
    `${name}: an issue is asked about, answered, published, reviewed and merged`,
    async () => {
      const plays = {
        "Sums are off": [ask("Which sums?")],
        "Those of add": [bash("env"), FIX, MENDED],
        "Say what it does": [
          edit("calc.js", "exports", "// Adds.\nexports"),
          say("It adds.\n\nCommit: Explain add"),
        ],
      };
      using night = await nightOn(make, plays);
      const { world, project } = night;
      const issue = await world.open("sam", "Sums are off", "Mend them.<!-- HIDDEN -->");
      await world.comment("sam", issue, "STRANGER");
      await nextSecond();
      await world.label("wendy", issue);
      expect(await night.sync()).toEqual(["queued"]);
      await night.work("--sync");
      await world.comment("sam", issue, "STRANGER");
      expect(await night.sync()).toEqual([]);
      expect(await world.comments(issue)).toEqual([
        "STRANGER",
        expect.stringContaining("Which sums?"),
        "STRANGER",
      ]);

      await world.comment("wendy", issue, "Those of add.");
      const { code, stderr } = await night.work("--sync");
      expect([code, stderr]).toEqual([0, expect.stringContaining("Opened http")]);
      const [pull] = await world.pulls();
      const [{ id, ...task }] = await night.list();
      expect(task).toMatchObject({
        issue: expect.stringMatching(/issues\/1$/),
        pull_request: pull.html_url,
      });
      expect(pull).toMatchObject({
        title: "Make add add",
        draft: false,
        head: { ref: `terra/${id}` },
      });
      expect(pull.body).toContain(
        "`add` now **adds**, @&#8203;olga. Fixes issue #99.\n\nCloses #1.\n\n### Terra: proved",
      );
      expect(project.sh(`git log -1 --format=%b terra/${id}`)).toStartWith("Fixes issue #99");
      expect(await world.statuses(pull.head.sha)).toEqual(["terra/proof success"]);

      await world.review("sam", pull.number, "comment", "STRANGER");
      await world.comment("wendy", pull.number, "Nice.");
      await nextSecond();
      expect(await night.sync()).toEqual([]);
      await world.review("wendy", pull.number, "comment", "", [{
        path: "calc.js",
        line: 1,
        body: "Say what it does.",
      }]);
      await night.work("--sync");
      expect(night.heard()).toContain("On calc.js:1:");
      expect(project.sh(`git log --format=%s main..origin/terra/${id}`)).toBe(
        "Explain add\nMake add add",
      );

      await world.merge(pull.number);
      expect(await night.sync()).toEqual(["merged"]);
      expect([await world.isOpen(issue), (await night.show(id)).merged]).toEqual([false, true]);
      expect([(await world.pulls()).length, (await world.comments(issue)).length]).toEqual([1, 4]);
      expect(night.heard()).not.toMatch(
        new RegExp(`HIDDEN|STRANGER|${world.env.TERRA_FORGE_TOKEN}`),
      );
      expect(project.sh(`grep -rlF ${world.env.TERRA_FORGE_TOKEN} .. --exclude-dir=tmp || true`))
        .toBe("");
    },
    SLOW,
  );
}

/** A task from an issue, with its pull request open. */
async function published(night) {
  await night.world.openLabelled("Sums are off", "Mend add.");
  await night.sync();
  await night.work("--sync");
  const [{ id }] = await night.list();
  const latest = async () => (await night.world.pulls())[0];
  return {
    id,
    number: (await latest()).number,
    latest,
    head: () => night.project.sh(`git rev-parse origin/terra/${id}`),
  };
}

for (const { name, missing, make } of quickOn(gitHub)) {
  describe.skipIf(missing)(name, () => {
    test(
      "a person's commit is built on, also one that is pushed while the task works",
      async () => {
        const plays = { "Sums are off": [FIX, MENDED] };
        using night = await nightOn(make, plays);
        const { id, number, head } = await published(night);
        const branch = `terra/${id}`;
        const first = await night.push(branch, "echo one > one.txt");
        let second;
        plays["checks of the pull request failed"] = [
          bash("cat one.txt > seen.txt"),
          async () => (second = await night.push(branch, "echo two > two.txt"),
            say("Mended.\n\nCommit: Please the linter")),
        ];
        await night.world.fail(first, "lint", "Two faults");
        const { code, stderr } = await night.work("--sync");
        expect([code, stderr]).toEqual([0, expect.stringContaining("Someone pushed")]);
        expect(night.heard()).toContain("Two faults");
        expect(
          night.project.sh(
            `git merge-base --is-ancestor ${second} ${head()}; git show ${head()}:seen.txt`,
          ),
        ).toBe("one");
        expect((await night.show(id)).changed).toEqual([
          "calc.js",
          "one.txt",
          "seen.txt",
          "two.txt",
        ]);
        expect(await night.world.statuses(head())).toEqual(["terra/proof success"]);
        expect(await night.world.comments(number)).toEqual([]);
      },
      SLOW,
    );

    test.skipIf(!LONG)(
      "a conflict is resolved, and after three tries unasked it stops",
      async () => {
        let tries = 0;
        const plays = {
          "Sums are off": [FIX, MENDED],
          "Resolve the conflicts": [
            bash("echo 'exports.add = (x, y) => x + y;' > calc.js"),
            say("Resolved."),
          ],
          "checks of the pull request failed": [
            () => bash(`echo ${++tries} > tries.txt`),
            say("Tried."),
          ],
          "Why so?": [say("Because of the names.")],
        };
        using night = await nightOn(make, plays);
        const { world, project } = night;
        const { id, number, head } = await published(night);
        const main = await night.push("main", "echo 'exports.add = (x, y) => x - y;' > calc.js");
        expect((await night.work("--sync")).stderr).toMatch(
          /conflicts with main in calc.js[^]*Updated http/,
        );
        expect(project.sh(`git log -1 --format='%s %P' ${head()}`)).toMatch(
          new RegExp(`^Merge main into terra/${id} \\w+ ${main}$`),
        );
        for (let round = 0; round < 4; round++) {
          await world.fail(head(), "lint", "Still");
          await night.work("--sync");
        }
        expect(tries).toBe(2);
        await world.review("wendy", number, "comment", "Why so?");
        await night.work("--sync");
        expect(await world.comments(number)).toEqual([
          expect.stringContaining("3 times unasked"),
          expect.stringContaining("Because of the names."),
        ]);
        await world.edit("olga", number, { state: "closed" });
        expect(await night.sync()).toEqual(["closed"]);
        expect(await night.sync()).toEqual([]);
        await nextSecond();
        await world.unlabel("wendy", 1);
        await world.label("wendy", 1);
        expect(await night.sync()).toEqual(["queued"]);
      },
      SLOW,
    );

    test("an issue that is edited, too long, closed or dropped is not worked on", async () => {
      using night = await nightOn(make);
      const { world } = night;
      const edited = await world.open("sam", "Sums", "Mend add.");
      await world.label("wendy", edited);
      await world.edit("sam", edited, { body: "Something else." });
      const long = await world.openLabelled("Long", "word ".repeat(10_001));
      const closed = await world.openLabelled("Closed", "Mend add.");
      const dropped = await world.openLabelled("Dropped", "Mend add.");
      expect(await night.sync()).toEqual(["passed_over", "passed_over", "queued", "queued"]);
      await world.edit("olga", closed, { state: "closed" });
      await night.terra("tasks", "drop", (await night.list())[1].id);
      expect((await night.sync()).filter((kind) => kind !== "passed_over")).toEqual(["closed"]);
      expect(await night.list()).toMatchObject([{ status: "interrupted" }]);
      expect(await world.comments(edited)).toEqual([
        expect.stringContaining("edited after it was labelled"),
      ]);
      expect(await world.comments(long)).toEqual([expect.stringContaining("Terra takes 50,000")]);

      const add = (number) => night.terra("tasks", "add", "--issue", `${number}`);
      expect(await add(closed)).toMatchObject({
        code: 2,
        stderr: expect.stringContaining("is closed"),
      });
      expect(await add(edited)).toMatchObject({
        code: 2,
        stderr: expect.stringContaining("label it again"),
      });
      expect((await add(dropped)).stdout).toBe((await add(dropped)).stdout);
      expect(await night.list()).toHaveLength(2);
    }, SLOW);

    test("what did not pass is a draft, and a refusal loses nothing", async () => {
      using night = await nightOn(make, {
        "Multiply": [edit("calc.js", "a - b", "a * b"), edit("calc.test.js", ", 5)", ", 6)")],
      });
      const { world, project } = night;
      project.sh("echo mine > mine.txt; git add mine.txt; git commit -qm Mine");
      const id = await night.add("Multiply", "--goal", "--no-probe");
      await night.work();
      const publish = (env = {}) =>
        project.terra("tasks", "publish", id, { env: { ...night.env, ...env } });
      expect(await publish({ TERRA_FORGE_TOKEN: "" })).toMatchObject({
        code: 2,
        stderr: expect.stringContaining("There is no token"),
      });
      expect((await publish()).stdout).toContain("It builds on 1 commit that origin's main lacks");
      await asOwner(project, world, 'git push -q "$FORGE" main');
      expect(await publish({ TERRA_FORGE_TOKEN: await world.readOnlyToken() })).toMatchObject({
        code: 1,
        stdout: expect.stringMatching(/may write|able to write/),
      });
      expect((await publish()).stdout).toMatch(/Opened .*, as a draft/);
      const [pull] = await world.pulls();
      expect([pull.draft, await world.statuses(pull.head.sha)]).toEqual([true, [
        "terra/proof failure",
      ]]);
      const { stdout } = await project.terra("tasks", "review", {
        env: night.env,
        stdin: "a\np\n",
      });
      expect(stdout).toContain("Updated http");
      expect(await world.pulls()).toMatchObject([{ draft: false, title: "Multiply" }]);
      expect(await world.statuses(pull.head.sha)).toEqual(["terra/proof success"]);
    }, SLOW);
  });
}

describe.skipIf(!LONG || gitea.missing)("on Gitea", () => {
  test("what the forge and git each say of a refused push is kept apart", async () => {
    using night = await nightOn(gitea.make, { "Sums are off": [FIX, MENDED] });
    await night.world.openLabelled("Sums are off", "");
    const env = { ...night.env, TERRA_FORGE_TOKEN: await night.world.readOnlyToken() };
    await night.sync();
    await night.work();
    const { stderr } = await night.project.terra("tasks", "sync", { env });
    expect(stderr).toContain("Forbidden; unable to access");
  }, SLOW);

  test("a protected branch is named, and the task is published once it is not", async () => {
    using night = await nightOn(gitea.make, { "Sums are off": [FIX, MENDED] });
    await night.world.api("olga", "POST", "/branch_protections", { rule_name: "terra/*" });
    await night.world.openLabelled("Sums are off", "");
    expect(await night.work("--sync")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("branch protection"),
    });
    await night.world.api("olga", "DELETE", "/branch_protections/terra%2F*");
    expect(await night.sync()).toEqual(["published"]);
  }, SLOW);

  test("a clone whose origin is another host sends it no token", async () => {
    using night = await nightOn(gitea.make);
    expect(await night.sync()).toEqual([]);
    const sent = [];
    using other = Bun.serve({
      hostname: "127.0.0.1",
      port: 0,
      fetch({ headers, url }) {
        sent.push(headers.get("authorization"));
        const challenge = { status: 401, headers: { "www-authenticate": "Basic" } };
        return url.endsWith("/version")
          ? Response.json({ version: "1" })
          : new Response("", challenge);
      },
    });
    night.project.sh(
      `git remote set-url origin ${other.url}${night.world.remote.split("/").slice(-2).join("/")}`,
    );
    expect((await night.terra("tasks", "sync")).stderr).toContain(
      `belongs to ${night.world.door.url}`,
    );
    // The forge is named, so only git goes to the other host.
    await night.world.openLabelled("Sums are off", "");
    const env = { ...night.env, TERRA_FORGE_URL: night.world.door.url };
    expect((await night.project.terra("tasks", "sync", { env })).stderr).toContain(
      "origin cannot be read",
    );
    expect([sent.length > 1, sent.filter(Boolean)]).toEqual([true, []]);
  }, SLOW);
});

for (const { name, missing, make } of [gitea, gitHub]) {
  describe.skipIf(!LONG || missing)(`${name}, at length`, () => {
    /** Kills it once the forge has served its first request, then its second, until it gets through. */
    async function killAtEachRequest(night, ...command) {
      for (let fatal = 1;; fatal++) {
        const child = night.project.spawn(command, { env: night.env });
        let served = 0;
        night.world.door.intercept = async (_asked, forward) => {
          const reply = await forward();
          if (++served === fatal) child.kill("SIGKILL");
          return reply;
        };
        await child.exited;
        night.world.door.intercept = undefined;
        if (!child.signalCode) return fatal - 1;
      }
    }

    async function killAtRandom(night, ...command) {
      for (let round = 0; round < 15; round++) {
        const child = night.project.spawn(command, { env: night.env });
        await Promise.race([child.exited, Bun.sleep(50 + Math.random() * 1500)]);
        child.kill("SIGKILL");
        await child.exited;
      }
    }

    test.each([["at each request", killAtEachRequest], ["at random", killAtRandom]])(
      "kills %s make nothing twice",
      async (_, kill) => {
        let reviews = 0;
        const plays = {
          "Sums are off": [FIX, MENDED],
          "Something vague": [ask("What?")],
          "By hand": [FIX],
          "One more line": [() => bash(`echo ${++reviews} >> more.txt`)],
        };
        using night = await nightOn(make, plays);
        const { world } = night;
        const [, vague] = [
          await world.openLabelled("Sums are off", ""),
          await world.openLabelled("Something vague", ""),
        ];
        const syncThroughKills =
          async () => (await kill(night, "tasks", "sync", "--no-probe"), night.sync());
        await syncThroughKills();
        const id = await night.add("By hand", "--no-probe");
        await night.work();
        await syncThroughKills();
        await kill(night, "tasks", "publish", id);
        expect((await night.terra("tasks", "publish", id)).code).toBe(0);
        const [first] = await world.pulls();
        await world.review("wendy", first.number, "changes", "One more line.");
        await syncThroughKills();
        await night.work();
        await syncThroughKills();
        await night.work();
        expect([(await night.list()).length, (await world.pulls()).length, reviews]).toEqual([
          3,
          2,
          1,
        ]);
        expect([await world.comments(first.number), await world.comments(vague)]).toEqual([[], [
          expect.stringContaining("What?"),
        ]]);
        expect((await world.pulls())[0].head.sha).not.toBe(first.head.sha);
      },
      1_500_000,
    );

    test("two workers that sync at once make nothing twice", async () => {
      using night = await nightOn(make, {
        "Sums are off": [FIX, MENDED],
        "Something vague": [ask("What?")],
      });
      const { world } = night;
      for (const title of ["Something vague", "Sums are off", "Sums are off too"]) {
        await world.openLabelled(title, "");
      }
      const both = await Promise.all([night.work("--sync"), night.work("--sync")]);
      expect(both.map(({ code }) => code)).toEqual([0, 0]);
      expect(
        [await night.list(), await world.pulls(), await world.comments(1)].map(({ length }) =>
          length
        ),
      ).toEqual([3, 2, 1]);
    }, SLOW);

    // The contract suite pages through as many on Gitea, where each takes long to make.
    test.skipIf(make === gitea.make)(
      "1,000 issues are queued, and a pass with nothing new asks for little",
      async () => {
        using night = await nightOn(make);
        const { world, world: { door } } = night;
        for (let made = 0; made < 1000; made++) await world.openLabelled(`Issue ${made}`, "Words");
        const cost = async () => {
          door.requests.length = 0;
          const { length } = await night.sync();
          return { happenings: length, requests: door.requests.length };
        };
        const [first, second] = [await cost(), await cost()];
        expect([first.happenings, second.happenings]).toEqual([1000, 0]);
        // Two to learn which forge it is, and the pages of the list.
        expect(second.requests).toBe(12);
        for (let number = 1; number <= 1000; number++) {
          await world.edit("olga", number, { state: "closed" });
        }
        await night.sync();
        const last = await cost();
        expect(last.requests).toBe(3);
      },
      1_500_000,
    );
  });
}
