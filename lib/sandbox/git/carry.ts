import { closeSync } from "node:fs";
import type { Socket } from "node:net";
import { isRecord } from "../../base/mod.ts";
import { send } from "../helper/wire.ts";
import type { Pipe, Pipes } from "../pipes.ts";
import { killGroup } from "../process.ts";
import { MOST_TRIES } from "../restart.ts";

const SAID_KEPT = 4000;

/** The script that runs a program. Its first byte of output says that the sandbox has started. */
export const PROGRAM_SCRIPT = 'printf .; exec "$@"';

export interface Started {
  input: Bun.FileSink;
  output: [ReadableStream<Uint8Array>, ReadableStream<Uint8Array>];
  exited: Promise<number>;
  kill(): void;
  /** Once its output has been read. */
  release(): void;
}

interface Line {
  socket: Socket;
  messages: AsyncIterable<unknown>;
  running: Set<Started>;
}

/** If the client goes away, so does the program. */
async function carryInput(started: Started, messages: Line["messages"]): Promise<void> {
  for await (const message of messages) {
    try {
      if (isRecord(message) && typeof message.input === "string") {
        await started.input.write(Buffer.from(message.input, "base64"));
        await started.input.flush();
      } else await started.input.end();
    } catch { /* It has read all that it wants. */ }
  }
}

/** Starts again where the sandbox refused to, as `restarting` does for a command. */
async function startSandboxed(start: () => Started, running: Set<Started>) {
  for (let tries = 1;; tries++) {
    const started = start();
    running.add(started);
    const [stdout, stderr] = started.output;
    const reader = stdout.getReader();
    const { value: first } = await reader.read();
    reader.releaseLock();
    if (first || tries === MOST_TRIES || await started.exited !== 1) {
      return { started, early: first?.subarray(1) };
    }
    await new Response(stderr).bytes();
    running.delete(started);
    started.release();
  }
}

/** Joins a program's streams to a client's. `said` is the end of its stderr. */
export async function carry(
  start: () => Started,
  line: Line,
  takesInput: boolean,
): Promise<{ code: number; said: string }> {
  const { socket, messages, running } = line;
  const { started, early } = await startSandboxed(start, running);
  if (early?.length) send(socket, { out: Buffer.from(early).toString("base64") });
  if (takesInput) send(socket, { wantsInput: true });
  else started.input.end();
  carryInput(started, messages).then(started.kill, started.kill);
  let said = "";
  const drained = started.output.map(async (stream, at) => {
    for await (const bytes of stream) {
      if (at === 1) said = (said + Buffer.from(bytes)).slice(-SAID_KEPT);
      await send(socket, { [at === 0 ? "out" : "err"]: Buffer.from(bytes).toString("base64") });
    }
  });
  try {
    const [code] = await Promise.all([started.exited, ...drained]);
    return { code, said };
  } finally {
    running.delete(started);
    started.release();
  }
}

export function startProgram(
  argv: string[],
  cwd: string,
  env: Record<string, string>,
  pipes: Pipes | undefined,
): Started {
  const [out, err] = [pipes?.take(), pipes?.take()];
  const child = Bun.spawn(argv, {
    cwd,
    env,
    stdio: ["pipe", out?.write ?? "pipe", err?.write ?? "pipe"],
    detached: true,
  });
  for (const pipe of [out, err]) if (pipe) closeSync(pipe.write);
  const streamOf = (pipe: Pipe | undefined, own: unknown) =>
    pipe ? Bun.file(pipe.read).stream() : own as ReadableStream<Uint8Array>;
  return {
    input: child.stdin,
    output: [streamOf(out, child.stdout), streamOf(err, child.stderr)],
    exited: child.exited,
    kill: () =>
      child.exitCode === null && child.signalCode === null ? killGroup(child.pid) : undefined,
    release: () => [out, err].forEach((pipe) => pipe?.release(true)),
  };
}
