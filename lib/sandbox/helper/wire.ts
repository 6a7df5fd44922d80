import type { Socket } from "node:net";

/** The exit status with which the client tells the `git` on the PATH to run the real one. */
export const RUN_IT_YOURSELF = 213;
const LONGEST_MESSAGE = 16_000_000;

/** Bytes travel as base64. */
export type HelperReply = { out: string } | { err: string } | { wantsInput: true } | {
  exit: number;
};

/** Settles when the message has left, or cannot. */
export const send = (socket: Socket, message: object): Promise<unknown> =>
  new Promise((sent) => socket.write(`${JSON.stringify(message)}\n`, sent));

export async function* messagesOf(socket: Socket): AsyncGenerator<unknown> {
  let rest = "";
  for await (const text of socket.setEncoding("utf8")) {
    const lines = (rest + text).split("\n");
    rest = lines.pop() ?? "";
    if (rest.length > LONGEST_MESSAGE) throw new Error("a message is too long");
    for (const line of lines) yield JSON.parse(line);
  }
}
