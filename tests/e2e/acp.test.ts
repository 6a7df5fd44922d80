import { client, methods, ndJsonStream } from "@agentclientprotocol/sdk";
import { expect, test } from "bun:test";
import { join } from "node:path";
import { delta, mockEndpoint, sse, textOf } from "../support/mock.ts";
import { isSleeping } from "../support/processes.ts";
import { bash, CALC, call, FIX, say, tempProject, until, write } from "../support/project.ts";

const PIXEL =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

/**
 * `terra acp`, started outside the project as editors do. `answers` are the options to choose, in
 * turn.
 */
async function editor(project, env, answers = []) {
  const child = project.spawn(["acp"], { stdin: "pipe", env, cwd: "../tmp" });
  const updates = [];
  const questions = [];
  const input = new WritableStream({
    write: (bytes) => void (child.stdin.write(bytes), child.stdin.flush()),
  });
  const { agent } = client({ name: "test" })
    .onNotification(methods.client.session.update, ({ params }) => void updates.push(params.update))
    .onRequest(methods.client.session.requestPermission, ({ params }) => {
      questions.push(params);
      return answers.length > 0
        ? { outcome: { outcome: "selected", optionId: answers.shift() } }
        : new Promise(() => {});
    })
    .connect(ndJsonStream(input, child.stdout));
  await agent.request("initialize", { protocolVersion: 1 });
  const it = {
    agent,
    child,
    questions,
    of: (kind) => updates.filter(({ sessionUpdate }) => sessionUpdate === kind),
    said: () => it.of("agent_message_chunk").map(({ content }) => content.text).join(""),
    async open(more = {}) {
      const method = more.sessionId ? "session/load" : "session/new";
      it.sessionId =
        (await agent.request(method, { cwd: project.dir, mcpServers: [], ...more })).sessionId ??
          more.sessionId;
    },
    request: (method, params) => agent.request(method, { sessionId: it.sessionId, ...params }),
    prompt: (text, ...more) =>
      it.request("session/prompt", { prompt: [{ type: "text", text }, ...more] }),
    [Symbol.dispose]: () => child.kill("SIGKILL"),
  };
  return it;
}

test.concurrent("a goal streams with its diff, plan and proof; the cages and the sandbox hold; a later process loads and undoes it", async () => {
  using project = tempProject({ ...CALC, "../outside/kept": "" });
  const escape = bash(`python3 -c "open('${project.base}/outside/x', 'w')"`);
  const plan = call("plan", { steps: [{ id: "1", text: "Fix it", status: "in_progress" }] });
  using endpoint = mockEndpoint([
    plan,
    write(".git/config", ""),
    escape,
    FIX,
    say("Fixed it now."),
  ]);
  using first = await editor(project, endpoint.env, ["no"]);
  await first.open();
  expect(await first.prompt("/goal fix add in calc.js")).toEqual({ stopReason: "end_turn" });
  expect(first.said()).toMatch(/Fixed it now\.[^]*proved: 1 test fixed/);
  expect(first.of("plan").flatMap(({ entries }) => entries)).toContainEqual({
    content: "Fix it",
    priority: "medium",
    status: "in_progress",
  });
  expect(first.of("tool_call_update").flatMap(({ content }) => content)).toContainEqual({
    type: "diff",
    path: project.path("calc.js"),
    oldText: CALC["calc.js"],
    newText: CALC["calc.js"].replace("-", "+"),
  });
  expect([
    first.of("tool_call").length,
    project.exists("../outside/x"),
    project.read(".git/config") !== "",
  ]).toEqual([
    first.of("tool_call_update").length,
    false,
    true,
  ]);
  expect(first.of("available_commands_update")[0].availableCommands.map(({ name }) => name))
    .toContain("undo");
  first.child.stdin.end();
  expect(await first.child.exited).toBe(0);

  using second = await editor(project, endpoint.env);
  const { sessions: [{ sessionId }] } = await second.agent.request("session/list", {
    cwd: project.dir,
  });
  await second.open({ sessionId });
  expect([second.of("user_message_chunk")[0].content.text, second.said()]).toEqual([
    "fix add in calc.js",
    "Fixed it now.",
  ]);
  await second.prompt("/undo");
  expect(project.read("calc.js")).toBe(CALC["calc.js"]);
  await expect(second.open({ sessionId: "../../x" })).rejects.toMatchObject({ code: -32002 });
});

test.concurrent("in ask mode one change is granted, one refused, and an answer that was not offered is none", async () => {
  using project = tempProject();
  using endpoint = mockEndpoint([write("a", "1\n"), write("b", ""), write("c", ""), say("Done.")]);
  using it = await editor(project, endpoint.env, ["yes", "no", "everywhere"]);
  await it.open();
  await it.request("session/set_mode", { modeId: "ask" });
  await it.prompt("go");
  expect(["a", "b", "c"].map(project.exists)).toEqual([true, false, false]);
  expect(it.questions[0].toolCall).toMatchObject({
    toolCallId: it.of("tool_call")[0].toolCallId,
    content: [{}, { type: "diff", newText: "1\n" }],
  });
  await it.prompt("/approval read-only");
  expect(it.of("current_mode_update")).toMatchObject([{ currentModeId: "read-only" }]);
  await expect(it.request("session/set_mode", { modeId: "wild" })).rejects.toThrow("read-only");
});

test.concurrent("a cancel stops a command and an open question, and the session goes on", async () => {
  using project = tempProject();
  using endpoint = mockEndpoint([
    bash("sleep 3023"),
    write("a", ""),
    say("Still here."),
  ]);
  using it = await editor(project, endpoint.env);
  await it.open();
  for (const isUnderWay of [() => isSleeping(project), () => it.questions.length > 0]) {
    const turn = it.prompt("go");
    await until(isUnderWay);
    await it.agent.notify("session/cancel", { sessionId: it.sessionId });
    expect(await turn).toEqual({ stopReason: "cancelled" });
    await it.request("session/set_mode", { modeId: "ask" });
  }
  await it.prompt("again");
  expect([
    it.said().includes("Still here."),
    project.exists("a"),
    isSleeping(project),
  ])
    .toEqual([true, false, false]);
  await expect(it.prompt("once more")).rejects.toThrow("no reply left");
});

test.concurrent("images, files and the editor's MCP servers reach the model; a hidden file does not", async () => {
  using project = tempProject({ "my notes.txt": "linked words" });
  project.write(".env", "hidden words");
  using endpoint = mockEndpoint([call("odd__rows"), say("Done.")]);
  using it = await editor(project, endpoint.env, ["yes"]);
  await it.open({
    mcpServers: [{
      name: "odd",
      command: "node",
      args: [join(import.meta.dir, "../support/mcp_server.mjs")],
      env: [],
    }],
  });
  const link = (name) => ({
    type: "resource_link",
    name,
    uri: Bun.pathToFileURL(project.path(name)).href,
  });
  const selection = { type: "resource", resource: { uri: "file:///a.js", text: "selected words" } };
  await it.prompt(
    "look",
    { type: "image", mimeType: "image/png", data: PIXEL },
    link("my notes.txt"),
    link(".env"),
    selection,
  );
  expect(
    JSON.stringify(endpoint.requests[0].messages).match(
      /(linked|selected|hidden) words|data:image\/png/g,
    ).sort(),
  )
    .toEqual([
      "data:image/png",
      "linked words",
      "selected words",
    ]);
  expect(textOf(endpoint.requests[1])).toContain("amber");
});

test.concurrent("a proposal is accepted through a permission request; with no provider, the error says what to do", async () => {
  using project = tempProject();
  using endpoint = mockEndpoint([say("1. Write a"), write("a", ""), say("Done.")]);
  using it = await editor(project, endpoint.env, ["yes"]);
  await it.open();
  await it.prompt("/propose add a");
  expect([it.questions[0].toolCall.title, project.exists("a")]).toEqual([
    "Accept this plan?",
    true,
  ]);
  using bare = await editor(project, { TERRA_PROVIDER_BASE_URL: "" });
  await expect(bare.open()).rejects.toThrow("Run terra in a terminal");
});

test.concurrent("a refusal is a stop reason and leaves the conversation; a range is kept; a PDF is only left out", async () => {
  using project = tempProject({ "a.py": "pass\n" });
  using endpoint = mockEndpoint([sse([delta({}, "content_filter")]), say("Seen.")]);
  using it = await editor(project, endpoint.env);
  await it.open();
  expect(await it.prompt("An unwelcome wish")).toEqual({ stopReason: "refusal" });
  const link = {
    type: "resource_link",
    name: "a.py",
    uri: `file://${project.path("a.py")}#L131:132`,
  };
  const resource = {
    uri: `file://${project.path("spec.pdf")}`,
    mimeType: "application/pdf",
    blob: btoa("%PDF-1.7"),
  };
  expect(await it.prompt("Explain", link, { type: "resource", resource })).toEqual({
    stopReason: "end_turn",
  });
  const sent = textOf(endpoint.requests[1]);
  expect(sent).toMatch(/a\.py" \(lines 131-132\).*spec\.pdf was not attached[^]*pass/);
  expect([sent.includes("unwelcome"), it.said()]).toEqual([
    false,
    expect.stringContaining("spec.pdf was not"),
  ]);
});
