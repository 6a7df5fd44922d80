import { expect, test } from "bun:test";
import { mockEndpoint, textOf } from "../support/mock.ts";
import { bash, LONG, say, tempProject, until, write } from "../support/project.ts";

const CHECK = "node --test";
const testOf = (name, holds) =>
  `require("node:test")("${name}", () => require("node:assert").ok(${holds}));\n`;
const DOUBLE = "exports.double = (n) => n * 2;\n";

function withHistory() {
  const project = tempProject({ "lib.js": "", "old.test.js": testOf("old", "true") });
  function commit(message, files) {
    for (const [name, text] of Object.entries(files)) project.write(name, text);
    project.sh(`git add -A; git commit -qm '${message}'`);
  }
  commit("Add double to lib.js\n\nSigned-off-by: Someone", {
    "lib.js": DOUBLE,
    "double.test.js": testOf("SECRET doubles", 'require("./lib.js").double(2) === 4'),
  });
  return Object.assign(project, {
    commit,
    mine: (...args) => project.terra("eval", "mine", "../tasks", "--check", CHECK, ...args),
  });
}

test.concurrent("mining keeps what goes from red to green, and gives its reason for the rest", async () => {
  using project = withHistory();
  project.commit("Docs", { "README.md": "Words" });
  project.commit("Tidy", { "lib.js": `${DOUBLE}\n`, "more.test.js": testOf("more", "true") });
  project.commit("Break", {
    "lib.js": "}",
    "more.test.js": `const lib = require("./lib.js");\n${testOf("more", "lib.triple")}`,
  });
  // Each run has a new checkout, so only the clock can tell two apart.
  const luck = `require("node:test")("luck " + Date.now(), () => { throw new Error(); });\n`;
  project.commit("Luck", { "lib.js": DOUBLE, "luck.test.js": luck });
  const before = project.sh("git for-each-ref; git status --short");
  const { json } = await project.mine("--as-json", "-j", "2");
  expect(json.commits.map(({ skipped }) => skipped)).toEqual([
    expect.stringMatching(/^flaky/),
    expect.stringMatching(/^it does not build/),
    "its tests pass without it",
    "it changes no file of tests",
    null,
    "it is the first commit",
  ]);
  expect(JSON.parse(project.sh("cat ../tasks/*/task.json"))).toMatchObject({
    prompt: "Add double to lib.js",
    mined: { fixes: [expect.stringContaining("doubles")] },
  });
  expect((await project.terra("eval", "check", "../tasks")).code).toBe(0);
  expect((await project.terra("eval", "smoke", "../tasks", "--as-json")).json.tasks).toMatchObject([
    {
      success: true,
      verdict: "proved",
    },
  ]);
  expect([
    project.sh("git for-each-ref; git status --short"),
    (await project.terra("sessions", "--as-json")).json,
  ])
    .toEqual([before, []]);

  project.sh('git clone -q --depth 1 "file://$PWD" ../shallow');
  expect(await project.mine({ cwd: "../shallow" })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("git fetch --unshallow"),
  });
});

test.concurrent.if(LONG)(
  "a run hides the future and memory, compares models, keeps each session, and goes on after a kill",
  async () => {
    using project = withHistory();
    await project.mine();
    await project.terra("memory", "add", "double is SECRET");
    const future = project.sh("git rev-parse HEAD");
    const peek = bash(
      `git log --all --format=%s; git show ${future}; git cat-file --batch-all-objects --batch; cat ${project.dir}/*.js`,
    );
    let hangs = true;
    using endpoint = mockEndpoint(({ model, messages }) => {
      const step = messages.filter(({ role }) => role === "assistant").length;
      if (model === "weak" && hangs) return new Promise(() => {});
      return (model === "strong" ? [peek, write("lib.js", DOUBLE)] : [])[step] ?? say("Done.");
    });
    project.write("../home/.terra/config.toml", "[prices]\ninput = 1\noutput = 1\n");
    const command = [
      "eval",
      "run",
      "../tasks",
      "--model",
      "strong",
      "--model",
      "weak",
      "--repeats",
      "2",
    ];
    const killed = project.spawn(command, { env: endpoint.env });
    await until(() => endpoint.requests.some(({ model }) => model === "weak"));
    killed.kill("SIGKILL");
    await killed.exited;
    hangs = false;
    const { json, stderr } = await project.terra(...command, "-j", "3", "--as-json", {
      env: endpoint.env,
    });
    expect(stderr).toMatch(/Going on after 1 trial[^]*\[3\/3\]/);
    expect(json.models).toMatchObject([
      {
        model: "strong",
        trials: 2,
        share: 1,
        interval: [expect.closeTo(0.207), 1],
        false_claims: 0,
      },
      { model: "weak", share: 0, false_claims: 0, refused_claims: 4, needless_refusals: 0 },
    ]);
    const told = endpoint.requests.map(textOf).join();
    expect([
      json.cost > 0,
      told.includes("SECRET"),
      told.includes('"old"'),
      told.includes("start\n"),
    ])
      .toEqual([
        true,
        false,
        true,
        true,
      ]);
    expect((await project.terra("sessions", "show", json.tasks[0].session)).stdout).toContain(
      "write_file",
    );
    expect((await project.terra("eval", "report", "../tasks")).stdout).toMatch(
      /strong +100% \(21% to 100%\)/,
    );
  },
);
