import { spawn } from "node:child_process";
import { appendFileSync, mkdirSync, renameSync } from "node:fs";
import { dirname } from "node:path";
import { messageOf, parseJson, stat, TerraError } from "../../../base/mod.ts";
import { LastWords } from "../../last_words.ts";
import { FRAME_LIMIT, frameLines, OVERSIZED } from "../wire/mod.ts";

const MOST_FRAMES_A_SECOND = 5000;
const MOST_BYTES_A_SECOND = 16 * FRAME_LIMIT;
/** What may wait for a child that does not read. */
const MOST_UNREAD = 2 * FRAME_LIMIT;
const LOG_LIMIT = 5_000_000;

const running = new Set<() => void>();
process.on("exit", () => running.forEach((kill) => kill()));

/** Whether `work` was done in time. */
export function within(milliseconds: number, work: Promise<unknown>): Promise<boolean> {
  let timer: Timer;
  const late = new Promise<boolean>((resolve) => timer = setTimeout(resolve, milliseconds, false));
  return Promise.race([work.then(() => true), late]).finally(() => clearTimeout(timer));
}

/** A program that speaks line-JSON on its standard streams, in a process group of its own. */
export class Child {
  /** Why it ended. */
  readonly ended: Promise<string>;
  readonly lastWords = new LastWords();
  readonly #process;
  readonly #end = Promise.withResolvers<string>();
  readonly #exited: Promise<unknown>;
  #logged = 0;

  /** `onFrame` gets each parsed line. If it throws, the child is killed. */
  constructor(
    { cmd: [program = "", ...args], ...options }: {
      cmd: string[];
      cwd: string;
      env: Record<string, string>;
    },
    readonly logFile: string,
    onFrame: (value: unknown) => void,
  ) {
    mkdirSync(dirname(logFile), { recursive: true, mode: 0o700 });
    if ((stat(logFile)?.size ?? 0) > LOG_LIMIT) renameSync(logFile, `${logFile}.old`);
    const child = this.#process = spawn(program, args, { ...options, detached: true });
    const killGroup = () => this.#signal("SIGKILL");
    running.add(killGroup);
    this.ended = this.#end.promise.finally(() => (killGroup(), running.delete(killGroup)));
    child.stdin.on("error", () => {});
    child.stderr.on("data", (bytes) => this.log(bytes)).on(
      "data",
      (bytes) => this.lastWords.hear(bytes),
    );
    const reading = this.#read(onFrame).catch((error) => child.pid && this.kill(messageOf(error)));
    this.#exited = new Promise<string>((resolve) => {
      child.on("error", (error) => resolve(`it could not start (${error.message})`));
      child.on("exit", (code, signal) => resolve(`it exited with ${signal ?? `status ${code}`}`));
    }).then(async (reason) => {
      // Its last frames may still be in the pipe, which a child of its own could also hold open.
      await within(200, reading);
      this.kill(reason);
    });
  }

  async #read(onFrame: (value: unknown) => void): Promise<void> {
    let second = { began: 0, frames: 0, bytes: 0 };
    for await (const line of frameLines(this.#process.stdout)) {
      if (Date.now() - second.began > 1000) second = { began: Date.now(), frames: 0, bytes: 0 };
      second.bytes += line === OVERSIZED ? FRAME_LIMIT : line.length;
      if (++second.frames > MOST_FRAMES_A_SECOND || second.bytes > MOST_BYTES_A_SECOND) {
        throw new Error(
          `it flooded Terra, with more than ${MOST_FRAMES_A_SECOND} frames or 64 MiB in a second`,
        );
      }
      if (line === OVERSIZED) this.log("terra: skipped a frame of more than 4 MiB\n");
      else onFrame(parseJson(line));
    }
  }

  log(text: string | Buffer): void {
    if ((this.#logged += text.length) > LOG_LIMIT) return;
    try {
      appendFileSync(this.logFile, text, { mode: 0o600 });
    } catch { /* A full disk must not end the session here. */ }
  }

  /** Throws if the frame cannot be delivered. */
  write(frame: object): void {
    const line = Buffer.from(`${JSON.stringify(frame)}\n`);
    const { stdin } = this.#process;
    if (line.length - 1 > FRAME_LIMIT) throw new TerraError("The frame is larger than 4 MiB.");
    if (!stdin.writable || stdin.writableLength > MOST_UNREAD) {
      throw new TerraError("The program is not reading.");
    }
    stdin.write(line);
  }

  /** For a frame that may be lost. */
  offer(frame: object): void {
    try {
      this.write(frame);
    } catch (error) {
      this.log(`terra: dropped a frame. ${messageOf(error)}\n`);
    }
  }

  #signal(name: NodeJS.Signals): void {
    try {
      if (this.#process.pid) process.kill(-this.#process.pid, name);
    } catch { /* It has already ended. */ }
  }

  kill(reason: string): void {
    this.#end.resolve(reason);
  }

  /** Asks, then insists. */
  async stop(): Promise<void> {
    this.offer({ type: "shutdown" });
    if (!await within(200, this.#exited)) this.#process.stdin.end();
    if (!await within(2000, this.#exited)) this.#signal("SIGTERM");
    await within(1000, this.#exited);
    this.kill("it was stopped");
    await this.ended;
  }
}
