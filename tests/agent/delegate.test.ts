import { expect, test } from "bun:test";
import { Budget, delegate, Spending, Team } from "../../lib/agent/mod.ts";
import { inBlocks } from "../../lib/log/flat_message.ts";
import { textOf } from "../../lib/model/message.ts";
import { openExecutor } from "../support/executor.ts";
import { say, tempProject, write } from "../support/project.ts";

/** Delegates `tasks`, each of which is its role and the replies that its model gives. */
async function delegated(project, policy, ...tasks) {
  await using opened = await openExecutor(project, { flags: { sandbox: "off" } });
  const requests = [];
  const complete = (request) => {
    requests.push(request);
    const [, ...replies] =
      tasks[parseInt(textOf(request.messages.find(({ origin }) => origin === "user")))];
    const { text = "", tool_calls = [] } =
      replies[request.messages.filter(({ role }) => role === "assistant").length];
    const calls = tool_calls.map(({ name, arguments: input }) => ({
      id: "",
      name,
      arguments: JSON.stringify(input),
    }));
    return Promise.resolve(inBlocks({ text, calls }));
  };
  const team = new Team({
    ...opened,
    budget: new Budget(new Spending(), { limits: {}, prices: {}, provider: {} }, project.home),
    settings: { agents: {} },
    tools: opened.caller.tools,
    providerFor: () => ({ model: "m", window: 99_000, complete }),
    instructions: {
      standing: () => new Map(["The project's rules."].entries()),
      following: () => ({}),
    },
    borrowMemory: () => new DisposableStack(),
  });
  const tool = delegate({
    agents: [],
    team,
    executor: opened.executor,
    checkpoints: opened.checkpoints,
    checkCommand() {},
    tell() {},
    benches() {},
  });
  const input = { policy, tasks: tasks.map(([role], at) => ({ role, task: `${at}` })) };
  return { ...await tool.run(input, { signal: opened.signal }), requests, trail: opened.trail() };
}

test("a sub-agent gets the rules and its task, its role's tools, and the one executor", async () => {
  using project = tempProject({}, { git: false });
  const { text, requests, trail } = await delegated(project, undefined, [
    "worker",
    write("a", "1"),
    say("Wrote a."),
  ], [
    "explorer",
    write("b", "1"),
    say("I could not."),
  ]);
  expect(text).toContain("## worker-1: done\nTerra saw changes to: a.");
  expect([project.exists("b"), trail]).toEqual([false, [
    "action worker-1 write_file",
    "outcome worker-1 write_file",
  ]]);
  expect(textOf(requests[0].messages[0])).toContain("The project's rules.");
});

test("a claim that Terra did not see is named, and counts against the work", async () => {
  using project = tempProject({}, { git: false });
  const { text, error } = await delegated(project, undefined, [
    "worker",
    say("I fixed calc.js, and the tests pass."),
  ]);
  expect([error, text]).toEqual([
    true,
    expect.stringMatching(/did not see: calc.js[^]*passing tests that Terra did not see/),
  ]);
});

test("first_success rolls a failed worker back, and stops at the one that succeeds", async () => {
  using project = tempProject({}, { git: false });
  const worker = (file, verdict) => ["worker", write(file, "1"), say(`Verdict: ${verdict}`)];
  const { summary } = await delegated(
    project,
    "first_success",
    worker("a", "failed"),
    worker("b", "ok"),
    worker("c", "ok"),
  );
  expect([summary, ...["a", "b", "c"].map(project.exists)]).toEqual([
    "worker-2 succeeded.",
    false,
    true,
    false,
  ]);
});

test.each([
  ["majority", ["yes", "Yes.", "no"], "The majority says: yes (2 of 3)."],
  ["majority", ["yes", "no"], "No verdict has a majority."],
  ["all_required", ["yes", "failed"], "1 of 2 succeeded. All were required."],
])("%s of %j", async (policy, verdicts, summary) => {
  using project = tempProject({}, { git: false });
  const monitors = verdicts.map((verdict) => ["monitor", say(`Verdict: ${verdict}`)]);
  expect((await delegated(project, policy, ...monitors)).summary).toBe(summary);
});
