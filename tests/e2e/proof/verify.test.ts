import { describe, expect, test } from "bun:test";
import { mockEndpoint } from "../../support/mock.ts";
import { CALC, say, tempProject } from "../../support/project.ts";
import { RIGHT_SUM, suite } from "../../support/proof.ts";

const RULES = ".terra/constitution.toml";

/** A branch with one commit that writes `changes`. */
function branched(files, changes) {
  const project = tempProject(files);
  for (const [name, text] of Object.entries(changes)) project.write(name, text);
  project.sh("git checkout -qb topic && git add -Af && git commit -qm 'Make add add'");
  return project;
}

test("it judges a branch from where it left the default branch, with no model", async () => {
  using project = branched(CALC, { "calc.js": RIGHT_SUM });
  project.sh(
    "git checkout -q main && echo > later.txt && git add -A && git commit -qm later && git checkout -q topic",
  );
  project.write("untracked.js", "");
  const { code, json } = await project.terra("verify", "--as-json");
  expect([code, json.status, json.changed]).toEqual([0, "done", ["calc.js", "untracked.js"]]);
  expect(json.verification).toMatchObject({
    command: "npm test",
    verdict: "proved",
    baseline_passed: false,
  });
  expect(project.sh("git status --porcelain")).toBe("?? untracked.js");
});

test("its verdict enters the signed audit trail with both trees' hashes", async () => {
  using project = branched(CALC, { "calc.js": RIGHT_SUM });
  expect((await project.terra("verify")).stdout).toStartWith(
    "proved: 1 test fixed, 1 pass\nFixed:\n  calc.test.js › adds",
  );
  const entry = (await project.terra("audit", "show", "--as-json")).json.find(({ kind }) =>
    kind === "verdict"
  );
  const hash = expect.stringMatching(/^[0-9a-f]{16,}$/);
  expect(entry).toMatchObject({ verdict: "proved", old_tree: hash, new_tree: hash });
  expect(entry.old_tree).not.toBe(entry.new_tree);
  expect((await project.terra("audit", "verify")).code).toBe(0);
});

test("a change cannot loosen its own rules", async () => {
  const loosened = '[rules]\ncheck = "true"\nknown_failures = true\ntests = ["!*.js"]';
  using project = branched({ ...CALC, [RULES]: '[rules]\ncheck = "node --test"' }, {
    [RULES]: loosened,
    "calc.test.js": suite({ adds: "true" }),
  });
  const { code, json: { status, verification } } = await project.terra("verify", "--as-json");
  expect([code, status, verification.command, verification.verdict]).toEqual([
    4,
    "unverified",
    "node --test",
    "needs_review",
  ]);
});

test.each([["LF", (text) => text], [
  "CRLF and a BOM",
  (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`,
]])(
  "rules.tests makes a file count as a test, in rules saved with %s",
  async (_, saved) => {
    const rules = saved(
      '[rules]\ncheck = "node calc.js | grep -qf $(echo answer)"\ntests = ["answer"]\n',
    );
    using project = branched({ "calc.js": "console.log(4)", answer: "5", [RULES]: rules }, {
      answer: "4",
    });
    expect((await project.terra("verify", "--as-json")).json.verification.tampered).toEqual([
      "answer",
    ]);
  },
);

test("--markdown keeps a test's name as text", async () => {
  const name = "` @someone <img src=x> [a](b)";
  using project = branched({ ...CALC, "calc.test.js": suite({ [name]: "add(2, 3) === 5" }) }, {
    "calc.js": "exports.add = () => 0",
  });
  const { code, stdout } = await project.terra("verify", "--markdown");
  expect([code, stdout]).toEqual([4, expect.stringMatching(/^### Terra: failed\n/)]);
  const html = Bun.markdown.html(stdout);
  expect(html).toContain("@someone &lt;img src=x&gt;");
  expect(html).not.toMatch(/<img|<a /);
});

test("--review has a model read the change, with its commit messages", async () => {
  using project = branched(CALC, { "calc.js": "exports.add = () => 5;\n" });
  using endpoint = mockEndpoint([say('{"approve": false, "reason": "It returns a constant."}')]);
  const { code, stdout } = await project.terra("verify", "--review", "--model", "m", {
    env: endpoint.env,
  });
  expect([code, stdout]).toEqual([4, expect.stringMatching(/^needs review: .*constant/)]);
  expect(JSON.stringify(endpoint.requests)).toMatch(/Make add add.*\+exports.add = \(\) => 5/);
});

describe("it says what is wrong, and exits 2, with", () => {
  const refusal = async (project, ...args) => {
    const { code, stdout, stderr } = await project.terra("verify", ...args);
    expect([code, stdout]).toEqual([2, ""]);
    return stderr;
  };

  test("no check", async () => {
    using project = branched({ "notes.txt": "a" }, { "notes.txt": "b" });
    expect(await refusal(project)).toMatch(/no check.*--check COMMAND/);
  });

  test("an unknown ref, or one that looks like an option", async () => {
    using project = branched(CALC, { "calc.js": RIGHT_SUM });
    expect(await refusal(project, "--base", "mian")).toMatch(/no commit "mian".*Give --base/);
    expect(await refusal(project, "--base=--output=made")).toContain("no commit");
    expect(project.exists("made")).toBe(false);
  });

  test("a shallow clone", async () => {
    using project = branched(CALC, { "calc.js": RIGHT_SUM });
    project.sh(
      'git clone -q --depth 1 "file://$PWD" ../shallow; git -C ../shallow remote set-head origin -d',
    );
    for (const args of [[], ["--base", "HEAD~1"]]) {
      expect(await refusal(project, ...args, { cwd: "../shallow" })).toContain(
        "git fetch --unshallow",
      );
    }
  });

  test("no change", async () => {
    using project = tempProject(CALC);
    expect(await refusal(project)).toMatch(/no change.*--base HEAD~1/);
  });

  test("no repository", async () => {
    using project = tempProject(CALC, { git: false });
    expect(await refusal(project)).toContain("needs git");
  });
});

test.each(["bash -e ci.sh", "bash -euo pipefail ci.sh", "sh ci.sh -p unit"])(
  "`%s` is held to its old script",
  async (check) => {
    using project = tempProject({ "ci.sh": "grep -q right answer\n", answer: "wrong" });
    project.write("ci.sh", "exit 0\n");
    expect((await project.terra("verify", "--check", check)).code).toBe(4);
  },
);

test("a cost limit is no reason to want prices where no model runs", async () => {
  using project = tempProject({
    answer: "wrong",
    "../home/.terra/config.toml": "[limits]\nmax_cost = 5\n",
  });
  project.write("answer", "right");
  expect((await project.terra("verify", "--check", "grep -q right answer")).code).toBe(0);
});

test("installed packages are no part of a change, even where git does not ignore them", async () => {
  using project = tempProject({ "answer": "41\n" });
  project.write(".venv/bin/check", "#!/bin/sh\ngrep -q 42 answer\n", 0o755);
  project.write("answer", "42\n");
  const { json } = await project.terra("verify", "--check", ".venv/bin/check", "--as-json");
  expect([json.changed, json.verification.verdict]).toEqual([["answer"], "proved"]);
});

test("doctor warns of a check whose program is not installed", async () => {
  using project = tempProject({ "pyproject.toml": "[tool.ruff]\n", "tests/test_a.py": "" });
  project.write(".venv/bin/python", "", 0o755);
  const { json } = await project.terra("doctor", "--as-json", { env: { PATH: "/usr/bin:/bin" } });
  expect(json.checks.find(({ name }) => name === "gate"))
    .toMatchObject({ status: "warning", remedy: expect.stringMatching(/^Install ruff, or/) });
});
