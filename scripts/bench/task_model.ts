/**
 * A model on loopback that writes the file which a task names, and then says that it is done. It
 * may first run a command. `refuse` may answer a request in its place.
 */
export function taskModel(
  replyMs: number,
  looksFirst = false,
  refuse?: () => Response | undefined,
) {
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      const refusal = refuse?.();
      if (refusal) return refusal;
      const { messages } = await request.json() as {
        messages: { role: string; content: string }[];
      };
      const path = /file-\d+/.exec(JSON.stringify(messages))?.[0];
      const hasWritten = messages.some(({ role, content }) =>
        role === "tool" && /^Created|already has/.test(content)
      );
      const call = {
        id: `w${messages.length}`,
        function: { name: "write_file", arguments: JSON.stringify({ path, content: `${path}\n` }) },
      };
      if (looksFirst && messages.length === 2) {
        call.function = { name: "bash", arguments: '{"command":"git log -1; ls"}' };
      }
      const message = hasWritten || messages.length > 6
        ? { content: "Done." }
        : { tool_calls: [call] };
      await Bun.sleep(replyMs);
      return Response.json({ choices: [{ message, finish_reason: "stop" }] });
    },
  });
  return {
    url: `http://127.0.0.1:${server.port}/v1`,
    [Symbol.dispose]: () => void server.stop(true),
  };
}

export const taskList = (tasks: number): string =>
  Array.from({ length: tasks }, (_, at) => `- Write file-${at}\n`).join("");

export const NEW_REPOSITORY =
  "git init -q -b main && git add -A && git -c user.name=B -c user.email=b@localhost commit -qm start --allow-empty";
