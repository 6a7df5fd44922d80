// Run by `npm run test:live`, which starts the servers.
import { describe, expect, test } from "bun:test";
import { jsonLines, tempProject, until } from "../support/project.ts";

const LLAMA = "http://127.0.0.1:8080";
const LITELLM = "http://127.0.0.1:4000";
const ROUTES = [
  ["llama.cpp", "chat", LLAMA],
  ["llama.cpp", "responses", LLAMA],
  ["litellm", "chat", LITELLM],
  ["litellm", "responses", LITELLM],
  ["litellm", "anthropic", LITELLM],
];

/** Passes requests on to the real server, after `change`. */
const relay = (target, change) =>
  Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    async fetch(request) {
      const body = request.method === "POST"
        ? JSON.stringify(change(await request.json()))
        : undefined;
      return fetch(target + new URL(request.url).pathname, {
        method: request.method,
        body,
        headers: {
          "content-type": "application/json",
          authorization: `Bearer ${process.env.LITELLM_MASTER_KEY}`,
        },
      });
    },
  });

describe.each(ROUTES)("%s, over %s", (provider, protocol, url) => {
  const capped = (tokens) => ({
    [protocol === "responses" ? "max_output_tokens" : "max_tokens"]: tokens,
  });
  const flags = (
    base = url,
  ) => ["--provider", provider, "--model", "small", {
    env: {
      TERRA_PROVIDER_BASE_URL: `${base}/v1`,
      TERRA_PROVIDER_PROTOCOL: protocol,
      TERRA_PROVIDER_API_KEY: process.env.LITELLM_MASTER_KEY,
    },
  }];

  test("doctor --online", async () => {
    using project = tempProject();
    expect(await project.terra("doctor", "--online", ...flags())).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("answered in"),
    });
  });

  test("a reply streams, with the server's usage", async () => {
    using project = tempProject();
    using words = relay(url, (body) => ({ ...body, ...capped(40), temperature: 0 }));
    const events = jsonLines(
      (await project.terra(
        "run",
        "Describe the sea.",
        "--events",
        "--max-steps",
        "1",
        ...flags(words.url.origin),
      ))
        .stdout,
    );
    expect(events.filter(({ type }) => type === "text").length).toBeGreaterThan(2);
    expect(events.at(-1).result.usage.input).toBeGreaterThan(1000);
  });

  test("a forced tool call runs, and its result is accepted", async () => {
    using project = tempProject({ "a.txt": "text" });
    const only = (tools) => tools.filter((tool) => (tool.function ?? tool).name === "repo_map");
    let requests = 0;
    using forcing = relay(
      url,
      (body) => ({
        ...body,
        temperature: 0,
        ...capped(120),
        tools: only(body.tools),
        ...(requests++ === 0 &&
          { tool_choice: protocol === "anthropic" ? { type: "any" } : "required" }),
      }),
    );
    const task =
      'Reply with exactly:\n<tool_call>\n{"name": "repo_map", "arguments": {}}\n</tool_call>';
    const events = jsonLines(
      (await project.terra(
        "run",
        task,
        "--events",
        "--max-steps",
        "2",
        ...flags(forcing.url.origin),
      )).stdout,
    );
    expect(events.filter(({ type }) => type === "tool_result")[0]).toMatchObject({
      tool: "repo_map",
    });
    expect(events.at(-1).result).toMatchObject({
      steps: 2,
      status: expect.stringMatching(/done|limit/),
    });
  });

  test("an interrupt ends the stream, and the server stops", async () => {
    using project = tempProject();
    const args = flags();
    const child = project.spawn([
      "run",
      "Write a very long story.",
      "--events",
      ...args.slice(0, -1),
    ], args.at(-1));
    for await (const chunk of child.stdout.values({ preventCancel: true })) {
      if (Buffer.from(chunk).includes('"text"')) break;
    }
    child.kill("SIGINT");
    expect(await child.exited).toBe(130);
    await until(async () => !(await (await fetch(`${LLAMA}/slots`)).json())[0].is_processing);
  });

  test("an overflow is recovered from", async () => {
    using project = tempProject();
    using brief = relay(url, (body) => ({ ...body, ...capped(120) }));
    // Through a relay that hides /props, so that the window is learned from the error.
    using plain = Bun.serve({
      hostname: "127.0.0.1",
      port: 0,
      idleTimeout: 0,
      fetch: (request) =>
        request.method === "GET"
          ? new Response()
          : fetch(brief.url.origin + new URL(request.url).pathname, request),
    });
    const args = flags(plain.url.origin);
    const stdin = Array.from({ length: 1500 }, (_, at) => `log line ${at}`).join("\n");
    const { stdout } = await project.terra(
      "run",
      "Say hello.",
      "--events",
      "--max-steps",
      "1",
      ...args.slice(0, -1),
      {
        ...args.at(-1),
        stdin,
      },
    );
    expect(stdout).toContain("Compacted the context");
    expect(jsonLines(stdout).at(-1).result.usage.output).toBeGreaterThan(0);
    expect(jsonLines(stdout).at(-1).result.status).toMatch(/done|limit/);
  });
});

test("the server's cache serves a session of 20 requests", async () => {
  using project = tempProject();
  using brief = relay(
    LLAMA,
    (body) => ({ ...body, max_tokens: 24, cache_prompt: body.messages.length > 2 }),
  );
  const stdin = Array.from({ length: 20 }, (_, at) => `What is ${at} plus 1?`).join("\n");
  const { stdout } = await project.terra("chat", "--provider", "llama.cpp", "--max-steps", "1", {
    env: { TERRA_PROVIDER_BASE_URL: `${brief.url.origin}/v1` },
    stdin: `${stdin}\n/cache`,
  });
  const [line, rate] = /(\d+)% of input.*\n.*/.exec(stdout);
  console.log(line);
  // A compaction adds a request.
  expect([/over 2\d requests/.test(line), Number(rate) >= 90]).toEqual([true, true]);
});
