import { describe, expect, test } from "bun:test";
import { mockEndpoint } from "../support/mock.ts";
import {
  bash,
  CALC,
  call,
  FIX,
  jsonLines,
  read,
  say,
  tempProject,
  together,
} from "../support/project.ts";
import { NODE_TEST } from "../support/proof.ts";
import { imagesIn, strictVendor } from "../support/vendors.ts";

const PROTOCOLS = ["chat", "responses", "anthropic"];
const DOT = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==",
  "base64",
);
const WIDE = await new Bun.Image(DOT).resize(4000, 100).png().bytes();
const refusing = (message, status = 400) => Response.json({ error: { message } }, { status });
const seals = (body) =>
  JSON.stringify(body).match(/"(signature|encrypted_content)":/g)?.length ?? 0;
const looking = (text = "Looking.") => ({ ...together(bash("echo a"), bash("echo b")), text });

describe.each(PROTOCOLS)("%s", (protocol) => {
  async function converse(files, replies, ...args) {
    const project = tempProject(files);
    const vendor = strictVendor(replies);
    const options = vendor.env(protocol, args.find((arg) => typeof arg === "object"));
    const run = (...more) => project.terra("run", "Go.", ...more, options);
    const first = await run(...args.filter((arg) => typeof arg === "string"));
    return {
      project,
      vendor,
      run,
      first,
      [Symbol.dispose]: () => (vendor[Symbol.dispose](), project[Symbol.dispose]()),
    };
  }

  test("reasoning goes back as it came, through a cut stream and a resume", async () => {
    using it = await converse({}, [
      looking(),
      { ...looking(), broken: true },
      looking(""),
      say("One."),
    ]);
    expect([it.first.stdout, (await it.run("--continue")).stdout, it.vendor.refusals]).toEqual([
      "One.\n",
      "Done.\n",
      [],
    ]);
    expect(seals(it.vendor.requests.at(-1))).toBeGreaterThanOrEqual(3);
  });

  test("it does not outlive a compaction", async () => {
    const steps = Array.from(
      { length: 9 },
      (_, at) => ({ ...bash(`seq ${at}000 ${at}999`), text: `Step ${at}.` }),
    );
    using it = await converse({}, steps, { TERRA_PROVIDER_CONTEXT_WINDOW: "9000" });
    expect([it.first.code, it.first.stderr, it.vendor.refusals]).toEqual([
      0,
      expect.stringContaining("Compacted"),
      [],
    ]);
  });

  test("nor a change of model or protocol", async () => {
    using it = await converse({}, [looking(), say("One."), looking(), say("Two."), looking()]);
    for (const other of [...PROTOCOLS.filter((name) => name !== protocol), protocol]) {
      expect((await it.project.terra("run", "On.", "--continue", it.vendor.env(other))).code).toBe(
        0,
      );
    }
    await it.run("--continue", "--model", "another");
    expect([seals(it.vendor.requests.at(-1)), it.vendor.refusals]).toEqual([0, []]);
  });

  test("reasoning that is refused all the same is dropped for good", async () => {
    using it = await converse({}, [looking(), refusing("Invalid `signature` in `thinking` block")]);
    expect([it.first.code, it.vendor.requests.map((body) => seals(body) > 0)]).toEqual([0, [
      false,
      true,
      false,
    ]]);
  });

  test("images are shown, scaled, or refused with their cause", async () => {
    const files = {
      "dot.png": DOT,
      "wide.png": WIDE,
      "cut.png": DOT.subarray(0, 45),
      ".terra/constitution.toml": '[sandbox]\nhidden = ["secret*"]',
    };
    using it = await converse(
      files,
      [together(read("wide.png"), read("cut.png"))],
      "--image",
      "dot.png",
    );
    expect([
      it.first.code,
      it.vendor.requests.map((body) => imagesIn(body).length),
      it.vendor.refusals,
    ]).toEqual([0, [
      1,
      2,
    ], []]);
    expect(JSON.stringify(it.vendor.requests[1])).toContain("cut.png cannot be read as an image");
    it.project.write("secret.png", DOT);
    expect(await it.run("--image", "secret.png")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("is hidden"),
    });
    await it.project.terra("chat", {
      ...it.vendor.env(protocol),
      stdin: "Compare @secret.png and @dot.png\n",
    });
    expect(imagesIn(it.vendor.requests.at(-1))).toEqual([DOT]);
  });

  test.each([["Could not process image", "refused it"], [
    "This model does not support image input",
    "cannot see",
  ]])(
    "after '%s' the session goes on, and the model is told",
    async (message, told) => {
      using it = await converse({ "dot.png": DOT }, [refusing(message)], "--image", "dot.png");
      expect([
        it.first.code,
        (await it.run("--continue")).code,
        imagesIn(it.vendor.requests.at(-1)),
      ]).toEqual([
        0,
        0,
        [],
      ]);
      expect(JSON.stringify(it.vendor.requests.at(-1))).toContain(told);
    },
  );

  test("effort is sent, and dropped if refused; thinking shows on request", async () => {
    using it = await converse(
      {},
      [refusing("Unsupported value for effort")],
      "--effort",
      "XHIGH",
      "--show-thinking",
    );
    const efforts = it.vendor.requests.map((body) =>
      body.reasoning_effort ?? body.reasoning?.effort ?? body.output_config?.effort
    );
    expect([
      efforts,
      it.first.stderr.includes("Let me think."),
      (await it.run()).stderr.includes("think."),
    ]).toEqual([
      ["xhigh", undefined],
      true,
      false,
    ]);
  });

  test("doctor --online makes a call, and sends its result back", async () => {
    using project = tempProject();
    using vendor = strictVendor([call("get_word")]);
    const { stdout } = await project.terra("doctor", "--online", vendor.env(protocol));
    expect([
      stdout.includes("went both ways"),
      JSON.stringify(vendor.requests[1]).includes("pebble"),
      vendor.refusals,
    ])
      .toEqual([true, true, []]);
  });

  test("a fallback at another vendor gets neither the key nor the sealed reasoning", async () => {
    using other = strictVendor([looking()]);
    using project = tempProject({ "../home/.terra/config.toml": "[provider]\nmax_retries = 0\n" });
    using vendor = strictVendor([looking(), refusing("overloaded", 503)]);
    const flags = ["--events", "--model", "same", "--fallback", `vllm/same ${other.url}`];
    const events = jsonLines(
      (await project.terra(
        "run",
        "Go.",
        ...flags,
        vendor.env(protocol, { TERRA_PROVIDER_API_KEY: "first-key" }),
      ))
        .stdout,
    );
    const switched = { model: "same", reason: "fallback" };
    expect(events).toContainEqual({ type: "model", ...switched });
    expect([events.at(-2).receipt.models, events.at(-1).result.status]).toEqual([
      [switched],
      "done",
    ]);
    expect([[...vendor.keys], [...other.keys], seals(other.requests[0]), other.refusals]).toEqual([
      ["first-key"],
      [null],
      0,
      [],
    ]);
  });
});

test("a stronger model takes over after two failed checks, within the same limits", async () => {
  using project = tempProject({
    ...CALC,
    "../home/.terra/config.toml": "[prices]\ninput = 1\noutput = 1\n",
  });
  using vendor = strictVendor([say("No."), say("No."), FIX, say("Yes."), say("No."), say("No.")]);
  const run = (...more) =>
    project.terra(
      "run",
      "Fix add.",
      ...NODE_TEST,
      "--model",
      "cheap",
      "--escalate",
      "strong",
      ...more,
      vendor.env("chat"),
    );
  expect((await run()).stderr).toMatch(
    /proved[^]*escalation: strong took over\ntokens: .*, cost 0\.\d+/,
  );
  expect(vendor.requests.map(({ model }) => model)).toEqual(["cheap", "cheap", "strong", "strong"]);
  project.sh("git checkout calc.js");
  expect((await run("--max-steps", "2")).code).toBe(5);
});

test("a fallback with no key is an error at the start", async () => {
  using project = tempProject();
  expect(await project.terra("run", "Go.", "--fallback", "deepseek/x")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("DEEPSEEK_API_KEY"),
  });
});

test("a model that takes no tools over chat is moved to Responses", async () => {
  using project = tempProject();
  using vendor = strictVendor([
    refusing("Function tools with reasoning_effort are not supported for this model"),
  ]);
  expect((await project.terra("run", "Go.", { env: { TERRA_PROVIDER_BASE_URL: vendor.url } })).code)
    .toBe(0);
  expect(vendor.requests.map((body) => "input" in body)).toEqual([false, true]);
});

test.each([
  ["openai", { reasoning: { effort: "max" }, model: "gpt-6.2-sol" }],
  ["anthropic", { output_config: { effort: "max" }, max_tokens: 128_000 }],
  ["gemini", { reasoning_effort: "high" }],
  ["dashscope", { enable_thinking: true, reasoning_effort: "xhigh" }],
  ["openrouter", { reasoning: { effort: "xhigh" } }],
])("/effort max is mapped for %s", async (preset, fields) => {
  using project = tempProject();
  using vendor = strictVendor([]);
  await project.terra("chat", "--provider", preset, {
    env: { TERRA_PROVIDER_BASE_URL: vendor.url },
    stdin: "/effort max\nHello\n",
  });
  expect(vendor.requests[0]).toMatchObject(fields);
});

test.each(["HTTP_PROXY", "http_proxy"])(
  "loopback is reached directly, whatever %s says",
  async (variable) => {
    using project = tempProject();
    using endpoint = mockEndpoint([say("Direct.")]);
    using proxy = mockEndpoint([say("Proxied."), say("Proxied.")]);
    const run = (url) =>
      project.terra("run", "Go.", {
        env: {
          TERRA_PROVIDER_BASE_URL: url,
          TERRA_PROVIDER_API_KEY: "some-key",
          [variable]: new URL(proxy.url).origin,
        },
      });
    expect([(await run(endpoint.url)).stdout, (await run("http://model.test/v1")).stdout]).toEqual([
      "Direct.\n",
      "Proxied.\n",
    ]);
  },
);

test("/effort does not end an escalation", async () => {
  using project = tempProject(CALC);
  using vendor = strictVendor([
    say("No."),
    say("No."),
    call("ask_user", { question: "Which?" }),
    FIX,
    say("Yes."),
  ]);
  const stdin = "/goal Fix add in calc.js.\n/effort high\nThat one.\n";
  await project.terra("chat", "--yes", "--model", "cheap", "--escalate", "strong", {
    ...vendor.env("chat"),
    stdin,
  });
  expect(vendor.requests.map(({ model }) => model)).toEqual([
    "cheap",
    "cheap",
    "strong",
    "strong",
    "strong",
  ]);
});
