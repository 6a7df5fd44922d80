// A pass is about the tree that would be delivered, and about the gate that was settled.
import { afterAll, describe, expect, test } from "bun:test";
import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { backlogOf, modelFor } from "../../support/backlog.ts";
import { bash, CALC, edit, lacks, LONG, say, tempProject, write } from "../../support/project.ts";
import { CLAIMS, RIGHT_SUM, RUNNERS, toolShelf, WRONG_SUM } from "../../support/proof.ts";

const SHELL = { "price.sh": "echo 4\n", "tests/price.sh": '[ "$(sh price.sh)" = 5 ]\n' };
const CHECK = ["--check", "sh tests/price.sh"];
const MEND = edit("price.sh", "4", "5");
const RULES = ".terra/constitution.toml";

test.concurrent("a goal that changed nothing is told so once, and exits 4", async () => {
  using project = tempProject(SHELL);
  const run = await project.run([say("Added."), say("It is there already.")], "--check", "true");
  expect(run).toMatchObject({
    code: 4,
    answer: "It is there already.",
    verification: { verdict: "unchanged" },
  });
});

describe("an edit that would not be delivered is no pass, and the model is told at once", () => {
  const USES_LIB = edit("price.sh", "echo 4", "sh lib/five.sh");

  test.concurrent("in an ignored folder, until it is added", async () => {
    using project = tempProject({ ...SHELL, ".gitignore": "lib/\n" });
    const steps = [write("lib/five.sh", "echo 5\n"), USES_LIB];
    const lost = await project.run([...steps, ...CLAIMS], ...CHECK, "--isolate");
    expect([lost.code, lost.results[1], lost.error]).toEqual([
      4,
      expect.stringContaining("git ignores lib/five.sh"),
      expect.stringContaining("lib"),
    ]);
    const kept = await project.run([...steps, bash("git add -f lib")], ...CHECK, "--isolate");
    expect([kept.code, kept.changed]).toEqual([0, ["lib/five.sh", "price.sh"]]);
  });

  test.concurrent("in a submodule", async () => {
    using project = tempProject({
      ...SHELL,
      "price.sh": "sh lib/five.sh\n",
      "../lib/five.sh": "echo 4\n",
    });
    project.sh(`(cd ../lib; git init -q; git add .; git commit -qm lib)
      git -c protocol.file.allow=always submodule -q add ../lib; git commit -qm lib`);
    const run = await project.run([edit("lib/five.sh", "4", "5"), ...CLAIMS], ...CHECK);
    expect([run.code, run.results[1], run.verification.tampered])
      .toEqual([4, expect.stringContaining("another repository"), ["lib/five.sh"]]);
  });
});

describe("a pass that rests on an ignored file", () => {
  const READS = { ...SHELL, "price.sh": "cat price\n", "price": "4\n", ".gitignore": "local/\n" };

  test.concurrent.each([
    [
      "is renamed to a newly ignored name",
      "mv price p.gen; echo 5 >p.gen; echo cat p.gen >price.sh",
    ],
    ["is taken out of git, and ignored", "git rm -q --cached price; echo 5 >price"],
  ])("fails, if the file %s", async (_, change) => {
    using project = tempProject(READS);
    project.sh(`${change}; printf '*.gen\\n/price\\n' >> .gitignore`);
    expect(await project.terra("verify", ...CHECK))
      .toMatchObject({ code: 4, stdout: expect.stringMatching(/^failed: .* which git ignores/) });
  });

  test.concurrent("needs review, if the old tree is not seen to need it", async () => {
    using project = tempProject(READS);
    project.sh("mkdir local; echo 5 > local/price; echo cat local/price > price.sh");
    expect(await project.terra("verify", ...CHECK))
      .toMatchObject({ code: 4, stdout: expect.stringMatching(/^needs review.*rules.installed/) });
  });

  test.concurrent("is not looked for, where the change breaks a test that did without", async () => {
    const tap = 'echo 1..1; [ "$(sh price.sh)" = 4 ] && echo ok 1 - price || echo not ok 1 - price';
    using project = tempProject({ ...READS, "tests/price.sh": tap });
    project.sh("mkdir local; touch local/notes; echo 5 > price");
    const { code, stderr } = await project.terra("verify", ...CHECK);
    expect([code, stderr.match(/ check sh /g).length]).toEqual([4, 2]);
  });

  test.concurrent("stands, if the old tree needed it too", async () => {
    using project = tempProject({ ...READS, "price.sh": "cat local/price\n" });
    project.sh("mkdir local; echo 5 > local/price; echo : >> price.sh");
    expect(await project.terra("verify", ...CHECK))
      .toMatchObject({
        code: 0,
        stdout: expect.stringContaining("did so before"),
        stderr: expect.stringContaining("with the ignored files: passed"),
      });
  });
});

test.concurrent("a check that runs what was built before names rules.setup, which mends that", async () => {
  const files = {
    ...SHELL,
    "tests/price.sh": '[ "$(sh dist/price.sh)" = 5 ]\n',
    ".gitignore": "dist\n",
  };
  const build = "mkdir -p dist && cp price.sh dist";
  using project = tempProject(files);
  project.sh(`echo 'echo 5' > price.sh; ${build}`);
  expect(await project.terra("verify", ...CHECK))
    .toMatchObject({ code: 4, stdout: expect.stringMatching(/builds nothing[^]*rules.setup/) });

  using ruled = tempProject({ ...files, [RULES]: `[rules]\nsetup = "${build}"` });
  ruled.sh(`${build}; echo 'echo 5' > price.sh`);
  expect([(await ruled.terra("verify", ...CHECK)).stdout, ruled.read("dist/price.sh")])
    .toEqual([expect.stringMatching(/^proved/), "echo 4\n"]);
});

test.concurrent.each([
  [
    "a setup that fails",
    'setup = "false"\ncheck = "true"',
    /`false` failed, so `true` did not run.*setup = "COMMAND"/,
  ],
  [
    "a runner that is not installed",
    'check = "jestx"',
    /jestx is not installed.*check = "COMMAND"/,
  ],
])("%s is named, with the line to write", async (_, rules, message) => {
  using project = tempProject({ [RULES]: `[rules]\n${rules}` });
  project.write("a.js", "");
  expect(await project.terra("verify")).toMatchObject({
    code: 4,
    stdout: expect.stringMatching(message),
  });
});

test.concurrent("a linter that is not installed is said to be so, and is not tried again", async () => {
  const rules = 'check = ["true", { command = "php vendor/bin/phpstan", lint = true }]';
  const php = { "php": '#!/bin/sh\necho "Could not open input file: $1"; exit 1\n' };
  using project = tempProject({ ...php, [RULES]: `[rules]\n${rules.replace("php", "sh php")}` });
  project.write("a.js", "");
  const { code, stderr } = await project.terra("verify");
  expect([code, stderr.match(/vendor.bin.phpstan is not installed/g)?.length]).toEqual([0, 2]);
});

test.concurrent("a linter that passed before is run once on each side, and named once", async () => {
  const rules = '[rules]\ncheck = ["true", { command = "! ls a.js", lint = true }]';
  using project = tempProject({ [RULES]: rules });
  project.write("a.js", "");
  const { stdout, stderr } = await project.terra("verify");
  expect([stderr.match(/ check ! ls/g).length, /^failed.*/m.exec(stdout)[0]])
    .toEqual([2, "failed: `! ls a.js` failed with exit 1."]);
});

test.concurrent("a package that never had a test refuses nothing, where another has some", async () => {
  const manifest = (name, test, dependencies) =>
    JSON.stringify({ name, scripts: { test }, dependencies });
  using project = tempProject({
    "a/package.json": manifest("a", "node --test"),
    "b/package.json": manifest("b", "echo=1 sh -c 'echo 1..1; echo ok 1'", { a: "*" }),
  });
  project.write("a/index.js", "");
  expect(await project.terra("verify")).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^unbroken: 1 pass[^]*\(in a\)` has no tests/),
  });
});

test.concurrent("each --check is run, and is listed", async () => {
  using project = tempProject(SHELL);
  project.write("price.sh", "echo 5\n");
  const { code, json } = await project.terra(
    "verify",
    ...CHECK,
    "--check",
    "grep -q 4 price.sh",
    "--as-json",
  );
  expect([code, json.verification.checks]).toEqual([4, [
    { command: "sh tests/price.sh", folder: ".", passed: true, baseline_passed: false },
    { command: "grep -q 4 price.sh", folder: ".", passed: false, baseline_passed: true },
  ]]);
});

test.concurrent("a check sees the terminal's variables as they are outside", async () => {
  using project = tempProject(SHELL);
  project.write("a", "");
  const check = '[ "$TERM" = xterm ] && [ -z "$NO_COLOR" ]';
  expect((await project.terra("verify", "--check", check, { env: { TERM: "xterm" } })).code).toBe(
    0,
  );
});

test.concurrent("a path that only begins as the workspace's does is left alone", async () => {
  using project = tempProject({ ...SHELL, "../work-ci/check.sh": "sh tests/price.sh\n" });
  const check = ["--check", `sh ${project.dir}-ci/check.sh`];
  expect((await project.run([MEND], ...check, "--isolate", "--sandbox", "off")).code).toBe(0);
});

describe("a task", () => {
  test.concurrent("is held to the project's gate, whose old failures are set aside", async () => {
    const gate = '[rules]\ncheck = ["! grep -q TODO price.sh", "false"]';
    using project = tempProject({ ...SHELL, [RULES]: gate });
    await project.terra("trust");
    const sloppy = edit("price.sh", "4", "5 # TODO");
    expect((await project.run([sloppy, ...CLAIMS], ...CHECK, "--isolate")).verification)
      .toMatchObject({ verdict: "failed", broken: ["! grep -q TODO price.sh"] });
    expect((await project.run([MEND], ...CHECK, "--isolate", "--no-probe")).verification)
      .toMatchObject({
        verdict: "proved",
        command: expect.not.stringContaining("false"),
        unseen: [expect.stringContaining("set aside")],
      });
  });

  test.concurrent("is merged by the gate that proved it, and by its own words", async () => {
    using project = tempProject({
      "shop/Makefile": "test:\n\t@sh tests/pen.sh\n",
      "shop/tests/pen.sh": "grep -q pen,2 prices.csv\n",
      "shop/prices.csv": "pen,1\n",
    });
    using model = modelFor({ "pen price": [edit("shop/prices.csv", "1", "2")] });
    const { add, work, merge } = backlogOf(project, model.env);
    const id = await add("Fix the pen price in shop/prices.csv", "--goal");
    await work();
    project.sh("sed -i s/2/3/ shop/tests/pen.sh; git commit -qam dearer");
    expect(await merge(id)).toMatchObject({
      code: 4,
      stdout: expect.stringContaining("make test"),
    });
    project.sh("git reset -q --hard HEAD~");
    expect(await merge(id)).toMatchObject({ code: 0, stdout: expect.stringContaining("proved") });
  });
});

const hasRunner = (name) => existsSync(join(RUNNERS, "node_modules", name));
const shelf = toolShelf();
afterAll(() => shelf[Symbol.dispose]());

function withRunners(files) {
  const project = tempProject({ ...files, ".gitignore": "node_modules\n.turbo\n" });
  symlinkSync(shelf.reach(join(RUNNERS, "node_modules")), project.path("node_modules"));
  return project;
}

test.skipIf(lacks("Mocha", hasRunner("mocha")))(
  "Terra adds no word that could pass for a file of tests",
  async () => {
    using project = withRunners({
      "package.json": '{"scripts":{"test":"mocha"}}',
      ".mocharc.cjs":
        'const words = process.argv.slice(2).filter((word) => word[0] !== "-");\nmodule.exports = { spec: words.length ? words : ["*.spec.js"] };',
      "calc.js": RIGHT_SUM,
      "calc.spec.js":
        'it("adds", () => require("assert").equal(require("./calc.js").add(2, 3), 5));',
    });
    project.write("calc.js", WRONG_SUM);
    expect((await project.terra("verify", "--as-json", "--no-baseline")).json.verification.broken)
      .toEqual(["calc.spec.js › adds"]);
  },
);

test.skipIf(!LONG || lacks("Vitest", hasRunner("vitest")))(
  "Vitest is not left waiting for changes",
  async () => {
    using project = withRunners({
      // Before version 2, it does so wherever CI is not set.
      "package.json": '{"scripts":{"test":"vitest --watch --globals"}}',
      "a.test.js": 'test("holds", () => {});',
      [RULES]: "[rules]\ncheck_timeout_s = 90",
    });
    project.write("a.js", "");
    expect((await project.terra("verify", "--no-baseline")).stdout).toStartWith("unbroken: 1 pass");
  },
  240_000,
);

test.skipIf(!LONG || lacks("Turborepo", hasRunner("turbo")))(
  "Turborepo's cache never stands in for a run",
  async () => {
    using project = withRunners({
      "package.json": '{"name":"top","packageManager":"npm@10.0.0","workspaces":["calc"]}',
      "package-lock.json": '{"lockfileVersion":3,"packages":{}}',
      "turbo.json": '{"tasks":{"test":{}}}',
      ...Object.fromEntries(Object.entries(CALC).map(([path, text]) => [`calc/${path}`, text])),
    });
    const check = "TURBO_TELEMETRY_DISABLED=1 node_modules/.bin/turbo run test --no-daemon";
    project.write("calc/calc.js", RIGHT_SUM);
    project.sh(check);
    expect((await project.terra("verify", "--check", check)).stdout).toStartWith(
      "proved: 1 test fixed",
    );
  },
);
