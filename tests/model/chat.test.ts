import { describe, expect, test } from "bun:test";
import { inBlocks } from "../../lib/log/flat_message.ts";
import { blocksOfType, reasoningOf } from "../../lib/model/message.ts";
import { createProvider, PRESETS, resolveEndpoint } from "../../lib/model/mod.ts";
import { delta, mockEndpoint, sse } from "../support/mock.ts";
import { bash, say, tempProject } from "../support/project.ts";

/** A reply with its text and its reasoning as plain fields. */
function flattened({ content, ...rest }) {
  const { text: reasoning, sealed } = reasoningOf({ content });
  return {
    ...rest,
    text: blocksOfType(content, "text").map(({ text }) => text).join(""),
    ...(reasoning && { reasoning }),
    ...(sealed.length > 0 && { sealed }),
  };
}

const HELLO = [{ role: "user", text: "hi" }];

/** Calls a mock that gives `responses` in turn, and then a plain reply. */
async function ask(responses, { messages = HELLO, times = 1, ...endpoint } = {}) {
  using project = tempProject({}, { git: false });
  using mock = mockEndpoint((_, at) => responses[at] ?? say("recovered"));
  const notices = [];
  let provider, reply;
  for (let time = 0; time < times; time++) {
    provider = createProvider({
      protocol: "chat",
      url: mock.url,
      model: "m",
      window: 999_999,
      quirks: {},
      idleSeconds: 9,
      retries: 1,
      ...endpoint,
    }, { terraHome: project.home });
    const options = {
      signal: new AbortController().signal,
      onText() {},
      onNotice: (text) => notices.push(text),
    };
    reply = await provider.complete(
      { system: "s", tools: [], messages: messages.map(inBlocks), cacheKey: "session" },
      options,
    ).then(flattened, (
      error,
    ) => ({ error }));
  }
  return { ...reply, notices, requests: mock.requests, window: provider.window };
}

const part = (index, id, name, json) => ({ index, id, function: { name, arguments: json } });
const _ = undefined;
const [A, B] = ['{"a":1}', '{"b":"}{"}'];
const ONE = [["f", A]];
const TWO = [["f", A], ["g", B]];

test.each([
  ["no index", [part(_, "1", "f", '{"a"'), part(_, _, _, ":1}")], ONE],
  ["no id", [part(0, _, "f", '{"a"'), part(0, _, _, ":1}")], ONE],
  ["empty id and name later", [part(0, "1", "f", ""), part(0, "", "", A)], ONE],
  ["the id repeated", [part(0, "1", "f", '{"a"'), part(0, "1", _, ":1}")], ONE],
  ["the name repeated", [part(0, "1", "f", '{"a"'), part(0, _, "f", ":1}")], ONE],
  ["the name in pieces", [part(0, "1", "read_", ""), part(0, _, "file", A)], [["read_file", A]]],
  ["the name late", [part(0, "1", _, '{"a"'), part(0, _, "f", ":1}")], ONE],
  ["parallel calls on one index", [part(0, "1", "f", A), part(0, "2", "g", B)], TWO],
  ["the same with no ids", [part(0, _, "f", A), part(0, _, "g", B)], TWO],
  ["glued arguments", [part(0, "1", "f", A + B)], [["f", A], ["f", B]]],
  ["interleaved fragments", [
    part(0, "1", "f", '{"a"'),
    part(1, "2", "g", '{"b"'),
    part(0, _, _, ":1}"),
    part(1, _, _, ':"}{"}'),
  ], TWO],
  ["arguments sent twice", [part(0, "1", "f", A), part(0, "1", "f", A)], ONE],
  ["no arguments", [part(0, "1", "f", _)], [["f", "{}"]]],
])("streamed calls: %s", async (_name, parts, expected) => {
  // `stop` on every chunk, too.
  const { calls } = await ask([
    sse(parts.map((call) => delta({ content: null, tool_calls: [call] }, "stop"))),
  ]);
  expect(calls.map(({ name, arguments: json }) => [name, json])).toEqual(expected);
});

const end = delta({ content: "ok" }, "stop");
const counts = { prompt_tokens: 9, completion_tokens: 2 };

test.each([
  ["a last chunk", [{ ...end, usage: null }, {
    choices: [],
    usage: { ...counts, prompt_tokens_details: { cached_tokens: 4 } },
  }]],
  ["inside the choice", [{
    choices: [{ ...end.choices[0], usage: { ...counts, cached_tokens: 4 } }],
  }]],
  ["DeepSeek's field, after keep-alives and an empty data line", [": keep-alive\n\n", "data:\n\n", {
    ...end,
    usage: { ...counts, prompt_cache_hit_tokens: 4 },
  }]],
  ["llama.cpp's timings", [{ ...end, usage: counts, timings: { cache_n: 4 } }]],
])("usage: %s", async (_name, events) => {
  expect(await ask([sse(events, "data: [DONE]")])).toMatchObject({
    text: "ok",
    usage: { input: 9, cached: 4, output: 2 },
  });
});

const error = (status, message, more = {}) =>
  Response.json({ error: { message, ...more } }, { status, headers: { "retry-after-ms": "1" } });

describe("retry or stop", () => {
  test.concurrent.each([
    ["a stream that breaks off", () => sse([delta({ tool_calls: [part(0, "1", "f", A)] })], "")],
    ["an error event", () => sse([{ error: { type: "overloaded_error", message: "busy" } }])],
    ["an error field", () => sse(['error: {"code":500,"message":"slot"}\n\n'])],
    ["a flat error chunk", () => sse([{ object: "error", message: "engine", code: 500 }])],
    ["finish_reason error", () => sse([delta({}, "error")])],
    [
      "DashScope's throttle",
      () =>
        error(429, "check your plan and billing https://x#token-limit", {
          code: "insufficient_quota",
        }),
    ],
    [
      "Gemini's minute",
      () => error(429, "billing", { details: [{ quotaId: "RequestsPerMinute" }] }),
    ],
    ...[408, 429, 500, 502, 503, 529].map((status) => [status, () => error(status, "later")]),
  ])("retries %s", async (_name, response) => {
    expect(await ask([response()])).toMatchObject({
      text: "recovered",
      calls: [],
      notices: [expect.stringContaining("Trying again")],
    });
  });

  test.each([
    [error(429, "billing", { code: "insufficient_quota" }), "credit"],
    [error(400, "denied", { code: "Arrearage" }), "credit"],
    [error(402, "no balance"), "credit"],
    [error(429, "over", { type: "budget_exceeded" }), "credit"],
    [error(400, "Your credit balance is too low"), "credit"],
    [
      error(429, "Please retry in 3s", { details: [{ quotaId: "RequestsPerDay" }] }),
      "Today's quota",
    ],
    [
      error(403, "Provider returned error", {
        metadata: { raw: '{"error":{"message":"flagged"}}' },
      }),
      "flagged",
    ],
    [error(400, "needs --enable-auto-tool-choice"), "tool calls"],
    [Response.json([{ error: { message: "in an array" } }], { status: 422 }), "in an array"],
    [Response.json({ error: { message: "inside a 200", code: 401 } }), "inside a 200"],
    [new Response("<html>Sign in</html>"), "web page"],
    [new Response("", { status: 429, headers: { "retry-after": "3600" } }), "60 minutes"],
    [new Response("", { status: 307, headers: { location: "http://127.0.0.1:9/" } }), "redirects"],
  ])("stops: %# ", async (response, message) => {
    const { error: thrown, requests } = await ask([response]);
    expect([thrown.message, requests.length]).toEqual([expect.stringContaining(message), 1]);
  });
});

test.each([
  ["Your input exceeds the context window of this model", 999_999],
  [
    "<400> InternalError.Algo.InvalidParameter: Range of input length should be [1, 204800]",
    204_800,
  ],
  ["This endpoint's maximum context length is 131072 tokens", 131_072],
  ["request (9000 tokens) exceeds the available context size (4096 tokens)", 4096],
  ["The input token count exceeds the maximum number of tokens allowed 32768", 32_768],
  [
    "litellm.ContextWindowExceededError: prompt is too long: 210000 tokens > 200000 maximum",
    200_000,
  ],
  ["This model's maximum prompt length is 8192", 8192],
  ...[
    "Please reduce the length of the messages",
    "greater than the context length",
    "exceeded model token limit",
    "Input is too long for requested model",
  ].map((text) => [text, 999_999]),
])("overflow: %s", async (message, window) => {
  expect(await ask([error(400, message)])).toMatchObject({ error: { kind: "overflow" }, window });
});

test("the output cap is lowered before anything is compacted", async () => {
  const { text, requests } = await ask([
    error(
      400,
      "maximum context length is 131072 tokens. However, you requested 131134 tokens (122942 in the messages, 8192 in the completion)",
    ),
  ]);
  expect([text, requests[1].max_tokens]).toEqual(["recovered", 8130]);
});

test.each([
  ["stream_options", 'Unknown name "stream_options": Cannot find field'],
  ["max_tokens", "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."],
])("a refused %s is dropped once, and remembered by the next process", async (name, message) => {
  const { requests } = await ask([error(400, message)], { maxOutput: 900, times: 2 });
  expect(requests.map((body) => name in body)).toEqual([true, false, false]);
  expect(requests[2].max_tokens ?? requests[2].max_completion_tokens).toBe(900);
});

describe("what goes back", () => {
  const history = (
    reply,
  ) => [...HELLO, {
    role: "assistant",
    text: "",
    ...reply,
    calls: reply.calls.map((call) => ({ ...call, id: "1" })),
  }, {
    role: "tool",
    id: "1",
    text: "r",
  }];
  const sentBack = async (reply, endpoint, responses = []) =>
    (await ask(responses, { messages: history(reply), ...endpoint })).requests.at(-1).messages[2];
  const signature = { extra_content: { google: { thought_signature: "sig" } } };
  const thoughtful = () =>
    ask([
      sse([
        delta({ reasoning: "a", reasoning_content: "a" }),
        delta({
          reasoning_content: "b",
          reasoning_details: [{ data: "d" }],
          tool_calls: [part(_, "1", "f", A)],
        }),
        delta({ tool_calls: [signature] }, "stop"),
      ]),
    ]);

  test("reasoning and signatures, only to the model that wants them", async () => {
    const reply = { ...await thoughtful(), via: undefined };
    expect(await sentBack(reply, { quirks: PRESETS.deepseek.quirks })).toMatchObject({
      reasoning_content: "ab",
      reasoning_details: [{ data: "d" }],
      tool_calls: [signature],
    });
    expect(JSON.stringify(await sentBack(reply, { model: "other" }))).not.toMatch(/reasoning|sig/);
    expect(JSON.stringify(await sentBack(reply, { model: "other", quirks: PRESETS.gemini.quirks })))
      .toContain(
        "skip_thought_signature_validator",
      );
    expect(
      (await sentBack({ calls: reply.calls }, {}, [
        error(400, "The reasoning_content in the thinking mode must be passed back to the API"),
      ])).reasoning_content,
    ).toBe("");
  });

  test("cache markers and keys, only where the preset says", async () => {
    const body = async (endpoint) => JSON.stringify((await ask([], endpoint)).requests[0]);
    expect(
      (await body({ model: "anthropic/x", quirks: PRESETS.openrouter.quirks })).match(
        /cache_control/g,
      ).length,
    )
      .toBe(2);
    expect(await body({ quirks: PRESETS.openai.quirks, maxOutput: 900 })).toMatch(
      /prompt_cache_key.*max_completion_tokens/,
    );
    expect(await body({ quirks: PRESETS.openrouter.quirks })).not.toContain("cache");
  });
});

test("through the binary: a cut call never runs, an empty reply is no answer, and truncation is named", async () => {
  using project = tempProject();
  using mock = mockEndpoint([
    sse([delta({ tool_calls: [part(0, "1", "bash", '{"command":"touch a"}')] }, "length")]),
    sse([delta({}, "stop")]),
    bash("seq 4000"),
    { text: "ok", usage: { prompt_tokens: 2048, completion_tokens: 1 } },
  ]);
  expect(await project.terra("run", "go", { env: mock.env })).toMatchObject({
    code: 0,
    stdout: "ok\n",
    stderr: expect.stringContaining("may be cutting the prompt"),
  });
  expect(project.exists("a")).toBe(false);
});

test("two requests that meet the same refusal both go on", async () => {
  using project = tempProject();
  const both = Promise.withResolvers();
  let refused = 0;
  using mock = mockEndpoint(async (body) => {
    if (!body.stream_options) return say("ok");
    if (++refused === 2) both.resolve();
    await both.promise;
    return Response.json({ error: { message: "Unknown parameter: stream_options" } }, {
      status: 400,
    });
  });
  const endpoint = {
    protocol: "chat",
    url: mock.url,
    model: "m",
    window: 9999,
    quirks: {},
    idleSeconds: 9,
    retries: 0,
  };
  const provider = createProvider(endpoint, { terraHome: project.home });
  const options = { signal: new AbortController().signal, onText() {}, onNotice() {} };
  const send = () =>
    provider.complete({ system: "s", tools: [], messages: HELLO.map(inBlocks) }, options);
  expect((await Promise.all([send(), send()])).map((reply) => flattened(reply).text)).toEqual([
    "ok",
    "ok",
  ]);
});

test.each([[undefined, 32_768], [8192, 8192], [65_536, 32_768]])(
  "a window of %p, on a server with 32,768, is %p",
  async (set, window) => {
    using project = tempProject();
    const answer = ({ method }) =>
      method === "GET"
        ? Response.json({ default_generation_settings: { n_ctx: 32_768 } })
        : sse([delta({ content: "ok" }, "stop")]);
    using server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: answer });
    const name = Object.keys(PRESETS).find((name) => PRESETS[name].quirks?.windowPath);
    const settings = {
      name,
      model: "m",
      base_url: `${server.url}v1`,
      context_window: set,
      idle_timeout_s: 9,
      max_retries: 0,
    };
    const provider = createProvider(resolveEndpoint(settings, {}), { terraHome: project.home });
    const options = { signal: new AbortController().signal, onText() {}, onNotice() {} };
    await provider.complete({ system: "s", tools: [], messages: HELLO.map(inBlocks) }, options);
    expect(provider.window).toBe(window);
  },
);
