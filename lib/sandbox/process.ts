import { closeSync } from "node:fs";
import type { Pipe } from "./pipes.ts";

export interface Running {
  /**
   * `strays` is true if the shell left processes behind, which were then stopped. `exceeded` names
   * a limit. `refusal` is what bubblewrap said if it could not start, so that nothing has run.
   */
  done: Promise<{ code: number; strays: boolean; exceeded?: string; refusal?: string }>;
  kill(): void;
}

const STRAYS = "\x01";
/**
 * How long output may stay open after the shell has exited. Only an escaped process holds it
 * longer.
 */
const DRAIN_MS = 250;
const FLOOD_BYTES = 16_384;
const MOST_ASIDE = 4000;

/**
 * The script that bash runs. The command comes on stdin, which has no limit on size and does not
 * show in `ps`. Its two streams are merged, and the real stderr is kept for what the sandbox and
 * this script have to say.
 */
export function shellScript(ownProcessSpace: boolean, prelude = ""): string {
  const onExit = ownProcessSpace
    ? "kill -0 -1 2>/dev/null && printf \\\\1 >&9"
    : "[[ -n $! && -n $(jobs -pr) ]] && { printf \\\\1 >&9; kill -9 $(jobs -pr); }";
  // Stdin closes when Terra dies, however it dies.
  const watchdog = ownProcessSpace
    ? ""
    : "exec 8<&0; ( { read -r _ <&8; kill -9 0; } >/dev/null 2>&1 & ); exec 8<&-; ";
  return `IFS= read -r -d '' terra_command || exit; ${watchdog}exec </dev/null 9>&2 2>&1; trap '${onExit}' EXIT; ${prelude}` +
    'eval "$terra_command"';
}

export function killGroup(leader: number): void {
  try {
    process.kill(-leader, "SIGKILL");
  } catch { /* It has already ended. */ }
}

/** A shell that has started, and waits to be told its command. */
export interface WaitingShell {
  pid: number;
  /** Its own value of `GIT_TOKEN`. */
  token: string;
  isAlive(): boolean;
  /** Ends one that was never given a command. */
  discard(): void;
  run(command: string, onOutput: (bytes: Uint8Array) => void): Running;
  kill(): void;
}

export function startShell(
  argv: string[],
  cwd: string,
  env: Record<string, string>,
  pipe: Pipe | undefined,
  token = "",
): WaitingShell {
  // Detached: its own session has no terminal to read the user's keys from, and one signal reaches
  // its whole group.
  const child = Bun.spawn(argv, {
    cwd,
    env,
    stdio: ["pipe", pipe?.write ?? "pipe", "pipe"],
    detached: true,
  });
  if (pipe) closeSync(pipe.write);
  // While it waits for a command, it keeps no program from ending.
  child.unref();
  let gone = false;
  const kill = () => gone ? undefined : killGroup(child.pid);
  const isAlive = () => child.exitCode === null && child.signalCode === null;

  async function finish(onOutput: (bytes: Uint8Array) => void) {
    let hasPrinted = false;
    let aside = "";
    let cutOff = false;
    const readers = [
      pipe ? Bun.file(pipe.read).stream() : child.stdout as ReadableStream<Uint8Array>,
      child.stderr,
    ]
      .map((stream) => stream.getReader());
    const drained = Promise.all(readers.map(async (reader, stream) => {
      for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
        hasPrinted ||= stream === 0;
        if (stream === 0) onOutput(chunk.value);
        else aside = (aside + Buffer.from(chunk.value)).slice(-MOST_ASIDE);
        // A flood would otherwise keep timers and keys waiting.
        if (chunk.value.length >= FLOOD_BYTES) await new Promise(setImmediate);
      }
    }));
    drained.catch(() => (cutOff = true, kill()));
    const code = await child.exited;
    kill();
    gone = true;
    const timer = setTimeout(
      () => (cutOff = true, readers.forEach((reader) => reader.cancel().catch(() => {}))),
      DRAIN_MS,
    );
    await drained.finally(() => (clearTimeout(timer), pipe?.release(!cutOff)));
    if (code !== 0 && !hasPrinted && aside.startsWith("bwrap: ")) {
      return { code, strays: false, refusal: aside };
    }
    const said = aside.replaceAll(STRAYS, "");
    if (said) onOutput(Buffer.from(said));
    return { code, strays: aside.includes(STRAYS) };
  }
  return {
    pid: child.pid,
    token,
    kill,
    isAlive,
    discard() {
      if (isAlive()) kill();
      pipe?.release(false);
    },
    run(command, onOutput) {
      child.ref();
      // If the sandbox failed to start, the write fails too; its message on stderr is the better
      // one.
      (async () => {
        await child.stdin.write(`${command}\0`);
        await child.stdin.flush();
      })().catch(() => {});
      return { done: finish(onOutput), kill };
    },
  };
}
