import { describe, expect, test } from "bun:test";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { withBubblewrap } from "../../support/bubblewrap.ts";
import { isSleeping } from "../../support/processes.ts";
import { CALC, sampled, tempProject, until } from "../../support/project.ts";
import { RIGHT_SUM, suite } from "../../support/proof.ts";

const under = (kind) => (project) => [{ env: { PATH: withBubblewrap(project, kind) } }];
const PLACES = {
  "an overlay": () => [],
  "an overlay that Terra mounts for an old bubblewrap": under("old"),
  "a copy mounted by an old bubblewrap": under("old and capless"),
  "a copy, with the sandbox off": () => ["--sandbox", "off"],
};

/** A fix with a new test, neither of them committed. */
function fixed() {
  const project = tempProject({
    ...CALC,
    "calc.test.js": suite({ zero: "add(0, 0) === 0" }),
    ".gitignore": "kept\n",
  });
  project.write("kept/data", "ignored, and needed");
  project.write("calc.js", RIGHT_SUM);
  project.write("calc.test.js", suite({ zero: "add(0, 0) === 0", sums: "add(2, 3) === 5" }));
  return project;
}

const ON_OLD_WORK = "grep -q 'a - b' calc.js";
const everyFile = (project) =>
  project.sh(
    "find . -type f -not -path './.git/*' -not -path './.terra/*' -printf '%p %i %s %T@ %C@\\n' | sort",
  );

for (const [place, flagsFor] of sampled(Object.entries(PLACES))) {
  describe(`in ${place}`, () => {
    test("the extra runs see ignored files, and touch none of the user's", async () => {
      using project = fixed();
      const before = everyFile(project);
      const check =
        `test -f kept/data || exit 9; if ${ON_OLD_WORK}; then rm -r kept package.json; touch new; fi; node --test`;
      const { json } = await project.terra(
        "verify",
        "--as-json",
        "--check",
        check,
        ...flagsFor(project),
      );
      expect(json.verification).toMatchObject({
        verdict: "proved",
        fixed: ["calc.test.js › sums"],
      });
      expect(everyFile(project)).toBe(before);
      expect(readdirSync(project.env.TMPDIR).filter((name) => name.startsWith("terra"))).toEqual(
        [],
      );
    });

    test("nor do they when Terra is killed in one", async () => {
      using project = fixed();
      const before = everyFile(project);
      const check = `if ${ON_OLD_WORK}; then rm -r kept; sleep 99; fi; node --test`;
      const flags = flagsFor(project);
      const child = project.spawn(
        ["verify", "--check", check, ...flags.filter((flag) => !flag.env)],
        flags.find((flag) => flag.env),
      );
      await until(() => isSleeping(project));
      child.kill("SIGKILL");
      await child.exited;
      expect(everyFile(project)).toBe(before);
    });
  });
}

test("mounted, the extra runs are at the workspace's own path", async () => {
  for (const flagsFor of Object.values(PLACES).slice(0, 3)) {
    using project = fixed();
    project.write("kept/path", project.dir);
    const check = 'test "$(pwd -P)" = "$(cat kept/path)" && node --test';
    expect((await project.terra("verify", "--check", check, ...flagsFor(project))).code).toBe(0);
  }
});

test("where the check does not pass in a copy, changed tests need review", async () => {
  using project = fixed();
  project.write("kept/path", project.dir);
  const check = 'test "$(pwd -P)" = "$(cat kept/path)" && node --test';
  const { code, stdout } = await project.terra("verify", "--check", check, "--sandbox", "off");
  expect([code, stdout]).toEqual([
    4,
    expect.stringMatching(/^needs review: The old tests could not be run[^]*calc.test.js/),
  ]);
  expect(existsSync(join(project.dir, "kept/data"))).toBe(true);
});
