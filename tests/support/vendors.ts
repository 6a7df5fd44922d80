// Endpoints of all three protocols that refuse what the vendors refuse. Each reply has reasoning,
// sealed to all before it.
import { delta, objection, sse } from "./mock.ts";

const seal = (...parts) =>
  Bun.hash(JSON.stringify(parts, (key, value) => key === "cache_control" ? undefined : value))
    .toString(36);
const INVALID =
  "Invalid `signature` in `thinking` block. The block is bound to a different conversation.";

const PROTOCOLS = {
  "chat/completions": {
    fault(body, sealFor) {
      const stale = body.messages.some(({ reasoning_details: details }, at) =>
        details &&
        (details.length !== 1 ||
          details[0].signature !== sealFor(body.tools, body.messages.slice(0, at), details[0].text))
      );
      return objection(body) ?? (stale && INVALID);
    },
    reply: (body, { text, calls }, sealFor) => [
      ...["Let me ", "think."].map((piece) =>
        delta({
          reasoning: piece,
          reasoning_details: [{ type: "reasoning.text", index: 0, text: piece }],
        })
      ),
      delta({
        reasoning_details: [{
          type: "reasoning.text",
          index: 0,
          signature: sealFor(body.tools, body.messages, "Let me think."),
        }],
      }),
      delta({
        content: text,
        tool_calls: calls.map(({ id, name, json }, index) => ({
          index,
          id,
          function: { name, arguments: json },
        })),
      }),
      delta({}, "stop"),
    ],
  },
  "messages": {
    fault({ messages, system, tools }, sealFor) {
      if (tools?.some(({ input_schema: top }) => top.oneOf || top.anyOf || top.allOf)) {
        return "input_schema does not support oneOf, allOf, or anyOf at the top level";
      }
      for (const [at, { role, content }] of messages.entries()) {
        if (role !== (at % 2 ? "assistant" : "user")) return "roles must alternate";
        if (content.some((block) => block.type === "text" && !block.text.trim())) {
          return "text content blocks must be non-empty";
        }
        const answered = (messages[at + 1]?.content ?? []).map((block) => block.tool_use_id);
        if (content.some((block) => block.type === "tool_use" && !answered.includes(block.id))) {
          return "tool_use without tool_result";
        }
        const isStale = (block, place) =>
          block.type === "thinking" &&
          block.signature !==
            sealFor(system, tools, messages.slice(0, at), content.slice(0, place), block.thinking);
        if (content.some(isStale)) return INVALID;
      }
    },
    reply({ messages, system, tools }, { text, calls }, sealFor) {
      const blocks = [];
      const think = () =>
        blocks.push({
          type: "thinking",
          thinking: "Let me think.",
          signature: sealFor(system, tools, messages, blocks, "Let me think."),
        });
      think();
      if (text) blocks.push({ type: "text", text: `${text}\n` }), think();
      blocks.push(
        ...calls.map(({ id, name, json }) => ({
          type: "tool_use",
          id,
          name,
          input: JSON.parse(json),
        })),
      );
      const events = blocks.flatMap((block, index) => {
        const field = ["thinking", "text"].find((name) => name in block);
        const start = {
          type: "content_block_start",
          index,
          content_block: { ...block, ...(field ? { [field]: "" } : { input: {} }) },
        };
        return [start, {
          type: "content_block_delta",
          index,
          delta: field ? { [field]: block[field] } : { partial_json: JSON.stringify(block.input) },
        }];
      });
      return [...events, {
        type: "message_delta",
        delta: { stop_reason: "end_turn" },
        usage: { input_tokens: 0, output_tokens: 5 },
      }];
    },
  },
  "responses": {
    fault({ input, instructions, tools, store }, sealFor) {
      if (store !== false || tools?.some(({ strict, name }) => strict !== false || !name)) {
        return "store and strict must be false";
      }
      for (const [at, item] of input.entries()) {
        const sealed = sealFor(instructions, tools, input.slice(0, at), input[at + 1]);
        if (item.type === "reasoning" && item.encrypted_content !== sealed) {
          return "The encrypted content could not be verified.";
        }
        if (item.type !== "function_call") continue;
        if (!input.slice(at).some((later) => later.call_id === item.call_id && "output" in later)) {
          return "No tool output found for function call";
        }
        const first = input.slice(0, at).findLast((earlier) =>
          !earlier.id || earlier.type === "reasoning"
        );
        if (item.id && first?.type !== "reasoning") {
          return "It was provided without its required 'reasoning' item";
        }
      }
    },
    reply({ input, instructions, tools }, { text, calls }, sealFor) {
      const rest = [
        ...text
          ? [{
            type: "message",
            id: "msg_1",
            role: "assistant",
            phase: "commentary",
            content: [{ type: "output_text", text }],
          }]
          : [],
        ...calls.map(({ id, name, json }) => ({
          type: "function_call",
          id: `fc_${id}`,
          call_id: id,
          name,
          arguments: json,
        })),
      ];
      const reasoning = { type: "reasoning", id: "rs_1", summary: [] };
      const output = [{
        ...reasoning,
        encrypted_content: sealFor(instructions, tools, input, rest[0]),
      }, ...rest];
      return [
        { type: "response.reasoning_summary_text.delta", delta: "Let me think." },
        { type: "response.output_text.delta", delta: text },
        ...[reasoning, ...rest].map((item) => ({ type: "response.output_item.done", item })),
        { type: "response.completed", response: { status: "completed", output } },
      ];
    },
  },
};

export const imagesIn = (body) =>
  [...JSON.stringify(body).matchAll(/(?:base64,|"data":")([\w+/=]+)/g)].map(([, base64]) =>
    Buffer.from(base64, "base64")
  );

async function faultOfImages(body) {
  for (const image of imagesIn(body)) {
    const { width = Infinity, height } = await new Bun.Image(image).metadata().catch(() => ({}));
    if (image.length > 3.75 * 2 ** 20 || Math.max(width, height) > 2000) {
      return "image exceeds the maximum size";
    }
  }
}

let ids = 0;

/**
 * A reply is a script's line, with `broken` to cut its stream; or a `Response`; or a function that
 * gives either.
 */
export function strictVendor(replies) {
  const [requests, refusals, keys] = [[], [], new Set()];
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      const path = new URL(request.url).pathname.replace("/v1/", "");
      const body = await request.json();
      requests.push(body);
      keys.add(request.headers.get("authorization")?.slice(7) ?? request.headers.get("x-api-key"));
      const sealFor = (...parts) => seal(server.port, path, body.model, ...parts);
      const message = PROTOCOLS[path].fault(body, sealFor) || await faultOfImages(body);
      if (message) {
        return refusals.push(message), Response.json({ error: { message } }, { status: 400 });
      }
      const next = body.tools ? replies.shift() ?? { text: "Done." } : { text: "A summary." };
      const reply = typeof next === "function" ? next(body) : next;
      if (reply instanceof Response) return reply;
      const calls = (reply.tool_calls ?? []).map(({ name, arguments: input }) => ({
        id: `call_v${ids++}`,
        name,
        json: JSON.stringify(input),
      }));
      const events = PROTOCOLS[path].reply(body, { text: reply.text ?? "", calls }, sealFor);
      return sse(reply.broken ? events.slice(0, -1) : events, "");
    },
  });
  const url = `http://127.0.0.1:${server.port}/v1`;
  const env = (protocol, more = {}) => ({
    env: { TERRA_PROVIDER_BASE_URL: url, TERRA_PROVIDER_PROTOCOL: protocol, ...more },
  });
  return { url, env, requests, refusals, keys, [Symbol.dispose]: () => void server.stop(true) };
}
