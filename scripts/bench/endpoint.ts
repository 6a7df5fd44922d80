export interface Move {
  name: string;
  arguments: object;
}

const events = (items: object[], named = false) =>
  new Response(
    items.map((item) =>
      `${named ? `event: ${(item as { type: string }).type}\n` : ""}data: ${
        JSON.stringify(item)
      }\n\n`
    ).join("") + (named ? "" : "data: [DONE]\n\n"),
    {
      headers: { "content-type": "text/event-stream" },
    },
  );

function chatReply(move: Move | undefined, id: string): Response {
  const call = move &&
    {
      index: 0,
      id,
      type: "function",
      function: { name: move.name, arguments: JSON.stringify(move.arguments) },
    };
  return events([
    {
      choices: [{
        index: 0,
        delta: call
          ? { role: "assistant", tool_calls: [call] }
          : { role: "assistant", content: "Done." },
      }],
    },
    { choices: [{ index: 0, delta: {}, finish_reason: call ? "tool_calls" : "stop" }] },
  ]);
}

function responsesReply(move: Move | undefined, id: string): Response {
  const item = move
    ? {
      type: "function_call",
      call_id: id,
      name: move.name,
      arguments: JSON.stringify(move.arguments),
    }
    : { type: "message", role: "assistant", id, content: [{ type: "output_text", text: "Done." }] };
  return events([{ type: "response.created", response: { id } }, {
    type: "response.output_item.done",
    item,
  }, {
    type: "response.completed",
    response: { id },
  }], true);
}

/**
 * An endpoint on loopback that speaks Chat Completions and Responses. `next` gives a call, or
 * nothing to finish.
 */
export function endpoint(next: (body: string) => Move | undefined | Promise<Move | undefined>) {
  /** For each call: the time from sending it to having the next request. */
  const steps: { move: Move; ms: number }[] = [];
  let sent: { move: Move; at: number } | undefined;
  let served = 0;
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    async fetch(request) {
      if (request.method !== "POST") return new Response(null, { status: 404 });
      const body = await request.text();
      if (sent) steps.push({ move: sent.move, ms: performance.now() - sent.at });
      const move = await next(body);
      sent = move && { move, at: performance.now() };
      return (request.url.endsWith("/responses") ? responsesReply : chatReply)(
        move,
        `call_${served++}`,
      );
    },
  });
  return {
    url: `http://127.0.0.1:${server.port}/v1`,
    steps,
    [Symbol.dispose]: () => void server.stop(true),
  };
}

export const playing = (moves: Move[]) => {
  const pending = moves.toReversed();
  return (body: string) => body.includes('"tools"') ? pending.pop() : undefined;
};

export const shell = (command: string): Move => ({ name: "bash", arguments: { command } });
