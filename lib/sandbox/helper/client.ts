import { createReadStream, writeFileSync } from "node:fs";
import { connect, type Socket } from "node:net";
import { type HelperReply, messagesOf, RUN_IT_YOURSELF, send } from "./wire.ts";

async function sendInput(socket: Socket): Promise<void> {
  try {
    for await (const bytes of createReadStream("", { fd: 0 })) {
      await send(socket, { input: bytes.toString("base64") });
    }
  } finally {
    await send(socket, {});
  }
}

function show(descriptor: number, base64: string): void {
  try {
    writeFileSync(descriptor, Buffer.from(base64, "base64"));
  } catch { /* A reader such as `head` has left, and git should finish all the same. */ }
}

/**
 * Stands in for a program that Terra runs in another sandbox. Stdin is left unread unless that
 * program needs it.
 */
export async function runClient(kind: string, path: string, args: string[]): Promise<never> {
  const socket = connect({ path });
  let heard = false;
  try {
    send(socket, { kind, args, cwd: process.cwd(), env: process.env });
    for await (const reply of messagesOf(socket) as AsyncIterable<HelperReply>) {
      heard = true;
      if ("out" in reply) show(1, reply.out);
      else if ("err" in reply) show(2, reply.err);
      else if ("wantsInput" in reply) sendInput(socket).catch(() => {});
      else process.exit(reply.exit);
    }
  } catch { /* Terra is out of reach. */ }
  process.exit(kind === "git" && !heard ? RUN_IT_YOURSELF : 128);
}
