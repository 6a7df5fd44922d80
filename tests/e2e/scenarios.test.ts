// Two everyday tasks, at a terminal, with the sandbox on and no file edited by hand.
import { expect, test } from "bun:test";
import { bash, CALC, edit, LONG, read, say, tempProject } from "../support/project.ts";
import { openTerminal } from "../support/terminal.ts";

const prompts = async (project) =>
  (await project.terra("audit", "export")).stdout.match(/kind\\?":\s?\\?"approval/g).length;

test("a bug in a monorepo, from a sub-folder, whose tests need a local database and a .env", async () => {
  using database = Bun.listen({
    hostname: "127.0.0.1",
    port: 0,
    socket: {
      data: (socket, password) =>
        void socket.end(`${password}` === "s3cret-password" ? "[2,3]" : "[]"),
    },
  });
  using project = tempProject({
    ".gitignore": ".env\n",
    "package.json": '{ "workspaces": ["packages/*"], "scripts": { "test": "exit 1" } }',
    "packages/api/package.json": '{ "name": "api", "scripts": { "test": "node --test" } }',
    "packages/api/total.js": "exports.total = (rows) => rows.reduce((a, b) => a * b);\n",
    "packages/api/total.test.js": `const { test } = require("node:test");
const { text } = require("node:stream/consumers");
const env = require("node:util").parseEnv(require("node:fs").readFileSync(".env", "utf8"));
test("totals the orders", async () => {
  const socket = require("node:net").connect(env.DB_PORT, "127.0.0.1");
  socket.write(env.DB_PASSWORD);
  require("node:assert").equal(require("./total.js").total(JSON.parse(await text(socket))), 5);
});
`,
  });
  project.write("packages/api/.env", `DB_PORT=${database.port}\nDB_PASSWORD=s3cret-password\n`);
  const script = project.script([
    read("total.js"),
    bash("cat .env"),
    edit("total.js", "a * b", "a + b"),
    say("It adds now."),
  ]);
  using terminal = openTerminal(project, ["--script", script], { cwd: "packages/api" });
  await terminal.answer("terra> ", "/goal fix the wrong total in total.js");
  await terminal.see("packages/api/.env");
  await terminal.answer("allow? ", "s");
  await terminal.see(`port ${database.port}`);
  await terminal.answer("allow? ", "s");
  await terminal.see("Verified.");
  expect([await prompts(project), project.sh("git status --short")]).toEqual([
    2,
    " M packages/api/total.js",
  ]);
  expect(project.sh("cat .terra/sessions/*.jsonl")).not.toContain("s3cret-password");
});

test.if(LONG)(
  "a feature that changes a test and adds a dependency, then a commit with hooks and a push",
  async () => {
    using project = tempProject({
      ...CALC,
      "calc.js": "exports.add = (a, b) => a + b;\n",
      ".gitignore": "node_modules\n",
    });
    project.write("../money/package/package.json", '{ "name": "money", "version": "1.0.0" }');
    project.write("../money/package/index.js", 'module.exports = (amount) => "$" + amount;');
    project.sh(
      "tar -czf ../money.tgz -C ../money package; git init -q --bare ../origin; git remote add origin ../origin",
    );
    project.write(".git/hooks/pre-commit", "#!/bin/sh\ntouch ../pre-commit-ran", 0o755);
    project.write(".git/hooks/pre-push", "#!/bin/sh\ntouch ../pre-push-ran", 0o755);
    using registry = Bun.serve({
      hostname: "127.0.0.1",
      port: 0,
      fetch: ({ url }) =>
        url.endsWith(".tgz") ? new Response(Bun.file(`${project.base}/money.tgz`)) : Response.json({
          name: "money",
          "dist-tags": { latest: "1.0.0" },
          versions: {
            "1.0.0": { name: "money", version: "1.0.0", dist: { tarball: `${url}/-/money.tgz` } },
          },
        }),
    });
    project.write("../home/.npmrc", `registry=${registry.url}\naudit=false\nfund=false\n`);
    const script = project.script([
      bash("npm install money"),
      edit("calc.js", "a + b", 'require("money")(a + b)'),
      edit("calc.test.js", "5)", '"$5")'),
      say("Sums are money now."),
      bash("git add -A && git commit -qm 'Show sums as money' && git push origin main", {
        outside: true,
      }),
      say("Pushed."),
    ]);
    using terminal = openTerminal(project, ["--script", script]);
    await terminal.answer("terra> ", "/goal show sums as money, with the money package");
    await terminal.see("npm install money");
    await terminal.answer("allow? ", "y");
    await terminal.see('+  assert.equal(add(2, 3), "$5");');
    await terminal.answer("allow? ", "y");
    await terminal.see("Verified.");
    await terminal.answer("goal> ", "commit it and push");
    await terminal.answer("allow? ", "y");
    await terminal.see("Pushed.");
    expect(await prompts(project)).toBe(3);
    expect(
      project.sh(
        "git -C ../origin show --format=%s --name-only main; git status --short; ls .. | grep ran",
      ),
    ).toBe(
      "Show sums as money\n\ncalc.js\ncalc.test.js\npackage-lock.json\npackage.json\npre-commit-ran\npre-push-ran",
    );
  },
);
