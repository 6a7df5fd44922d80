import { describe, expect, test } from "bun:test";
import { mockEndpoint, textOf } from "../support/mock.ts";
import {
  bash,
  CALC,
  call,
  edit,
  FIX,
  read,
  say,
  tempProject,
  until,
  write,
} from "../support/project.ts";

const as = (agent, ...replies) => replies.map((reply) => ({ agent, ...reply }));
const delegate = (roles, policy?) =>
  call("delegate", { tasks: roles.map((role, at) => ({ role, task: `task-${at}` })), policy });
const verdict = (approve, reason = "because") => ({
  agent: "monitor",
  text: JSON.stringify({ approve, reason }),
});

test("an explorer changes nothing, reads only its levels, and cannot delegate", async () => {
  using project = tempProject({
    a: "1",
    "s.sh": "echo x > made; strings .terra/memory.db* .terra/pointers.toml",
  });
  await project.terra("memory", "import", "-", {
    stdin:
      '{"key":"open","content":"shared fact"}\n{"key":"shut","content":"FORBIDDEN fact","level":"L4"}',
  });
  const attempts = [
    write("b", "x"),
    bash("rm a"),
    bash("bash s.sh"),
    bash("touch c", { outside: true }),
    delegate(["worker"]),
    call("recall", { query: "@L4[*]" }),
    call("recall", { query: '@mem["shut"]' }),
    call("recall", { query: "fact" }),
    read(".terra/pointers.toml"),
  ];
  const run = await project.run([
    delegate(["explorer"]),
    ...as("explorer", ...attempts, say("Report")),
  ], "--yes");
  expect([run.changed, project.sh("git status --short")]).toEqual([[], ""]);
  expect(run.results.join()).toContain("shared fact");
  expect(run.results.join()).not.toContain("FORBIDDEN");
  expect(run.results[4]).toContain('no tool "delegate"');
});

test("a worker's changes are audited under its name, in the receipt, and in the undo; the cages bind it", async () => {
  using project = tempProject(CALC);
  const run = await project.run([
    delegate(["worker"]),
    ...as(
      "worker",
      FIX,
      write(".terra/x", ""),
      bash("npm test"),
      say("I fixed calc.js, and the tests pass."),
    ),
  ]);
  expect(run).toMatchObject({ receipt: { changed: ["calc.js"] }, refused: [{ cage: "meta" }] });
  expect(run.results.at(-1)).toMatch(/^1 of 1 succeeded[^]*changes to: calc.js.*passed/);
  expect((await project.terra("audit", "show")).stdout).toMatch(/worker-1 +action +edit_file/);
  await project.terra("undo");
  expect(project.sh("git status --short")).toBe("");
});

test("claims that Terra did not see are reported as such", async () => {
  using project = tempProject(CALC);
  const { results } = await project.run([
    delegate(["worker"]),
    ...as("worker", say("I updated calc.js and all tests pass.")),
  ]);
  expect(results[0]).toMatch(
    /^0 of 1[^]*changes that Terra did not see: calc.js[^]*passing tests that Terra did not see/,
  );
});

describe("policies", () => {
  /** Each task's explorer says its verdict, fails, or hangs until it is cancelled. */
  function endpoint(policy, behaviours) {
    return mockEndpoint((body) => {
      const [, at] = /^task-(\d)/m.exec(body.messages[1].content) ?? [];
      if (at === undefined) {
        return body.messages.at(-1).role === "tool"
          ? say(body.messages.at(-1).content)
          : delegate(behaviours.map(() => "explorer"), policy);
      }
      const behaviour = behaviours[at];
      return behaviour === "hang"
        ? new Promise(() => {})
        : behaviour === "crash"
        ? undefined
        : say(`Verdict: ${behaviour}`);
    });
  }
  test.each([
    ["primary_decides", ["a", "b"], /^2 of 2/],
    ["primary_decides", ["a", "crash"], /^1 of 2[^]*explorer-2: failed/],
    ["all_required", ["a", "b"], /^2 of 2/],
    ["all_required", ["hang", "failed - it does not run"], /^0 of 2[^]*explorer-1: cancelled/],
    ["first_success", ["hang", "a"], /^explorer-2 succeeded[^]*explorer-1: cancelled/],
    ["first_success", ["crash", "failed"], /^None succeeded/],
    ["majority", ["Yes", "crash", "yes."], /^The majority says: yes \(2 of 3\)/],
    ["majority", ["3.11", "3.12", "crash"], /^No verdict/],
  ])("%s with %j", async (policy, behaviours, expected) => {
    using project = tempProject();
    using mock = endpoint(policy, behaviours);
    expect((await project.terra("run", "PRIVATE conversation", { env: mock.env })).stdout).toMatch(
      expected,
    );
    expect(textOf(mock.requests[1])).not.toContain("PRIVATE");
  });

  test.each(["primary_decides", "all_required", "first_success", "majority"])(
    "one interrupt stops every agent of %s",
    async (policy) => {
      using project = tempProject();
      using mock = endpoint(policy, ["hang", "hang", "hang"]);
      const child = project.spawn(["run", "go"], { env: mock.env });
      await until(() => mock.requests.length === 4);
      child.kill("SIGINT");
      expect(await child.exited).toBe(130);
    },
  );

  test("in place, first_success rolls a failed worker back before the next, and stops the rest", async () => {
    using project = tempProject({ a: "1" }, { git: false });
    const { changed, results } = await project.run([
      delegate(["worker", "worker", "worker"], "first_success"),
      ...as(
        "worker",
        edit("a", "1", "bad"),
        bash("touch junk"),
        say("Verdict: failed"),
        edit("a", "1", "good"),
        say("Updated it to use Math.abs, e.g. for -1.\nVerdict: ok"),
        write("third", ""),
      ),
    ]);
    expect([changed, project.read("a"), project.exists("junk")]).toEqual([["a"], "good", false]);
    expect(results.at(-1)).toMatch(/rolled back[^]*worker-3: cancelled/);
  });
});

test("a sub-agent that loops or spends its budget ends alone, on its own model, and counts against the parent", async () => {
  using project = tempProject();
  project.write(
    "../home/.terra/config.toml",
    '[agents.explorer]\nmodel = "cheap"\n[agents.worker]\ntoken_budget = 10\n',
  );
  using mock = mockEndpoint((body) =>
    /You are Terra/.test(body.messages[0].content)
      ? body.messages.length > 2
        ? say(body.messages.at(-1).content)
        : delegate(["explorer", "worker"])
      : call("grep", { pattern: "x" })
  );
  const { json } = await project.terra("run", "go", "--as-json", { env: mock.env });
  expect(json).toMatchObject({
    status: "done",
    usage: { output: 80 },
    answer: expect.stringMatching(
      /explorer-1: limit\nStopped a loop[^]*worker-1: limit\n.*token_budget/,
    ),
  });
  expect(mock.requests.filter(({ model }) => model === "cheap").length).toBe(5);
  expect((await project.terra("run", "go", "--max-tokens", "3000", { env: mock.env })).code).toBe(
    5,
  );
});

test("the user is asked by name, and /review goes to a fresh monitor", async () => {
  using project = tempProject({ a: "1" });
  const { stdout, stderr } = await project.chat(
    ["go", "y", "/review"],
    [
      delegate(["worker"]),
      ...as("worker", edit("a", "1", "2"), say("ok")),
      say("ok"),
      verdict(false, "2 is wrong"),
    ],
    "--approval",
    "ask",
  );
  expect([stderr, stdout]).toEqual([
    expect.stringContaining("? [worker-1] edit_file a"),
    expect.stringContaining("The review objects: 2 is wrong"),
  ]);
});

describe("the Guardian", () => {
  const guarded = (level) =>
    tempProject({ a: "1", ".terra/config.toml": `guardian = "${level}"\n` });
  test.each([
    ["approves", [verdict(true)], false],
    ["objects", [verdict(false)], true],
    ["errs", [], true],
    ["answers nonsense", as("monitor", say("sure"), say('{"approve":"yes"}')), true],
  ])("%s", async (_, lines, kept) => {
    using project = guarded("high");
    const { refused } = await project.run([write("ordinary", "x"), bash("rm a"), ...lines]);
    expect([project.exists("a"), project.exists("ordinary"), refused.map(({ cage }) => cage)])
      .toEqual([
        kept,
        true,
        kept ? ["guardian"] : [],
      ]);
  });

  test("times out", async () => {
    using project = guarded("all");
    project.write("../home/.terra/config.toml", "guardian_timeout_s = 0.2");
    using mock = mockEndpoint([write("b", "x"), () => new Promise(() => {}), say("ok")]);
    expect((await project.terra("run", "go", "--as-json", { env: mock.env })).json).toMatchObject({
      changed: [],
      refused: [{ cage: "guardian" }],
    });
  });

  test("cannot overrule a block or an ask", async () => {
    using project = guarded("all");
    expect(
      await project.run([
        write(".terra/x", ""),
        bash("touch b", { network: true }),
        verdict(true),
        verdict(true),
      ]),
    )
      .toMatchObject({ code: 3, changed: [] });
  });
});

test("tests that ran in another folder were seen, and a verdict about a failure is no failure", async () => {
  using project = tempProject({ "pkg/Makefile": "test:\n\ttrue\n" });
  const { results } = await project.run([
    delegate(["worker"]),
    ...as("worker", bash("make test", { cwd: "pkg" }), say("All tests pass.")),
    delegate(["explorer"]),
    ...as("explorer", say("Verdict: Failure is in parse()")),
  ]);
  expect(results.slice(1).map((text) => text.slice(0, 6))).toEqual(["1 of 1", "1 of 1"]);
});

test.each(["failed after three tries", "Failure due to a timeout", "failure – no access"])(
  "the verdict `%s` is a failure",
  async (said) => {
    using project = tempProject();
    const { results } = await project.run([
      delegate(["worker"]),
      ...as("worker", say(`Verdict: ${said}`)),
    ]);
    expect(results[0]).toStartWith("0 of 1");
  },
);
