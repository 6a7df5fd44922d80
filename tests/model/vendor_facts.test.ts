// What vendors really send, replayed on loopback with each preset's own settings.
import { describe, expect, test } from "bun:test";
import { Budget, Spending } from "../../lib/agent/budget.ts";
import { createProvider } from "../../lib/model/create.ts";
import { backoffMs, classify } from "../../lib/model/http/errors.ts";
import { textBlocks, textOf } from "../../lib/model/message.ts";
import { PRESETS } from "../../lib/model/presets.ts";
import { resolveEndpoint } from "../../lib/model/resolve.ts";
import { providerSettings } from "../../lib/model/settings.ts";
import { checkPrices } from "../../lib/session/terra.ts";
import { delta, mockEndpoint, sse } from "../support/mock.ts";
import { bash, lacks, say, tempProject } from "../support/project.ts";
import { strictVendor } from "../support/vendors.ts";

const TOOL = { name: "f", description: "A tool.", parameters: { type: "object" } };
const refusal = (message, status = 400) => Response.json({ error: { message } }, { status });

/** A preset's provider, in front of a strict vendor that gives `replies`. */
function vendorOf(name, replies, settings = {}) {
  const stack = new DisposableStack();
  const project = stack.use(tempProject({}, { git: false }));
  const vendor = stack.use(strictVendor(replies));
  const given = providerSettings.parse({ name, base_url: vendor.url, max_retries: 1, ...settings });
  const provider = createProvider(resolveEndpoint(given, {}), { terraHome: project.home });
  const [notices, thoughts] = [[], []];
  const ask = (tools = [TOOL]) =>
    provider.complete({
      agent: "main",
      system: "s",
      tools,
      messages: [{ role: "user", content: textBlocks("hi") }],
    }, {
      signal: new AbortController().signal,
      onText() {},
      onThinking: (text) => thoughts.push(text),
      onNotice: (text) => notices.push(text),
    });
  return Object.assign(stack, { provider, ask, notices, thoughts, requests: vendor.requests });
}

const chatEnd = (usage, more = {}) =>
  sse([{ ...delta({ content: "ok", ...more }, "stop"), usage }]);
const claudeEnd = (stop_reason, usage = {}) =>
  sse([{ type: "message_delta", delta: { stop_reason }, usage }], "");
const responseEnd = (response) =>
  sse([{ type: "response.completed", response: { output: [], ...response } }], "");

describe("waits", () => {
  test.each([
    [
      "Rate limit reached for gpt-6.2-sol on tokens per min (TPM). Please try again in 40.2s.",
      40_200,
    ],
    ["Rate limit reached. Please try again in 20ms. Visit the site.", 20],
    ["Rate limit reached on requests per day (RPD). Please try again in 1h7m12s.", 4_032_000],
    ["You have exceeded the token rate limit. Please retry after 20 seconds.", 20_000],
    ['PerMinute, "retryDelay": "34s"', 34_000],
  ])("%s", (message, retryAfterMs) => {
    expect(classify("h", undefined, { error: { message } }))
      .toMatchObject({ kind: "retry", httpStatus: 429, retryAfterMs });
  });

  test("a limit in mid-stream is waited out for as long as it says", async () => {
    const error = { code: "rate_limit_exceeded", message: "Please try again in 0.2s." };
    using it = vendorOf("openai", [
      sse([{ type: "response.failed", response: { error } }]),
      say("ok"),
    ]);
    expect([textOf(await it.ask()), it.notices])
      .toEqual(["ok", [expect.stringContaining("Trying again in 0.2 s")]]);
  });

  test("five waits for a limit that names no time outlast a minute", () => {
    const error = classify("h", 429, "Slow down");
    const waits = [0, 1, 2, 3, 4].map((retries) => backoffMs(error, retries));
    expect(waits.reduce((sum, wait) => sum + wait)).toBeGreaterThan(60_000);
  });
});

test.each([
  ["Requested token count exceeds the model's maximum context length of 131072 tokens", 131_072],
  ["Input length (265330) exceeds model's maximum context length (262144).", 262_144],
  ["Input length 300000 exceeds the maximum allowed input length of 262,112 tokens.", 262_112],
  ["The input (9000 tokens) is longer than the model's context length (8192 tokens).", 8192],
  ["prompt token count of 140000 exceeds the limit of 128000", 128_000],
  ["Prompt contains 40000 tokens, too large for model with 32768 maximum context length", 32_768],
  ["Prompt has 9,000 tokens, but the configured context size is 8,192 tokens", 8192],
  ["prompt too long; exceeded max context length by 120 tokens", undefined],
  ["Context Window exceeded for given call.", undefined],
  ["invalid params, context window exceeds limit", undefined],
  ["Prompt exceeds max length", undefined],
  ["decoded body exceeds 50331648 bytes", undefined],
  ["Too many tokens", undefined],
])("an overflow: %s", async (message, window) => {
  using it = vendorOf("deepseek", [refusal(message)]);
  expect(await it.ask().catch((error) => error)).toMatchObject({ kind: "overflow", window });
});

test("a rate limit in the words of an overflow is none", () => {
  expect(classify("h", 429, "Too many tokens, please wait before trying again.").kind).toBe(
    "retry",
  );
});

describe("endings", () => {
  test.each([
    ["gemini", () => sse([delta({ content: "Done." }, "something_new")])],
    ["anthropic", () => claudeEnd("something_new")],
    [
      "openai",
      () => responseEnd({ status: "incomplete", incomplete_details: { reason: "something_new" } }),
    ],
  ])("an unknown one is no success: %s", async (name, reply) => {
    using it = vendorOf(name, [reply]);
    expect((await it.ask()).oddEnding).toBe("something_new");
  });

  test("a network error is tried again", async () => {
    using it = vendorOf("deepseek", [sse([delta({ content: "Hal" }, "network_error")]), say("ok")]);
    expect(textOf(await it.ask())).toBe("ok");
  });
});

test.concurrent.each([
  ["deepseek", ": keep-alive\n\n", "silent"],
  ["deepseek", `data: ${JSON.stringify(delta({ role: "assistant", content: "" }))}\n\n`, "silent"],
  ["anthropic", 'event: ping\ndata: {"type":"ping"}\n\n', "silent"],
  ["deepseek", `data: ${JSON.stringify(delta({ reasoning_content: "hm" }))}\n\n`, "broke off"],
])("only keep-alives is idle: %s, %j", async (name, beat, fault) => {
  const beating = new Response(async function* () {
    for (let beats = 0; beats < 15; beats++) yield beat, await Bun.sleep(100);
  });
  using it = vendorOf(name, [beating], { idle_timeout_s: 1, max_retries: 0 });
  expect(await it.ask().catch((error) => error))
    .toMatchObject({ kind: "retry", message: expect.stringContaining(fault) });
});

test("content that comes as a list of parts", async () => {
  const thinking = { type: "thinking", thinking: [{ type: "text", text: "Hm." }] };
  const first = delta({ content: [thinking, { type: "text", text: "Do not " }] });
  using it = vendorOf("deepseek", [sse([first, delta({ content: "delete it." }, "stop")])]);
  expect([textOf(await it.ask()), it.thoughts]).toEqual(["Do not delete it.", ["Hm."]]);
});

describe("cost", () => {
  const chatUsage = (prompt_tokens, more = {}) => ({
    prompt_tokens,
    completion_tokens: 100,
    ...more,
  });
  const claudeUsage = {
    input_tokens: 1000,
    cache_read_input_tokens: 2000,
    cache_creation_input_tokens: 4000,
    output_tokens: 100,
  };
  const gptUsage = {
    input_tokens: 7000,
    input_tokens_details: { cached_tokens: 2000, cache_write_tokens: 4000 },
    output_tokens: 100,
  };
  const ownKey = { cost: 0.01, is_byok: true, cost_details: { upstream_inference_cost: 0.2 } };
  const withWrites = 1000 * 2 + 2000 * 0.1 + 4000 * 2.5 + 100 * 10;

  async function millionths(name, reply, prices = {}) {
    using it = vendorOf(name, [reply]);
    const budget = new Budget(
      new Spending(),
      { limits: { max_cost: 9 }, prices, provider: {} },
      "",
    );
    const { usage, billing } = await it.ask();
    budget.spend(usage, it.provider, billing);
    return budget.cost * 1e6;
  }

  test.each([
    ["anthropic", "cache writes", claudeEnd("end_turn", claudeUsage), withWrites],
    ["openai", "cache writes", responseEnd({ usage: gptUsage }), withWrites],
    ["gemini", "thinking", chatEnd(chatUsage(1000, { total_tokens: 21_100 })), 1500 + 20_100 * 7.5],
    ["deepseek", "plain", chatEnd(chatUsage(1000)), 300 + 120],
    ["dashscope-intl", "plain", chatEnd(chatUsage(1000)), 400 + 120],
    [
      "dashscope-intl",
      "thinking",
      chatEnd(chatUsage(1000), { reasoning_content: "Hm" }),
      400 + 400,
    ],
    ["dashscope-intl", "a long prompt", chatEnd(chatUsage(300_000)), 360_000 + 360],
    ["dashscope", "its middle tier", chatEnd(chatUsage(200_000)), 69_000 + 286.8],
    ["openrouter", "as reported", chatEnd(chatUsage(1000, { cost: 0.25 })), 250_000],
    ["openrouter", "with the user's own key", chatEnd(chatUsage(1000, ownKey)), 210_000],
  ])("%s, %s", async (name, _, reply, expected) => {
    expect(await millionths(name, reply)).toBeCloseTo(expected);
  });

  test("the user's prices replace every tier", async () => {
    const reply = chatEnd(chatUsage(300_000), { reasoning_content: "Hm" });
    expect(await millionths("dashscope", reply, { input: 1, output: 2 })).toBeCloseTo(300_200);
  });

  test("a limit stops the work where a request's cost is not known", async () => {
    await expect(millionths("openrouter", chatEnd(chatUsage(1000)))).rejects.toThrow(
      "prices.input",
    );
  });

  test("every hosted preset takes a limit", () => {
    const hosted = Object.keys(PRESETS).filter((name) => PRESETS[name].url.startsWith("https:"));
    expect(hosted).toHaveLength(7);
    for (const name of hosted) {
      const provider = providerSettings.parse({ name, base_url: "http://127.0.0.1:9/v1" });
      const settings = { limits: { max_cost: 1 }, prices: {}, provider };
      expect(() => checkPrices({ settings, ignored: [] })).not.toThrow();
    }
  });
});

describe("requests", () => {
  test("an unlisted Claude has room to think, and a lower cap is learned once", async () => {
    const tooMuch = refusal("max_tokens: 128000 > 64000, which is the maximum allowed");
    using it = vendorOf("anthropic", [tooMuch], { model: "claude-opus-6" });
    for (const _ of [1, 2]) await it.ask();
    expect([it.provider.window, it.requests.map((body) => body.max_tokens)])
      .toEqual([1_000_000, [128_000, 64_000, 64_000]]);
  });

  test("an alias at OpenRouter gets cache markers", async () => {
    using it = vendorOf("openrouter", [], { model: "~anthropic/claude-sonnet-latest" });
    await it.ask();
    expect(it.requests[0].messages[0].content[0].cache_control).toEqual({ type: "ephemeral" });
  });

  test("DashScope is asked for parallel calls, where there are tools", async () => {
    using it = vendorOf("dashscope", []);
    for (const tools of [[TOOL], []]) await it.ask(tools);
    expect(it.requests.map((body) => body.parallel_tool_calls)).toEqual([true, undefined]);
  });

  test("a schema with a choice at its top becomes one object", async () => {
    const parameters = {
      $defs: { byUrl: { properties: { by: { const: "url" }, url: {} }, required: ["by", "url"] } },
      oneOf: [{ properties: { by: { const: "id" }, id: {} }, required: ["by", "id"] }, {
        $ref: "#/$defs/byUrl",
      }],
    };
    using it = vendorOf("anthropic", []);
    await it.ask([{ ...TOOL, parameters }]);
    expect(it.requests[0].tools[0]).toMatchObject({
      description: expect.stringContaining("(by, id) or (by, url)"),
      input_schema: {
        type: "object",
        required: ["by"],
        properties: { by: { anyOf: [{ const: "id" }, { const: "url" }] }, id: {}, url: {} },
      },
    });
  });
});

describe.concurrent("through the binary", () => {
  test("a gateway gets the vendor's key or token, and the user's headers", async () => {
    const headers = '[provider.headers]\nX-Team = "team ${TEAM}"\n';
    using project = tempProject({ "../home/.terra/config.toml": headers });
    using gateway = mockEndpoint(() => refusal("No."));
    // Were the gateway's address ignored, the request would still stay on this machine.
    const common = {
      TERRA_PROVIDER_BASE_URL: "",
      TEAM: "blue",
      HTTPS_PROXY: new URL(gateway.url).origin,
    };
    for (
      const env of [
        { OPENAI_BASE_URL: gateway.url, OPENAI_API_KEY: "key-of-openai" },
        { ANTHROPIC_BASE_URL: gateway.url, ANTHROPIC_AUTH_TOKEN: "token-of-anthropic" },
      ]
    ) await project.terra("run", "Go.", { env: { ...common, ...env } });
    expect(gateway.headers).toMatchObject([
      { "authorization": "Bearer key-of-openai", "x-team": "team blue" },
      { "authorization": "Bearer token-of-anthropic", "x-team": "team blue" },
    ]);
  });

  test("Anthropic's spent quota brings the fallback", async () => {
    using project = tempProject({});
    const spent =
      "You have reached your specified API usage limits. You will regain access on 2027-01-01.";
    using vendor = strictVendor([refusal(spent), say("Spare here.")]);
    const run = await project.terra("run", "Go.", "--fallback", "spare", vendor.env("anthropic"));
    expect([run.stdout, vendor.requests[1].model]).toEqual(["Spare here.\n", "spare"]);
  });

  test("a malformed call is no answer, and never runs", async () => {
    using project = tempProject({});
    const call = { index: 0, function: { name: "bash", arguments: '{"command":"touch ran"}' } };
    using endpoint = mockEndpoint(() =>
      sse([
        delta(
          { content: "Done.", tool_calls: [call] },
          "function_call_filter: MALFORMED_FUNCTION_CALL",
        ),
      ])
    );
    const run = await project.terra("run", "Go.", { env: endpoint.env });
    expect([run.code, run.stderr, await Bun.file(project.path("ran")).exists(), endpoint.refusals])
      .toEqual([1, expect.stringContaining("MALFORMED_FUNCTION_CALL"), false, []]);
  });

  test("--max-cost stops at the cost that OpenRouter reports", async () => {
    using project = tempProject({});
    const usage = { prompt_tokens: 10, completion_tokens: 1, cost: 0.6 };
    using endpoint = mockEndpoint((_, at) => ({ ...bash(`echo ${at}`), usage }));
    const env = { ...endpoint.env, TERRA_PROVIDER_NAME: "openrouter" };
    const run = await project.terra("run", "Go.", "--max-cost", "1", { env });
    expect([run.code, run.stderr, endpoint.requests.length])
      .toEqual([5, expect.stringContaining("cost 1.20"), 2]);
  });

  test.skipIf(lacks("openssl", Bun.which("openssl")))(
    "a certificate that is not trusted is named, with a remedy that works",
    async () => {
      using project = tempProject({});
      const [key, cert] = [project.path("../tls.key"), project.path("../tls.pem")];
      await Bun
        .$`openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=gateway -addext subjectAltName=IP:127.0.0.1 -keyout ${key} -out ${cert}`
        .quiet();
      using server = Bun.serve({
        hostname: "127.0.0.1",
        port: 0,
        tls: { key: Bun.file(key), cert: Bun.file(cert) },
        fetch: () => chatEnd(),
      });
      const env = { TERRA_PROVIDER_BASE_URL: `https://127.0.0.1:${server.port}/v1` };
      const refused = await project.terra("run", "Go.", { env });
      const trusted = await project.terra("run", "Go.", {
        env: { ...env, NODE_EXTRA_CA_CERTS: cert },
      });
      expect([refused.stderr, trusted.stdout])
        .toEqual([
          expect.stringMatching(/certificate .* not trusted.*NODE_EXTRA_CA_CERTS/),
          "ok\n",
        ]);
    },
  );
});
