import { expect, test } from "bun:test";
import { mockEndpoint, sse } from "../support/mock.ts";
import { bash, say, tempProject } from "../support/project.ts";

const message = (stop_reason, ...blocks) =>
  sse([
    {
      type: "message_start",
      message: {
        usage: {
          input_tokens: 10,
          cache_read_input_tokens: 2000,
          cache_creation_input_tokens: 90,
          output_tokens: 1,
        },
      },
    },
    { type: "ping" },
    ...blocks.flatMap(([content_block, ...deltas], index) => [
      { type: "content_block_start", index, content_block },
      ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
    ]),
    { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: 7 } },
    { type: "message_stop" },
  ], "");
const use = (
  id,
  command,
) => [{ type: "tool_use", id, name: "bash", input: {} }, { partial_json: '{"command":' }, {
  partial_json: `"${command}"}`,
}];
const answer = (text) => message("end_turn", [{ type: "text", text: "" }, { text }]);

test("thinking returns untouched, results share one message, and cached tokens count as input", async () => {
  using project = tempProject();
  using mock = mockEndpoint([
    sse([{ type: "error", error: { type: "overloaded_error", message: "Overloaded" } }], ""),
    message(
      "tool_use",
      [{ type: "thinking", thinking: "" }, { thinking: "hm" }, { signature: "sig" }],
      [{ type: "redacted_thinking", data: "x" }],
      use("t1", "echo a"),
      use("t2", "false"),
    ),
    answer("Done."),
  ]);
  const { json } = await project.terra("run", "go", "--as-json", "--provider", "anthropic", {
    env: { ...mock.env, TERRA_PROVIDER_API_KEY: "the-key", ANTHROPIC_AUTH_TOKEN: "leak" },
  });
  expect(json).toMatchObject({ answer: "Done.", usage: { input: 4200, cached: 4000, output: 14 } });
  expect(mock.requests[2].messages.slice(1)).toMatchObject([
    {
      role: "assistant",
      content: [{ type: "thinking", thinking: "hm", signature: "sig" }, {
        type: "redacted_thinking",
        data: "x",
      }, {
        id: "t1",
      }, { input: { command: "false" } }],
    },
    {
      role: "user",
      content: [{ tool_use_id: "t1", content: "a" }, {
        tool_use_id: "t2",
        is_error: true,
        cache_control: { type: "ephemeral" },
      }],
    },
  ]);
  expect(JSON.stringify(mock.requests[2]).match(/cache_control/g).length).toBeLessThanOrEqual(4);
  expect([mock.headers[2]["x-api-key"], mock.headers[2].authorization]).toEqual([
    "the-key",
    undefined,
  ]);
});

test("/model moves a session from one protocol to the other", async () => {
  using project = tempProject();
  using first = mockEndpoint([bash("echo a"), say("One.")]);
  using second = mockEndpoint([
    Response.json({ error: { message: "adaptive thinking is not supported on this model" } }, {
      status: 400,
    }),
    answer("Two."),
  ]);
  const { stdout } = await project.terra("chat", {
    env: first.env,
    stdin: `go\n/model anthropic older ${second.url}\nagain\n`,
  });
  expect(stdout).toMatch(/One.[^]*Two./);
  expect([
    second.requests[1].thinking,
    second.requests[1].messages.map(({ content }) => content[0].type).join(),
  ])
    .toEqual([undefined, "text,tool_use,tool_result,text,text"]);
});
