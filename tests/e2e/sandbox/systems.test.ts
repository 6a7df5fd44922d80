import { expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { withBubblewrap } from "../../support/bubblewrap.ts";
import { bash, CALC, isRoot, lacks, tempProject } from "../../support/project.ts";

const doctorOf = async (project, env = {}) =>
  (await project.terra("doctor", "--as-json", "--provider", "dry-run", { env })).json.checks
    .filter(({ name }) => name.startsWith("sandbox"));

test("doctor tries the sandbox, with the project's toolchain, and leaves nothing behind", async () => {
  using project = tempProject(CALC);
  const checks = await doctorOf(project, { PATH: withBubblewrap(project, "old") });
  expect(checks.filter(({ status }) => status !== "ok")).toEqual([]);
  expect(checks.slice(1).map(({ name }) => name.replace("sandbox: ", ""))).toEqual(
    ["writes", "hidden file", "own server", "other servers", "here-document", "git write", "node"],
  );
  expect(checks.at(-1).detail).toContain("1 pass");
  expect(readdirSync(project.env.TMPDIR).filter((name) => /doctor/.test(name))).toEqual([]);
});

test.skipIf(lacks("root, to be two users", isRoot))(
  "as root in another user's repository, the owner is named",
  async () => {
    using project = tempProject();
    project.sh("git config --global safe.directory '*'; chown -R 65534:65534 .");
    const named = /belongs to \w+ \(uid 65534\)/;
    expect((await project.run([bash("touch made")])).results[0]).toMatch(named);
    expect(await doctorOf(project)).toMatchObject([{
      status: "problem",
      detail: expect.stringMatching(named),
    }]);
  },
);

const DEPENDENCIES = Object.fromEntries(
  Array.from({ length: 250 }, (_, at) => [`node_modules/dep/f${at}`, "users"]),
);

test.each([["old", "overlay"], ["capless", "overlay"], ["old and capless", "copy"]])(
  "under a bubblewrap that is %s, an ordinary user's task gets its dependencies as an own %s",
  async (kind, how) => {
    // The options of a mount are divided by commas and colons.
    using project = tempProject({ ".gitignore": "node_modules\n", ...DEPENDENCIES }, {
      unprivileged: true,
      folder: "a,b c",
    });
    const env = { PATH: withBubblewrap(project, kind) };
    const steps = [
      bash("echo own > node_modules/dep/f1; rm node_modules/dep/f2"),
      bash("cat node_modules/dep/f[0-2]; grep -c 'node_modules .* overlay' /proc/self/mountinfo"),
    ];
    const { results } = await project.run(steps, "--isolate", { env });
    expect(results[1]).toStartWith(`usersown\n${how === "overlay" ? 1 : 0}`);
    expect(project.read("node_modules/dep/f1")).toBe("users");
    expect(project.exists("../home/.terra/copies")).toBe(how === "copy");
  },
);

test.each(["old", "old and capless"])(
  "a view (%s) is the user's own, hides what is hidden, and can be rebuilt",
  async (kind) => {
    using project = tempProject(
      { ...CALC, ".gitignore": ".env\n.cache\n", ".env": "KEY=a-secret-value", ".cache/old": "" },
      { unprivileged: true, folder: "a,b c" },
    );
    project.write("calc.js", "exports.add = (a, b) => a + b;\n");
    const check = [
      kind === "old"
        ? "grep -q 'a,b.* overlay' /proc/self/mountinfo"
        : "test -d /tmp/.terra-*/copy",
      "test -O calc.js && test $(id -u) != 0",
      "! grep -rqs '^KEY' .env /tmp/.terra-* && rm -r .cache && mkdir .cache && grep -q 'a + b' calc.js",
    ].join(" && ");
    const env = { PATH: withBubblewrap(project, kind) };
    const { json } = await project.terra("verify", "--as-json", "--check", check, { env });
    expect([json.verification.verdict, project.exists(".cache/old")]).toEqual(["proved", true]);
  },
);
