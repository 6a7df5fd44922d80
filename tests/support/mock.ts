/** Why a real provider would refuse this request, if it would. */
export function objection({ messages, tools, stream }) {
  if (!stream) return "enable_thinking must be set to false for non-streaming calls";
  if (tools?.length === 0) return "tools must not be empty";
  const ids = new Set();
  let open = [];
  for (const [index, message] of messages.entries()) {
    if ((message.role === "system") !== (index === 0)) {
      return "System message must be at the beginning";
    }
    if (message.content === null || message.content === undefined) {
      return "content must not be null";
    }
    if (message.role === "tool") {
      if (!open.includes(message.tool_call_id)) {
        return "Messages with role 'tool' must be a response to a preceding message";
      }
      open = open.filter((id) => id !== message.tool_call_id);
      continue;
    }
    if (open.length > 0) break;
    if (message.role === messages[index - 1]?.role) return "two messages in a row have one role";
    if (!message.content.length && !message.tool_calls?.length) return "empty message";
    for (const { id, function: { name, arguments: json } } of message.tool_calls ?? []) {
      if (!/^[\w-]{1,40}$/.test(id) || ids.has(id) || !/^[\w-]{1,64}$/.test(name)) {
        return `bad tool call ${id} ${name}`;
      }
      try {
        JSON.parse(json);
      } catch {
        return '"function.arguments" parameter of the code model must be in JSON format';
      }
      ids.add(id);
      open.push(id);
    }
  }
  if (open.length > 0) return "must be followed by tool messages responding to each 'tool_call_id'";
  return messages.at(-1).role === "assistant"
    ? "the last message must not be the assistant's"
    : undefined;
}

export const delta = (fields, finish_reason = null) => ({
  choices: [{ index: 0, delta: fields, finish_reason }],
});
export const sse = (events, end = "data: [DONE]\n\n") =>
  new Response(
    events.map((event) => typeof event === "string" ? event : `data: ${JSON.stringify(event)}\n\n`)
      .join("") + end,
    {
      headers: { "content-type": "text/event-stream" },
    },
  );

let calls = 0;

/** A script's reply in OpenAI's own shape, with text and arguments in two pieces each. */
export function streamed({ text = "", tool_calls = [], usage }, body?) {
  const halves = (whole) => [whole.slice(0, whole.length / 2), whole.slice(whole.length / 2)];
  const prompt_tokens = Math.ceil(JSON.stringify(body ?? "").length / 4);
  return sse([
    ...text ? halves(text).map((content) => delta({ content })) : [],
    ...tool_calls.flatMap(({ name, arguments: input }, index) => [
      delta({
        tool_calls: [{
          index,
          id: `call_m${calls++}`,
          type: "function",
          function: { name, arguments: "" },
        }],
      }),
      ...halves(typeof input === "string" ? input : JSON.stringify(input)).map((piece) =>
        delta({ tool_calls: [{ index, function: { arguments: piece } }] })
      ),
    ]),
    delta({}, tool_calls.length > 0 ? "tool_calls" : "stop"),
    { choices: [], usage: usage ?? { prompt_tokens, completion_tokens: 10 } },
  ]);
}

/**
 * An OpenAI-compatible endpoint on loopback that refuses what a real one would. `replies` is a list
 * or a function.
 */
export function mockEndpoint(replies, { keep = true } = {}) {
  const requests = [];
  const headers = [];
  const refusals = [];
  let served = 0;
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    async fetch(request) {
      if (request.method === "GET") return new Response("", { status: 404 });
      const body = await request.json();
      if (keep) requests.push(body), headers.push(Object.fromEntries(request.headers));
      const message = request.url.endsWith("/chat/completions") && objection(body);
      if (message) {
        return refusals.push(message), Response.json({ error: { message } }, { status: 400 });
      }
      const next = typeof replies === "function" ? replies : replies[served];
      const reply = await (typeof next === "function" ? next(body, served++) : (served++, next));
      if (!reply) {
        return Response.json({ error: { message: "the mock has no reply left" } }, { status: 400 });
      }
      return reply instanceof Response ? reply : streamed(reply, body);
    },
  });
  const url = `http://127.0.0.1:${server.port}/v1`;
  return {
    url,
    requests,
    headers,
    refusals,
    env: { TERRA_PROVIDER_BASE_URL: url },
    [Symbol.dispose]: () => void server.stop(true),
  };
}

export const textOf = (request) => request.messages.map(({ content }) => content).join("\n");
