import { Validator } from "@cfworker/json-schema";
import { expect, test } from "bun:test";
import { connect } from "node:net";
import { bash, CALC, FIX, jsonLines, say, tempProject, until } from "../support/project.ts";
import { serve } from "../support/server.ts";

const eventsIn = (text) => jsonLines(text.match(/(?<=^data: ).*/gm).join("\n"));

test("with curl alone: submit a goal, follow it, approve, and read the verified result", async () => {
  using project = tempProject(CALC);
  using server = await serve(project, [bash("true", { network: true }), FIX, say("Fixed.")]);
  const curl = (path, rest = "") =>
    project.sh(`curl -sSN -H "Authorization: Bearer ${server.token}" ${server.url}${path} ${rest}`);
  const { id } = JSON.parse(curl("/v1/tasks", `-d '{"task":"fix the test","check":"npm test"}'`));
  await server.reaches(id, "awaiting_approval");
  curl(`/v1/approvals/${JSON.parse(curl("/v1/approvals"))[0].id}`, `-d '{"answer":"yes"}'`);
  const events = eventsIn(curl(`/v1/tasks/${id}/events`));
  expect(events.map(({ type }) => type).join()).toMatch(
    /^session.*approval_request,approval.*receipt,result$/,
  );
  expect(eventsIn(curl(`/v1/tasks/${id}/events`, "-H 'Last-Event-ID: 5'"))).toEqual(
    events.slice(5),
  );
  expect(JSON.parse(curl(`/v1/tasks/${id}`))).toMatchObject({
    status: "done",
    changed: ["calc.js"],
    verification: { passed: true },
  });
  curl("/v1/memory", `-d '{"content":"Use tabs"}'`);
  expect(
    ["/v1/sessions", "/v1/memory?query=tabs", "/v1/audit"].map((path) => JSON.parse(curl(path))),
  ).toMatchObject([
    [{ title: "fix the test" }],
    [{ content: "Use tabs" }],
    { chain: { ok: true } },
  ]);
});

test("every route refuses a wrong token, a foreign Host or Origin, and a bad or oversized body", async () => {
  using project = tempProject();
  using server = await serve(project, []);
  const { paths } = await server.json("GET", "/openapi.json");
  const all = Object.entries({ ...paths, "/openapi.json": { get: {} } }).flatMap((
    [path, methods],
  ) => Object.keys(methods).map((method) => [method, path.replace("{id}", "x")]));
  expect(all.length).toBe(11);
  for (const [method, path] of all) {
    const tries = [
      [undefined, { authorization: "" }],
      [undefined, { authorization: "Bearer wrong" }],
      [undefined, { host: "evil.invalid" }],
      [undefined, { origin: "http://evil.invalid" }],
      ...method === "post" ? [["{"], ['{"nope":1}'], ["x".repeat(1_100_000)]] : [],
    ];
    const statuses = await Promise.all(
      tries.map(async (given) => (await server.request(method, path, ...given)).status),
    );
    expect([path, statuses]).toEqual([
      path,
      [401, 401, 403, 403, 400, 400, 413].slice(0, tries.length),
    ]);
  }
});

test("the queue is bounded, cancels, and survives a kill without running a task again", async () => {
  using project = tempProject();
  using first = await serve(project, [bash("echo x >> ran; sleep 99")], "--max-queue", "2");
  const ids = [];
  for (const task of ["a", "b", "c", "d"]) {
    ids.push((await first.json("POST", "/v1/tasks", { task })).id);
  }
  expect([ids[3], (await first.request("POST", "/v1/tasks", { task: "e" })).status]).toEqual([
    undefined,
    429,
  ]);
  await until(() => project.exists("ran"));
  expect((await first.json("DELETE", `/v1/tasks/${ids[0]}`)).status).toBe("interrupted");
  await until(() => project.read("ran") === "x\nx\n");
  // A reader that never reads holds nothing up.
  connect(new URL(first.url).port, "127.0.0.1").on("error", () => {}).write(
    `GET /v1/tasks/${ids[1]}/events HTTP/1.1\r\nHost: ${
      new URL(first.url).host
    }\r\nAuthorization: Bearer ${first.token}\r\n\r\n`,
  );
  first.child.kill("SIGKILL");
  await first.child.exited;
  using second = await serve(project, [say("ok")]);
  await second.reaches(ids[2], "done");
  expect([(await second.json("GET", `/v1/tasks/${ids[1]}`)).status, project.read("ran")]).toEqual([
    "interrupted",
    "x\nx\n",
  ]);
});

test("a token limit counts for the process, and a rule that changes binds the next task", async () => {
  using project = tempProject();
  using server = await serve(project, [bash("touch made"), say("Done.")], "--max-tokens", "4000");
  const finished = async (status) => {
    const { id } = await server.json("POST", "/v1/tasks", { task: "go" });
    await server.reaches(id, status);
    return server.json("GET", `/v1/tasks/${id}`);
  };
  expect((await finished("done")).refused).toEqual([]);
  project.write(".terra/constitution.toml", '[[commands]]\nmatch = "touch"\nverdict = "block"');
  expect((await finished("limit")).refused).toMatchObject([{ verdict: "block" }]);
  expect(await finished("limit")).toMatchObject({
    steps: 0,
    usage: { input: 0 },
    error: expect.stringContaining("4000"),
  });
});

test("a server follows its settings and its stores as they change", async () => {
  using project = tempProject();
  using server = await serve(project, [say("Done.")]);
  const run = async (status) =>
    server.reaches((await server.json("POST", "/v1/tasks", { task: "go" })).id, status);
  await run("done");
  await server.json("POST", "/v1/memory", { content: "first" });
  project.sh("rm .terra/memory.db*");
  await server.json("POST", "/v1/memory", { content: "second", key: "k" });
  expect((await project.terra("memory", "get", "k")).stdout).toBe("second\n");
  await project.terra("config", "set", "limits.max_tokens", "10");
  await run("limit");
});

test("each answer fits its description in /openapi.json", async () => {
  using project = tempProject(CALC);
  using server = await serve(project, [FIX, say("Done.")], "--approval", "ask");
  const { paths } = await server.json("GET", "/openapi.json");
  async function fitting(method, route, { id = "", query = "", body = undefined } = {}) {
    const response = await server.request(method, route.replace("{id}", id) + query, body);
    const answer = await response.json();
    const { schema } = paths[route][method].responses[response.status].content["application/json"];
    expect([
      new Validator(schema).validate(answer).errors,
      new Validator(schema).validate([{}]).valid,
    ]).toEqual([
      [],
      false,
    ]);
    return answer;
  }
  const { id } = await fitting("post", "/v1/tasks", {
    body: { task: "fix add", check: "node --test" },
  });
  await server.reaches(id, "awaiting_approval");
  const [question] = await fitting("get", "/v1/approvals");
  await fitting("post", "/v1/approvals/{id}", { id: question.id, body: { answer: "yes" } });
  await server.reaches(id, "done");
  for (const method of ["get", "delete"]) {
    for (const which of [id, "none"]) await fitting(method, "/v1/tasks/{id}", { id: which });
  }
  await fitting("post", "/v1/memory", { body: { content: "a fact" } });
  await fitting("get", "/v1/memory", { query: "?query=fact" });
  for (const route of ["/v1/sessions", "/v1/audit"]) await fitting("get", route);
});

test("the server's token is masked in what a task reads", async () => {
  using project = tempProject();
  using server = await serve(project, [bash("cat server.json"), say("Read.")]);
  project.write("server.json", server.token);
  const { id } = await server.json("POST", "/v1/tasks", { task: "Look" });
  const events = eventsIn(await (await server.request("GET", `/v1/tasks/${id}/events`)).text());
  expect(events.find(({ type }) => type === "tool_result").text).toBe("[masked by Terra]");
});
