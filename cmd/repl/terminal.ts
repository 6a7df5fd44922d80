import { createInterface, type Interface } from "node:readline";
import { PassThrough, Writable } from "node:stream";
import { readText, writeAtomic } from "../../lib/base/mod.ts";
import type { TypedLine } from "../../lib/session/mod.ts";
import { exitNow, onExit } from "../io.ts";
import type { Screen } from "../render/renderer.ts";
import { fit, hanging, styleFor } from "../render/style.ts";
import type { Console } from "./input.ts";
import { PasteFilter } from "./paste.ts";

const HISTORY_LINES = 1000;

interface Waiter {
  prompt: string;
  /** Returns whether it took the line. */
  take(line: TypedLine | undefined): boolean;
}

/** Readline on a terminal. The line being typed stays at the bottom, and all output goes above it. */
export class TerminalConsole implements Console, Screen {
  readonly style = styleFor(process.stdout);
  readonly screen = this;
  complete: (line: string) => [string[], string] = (line) => [[], line];
  readonly #readline: Interface;
  readonly #paste: PasteFilter;
  readonly #queued: TypedLine[] = [];
  #history: string[];
  #waiter: Waiter | undefined;
  #work: { controller: AbortController; onLine(line: TypedLine): void } | undefined;
  #waitingFor: { label: string; since: number } | undefined;
  /** The end of the reply, which has no line of its own yet. */
  #partial = "";
  #muted = false;
  #closed = false;
  #interrupts = 0;

  constructor(private readonly historyFile: string) {
    const keys = new PassThrough();
    const output = new Writable({ write: (chunk, _, done) => (this.#muted || process.stdout.write(chunk), done()) });
    Object.defineProperty(output, "columns", { get: () => this.columns });
    this.#history = (readText(historyFile, 16) ?? "").split("\n").filter(Boolean);
    this.#readline = createInterface({
      input: keys,
      output,
      terminal: true,
      history: this.#history,
      historySize: HISTORY_LINES,
      completer: (line: string) => this.complete(line),
    });
    this.#paste = new PasteFilter((text) => keys.write(text));
    this.#readline.on("history", (history) => this.#history = history);
    this.#readline.on("line", (text) => this.#onLine(this.#paste.restore(text))).on("SIGINT", () => this.#interrupt())
      .on("close", () => {
        this.#closed = true;
        this.#work?.controller.abort();
        this.#waiter?.take(undefined);
      });
    this.#readline.on("SIGTSTP", () => {
      this.#takeTerminal(false);
      process.kill(process.pid, "SIGSTOP");
      this.#takeTerminal(true);
      this.#draw();
    });
    this.#takeTerminal(true);
    process.stdin.on("data", (bytes: Buffer) => this.#paste.feed(bytes)).on("end", () => this.#readline.close());
    process.stdout.on("resize", () => this.#draw());
    for (const name of ["SIGTERM", "SIGHUP"]) process.on(name, () => exitNow(130));
    process.on("SIGINT", () => this.#interrupt());
    onExit(() => this.#takeTerminal(false));
    setInterval(() => this.#waitingFor && !this.#waiter && this.#draw(), 1000).unref();
  }

  get columns(): number {
    return process.stdout.columns || 80;
  }

  #takeTerminal(ours: boolean): void {
    try {
      process.stdin.setRawMode(ours);
      process.stdout.write(`\x1b[?2004${ours ? "h" : "l"}`);
    } catch { /* The terminal has gone. */ }
  }

  #onLine(line: TypedLine): void {
    this.#interrupts = 0;
    if (!this.#waiter?.take(line) && line.text.trim()) {
      if (this.#work) this.#work.onLine(line);
      else this.#queued.push(line);
    }
    this.#draw();
  }

  #interrupt(): void {
    const typed = this.#readline.line !== "";
    this.#readline.write(null, { ctrl: true, name: "e" });
    this.#readline.write(null, { ctrl: true, name: "u" });
    if (this.#work) {
      return this.#work.controller.signal.aborted && ++this.#interrupts > 1
        ? exitNow(130)
        : this.#work.controller.abort();
    }
    if (typed) return;
    // Terra is still starting.
    if (!this.#waiter) return exitNow(130);
    if (this.#interrupts++ > 0) this.#readline.close();
    else this.line(this.style.dim("Ctrl-C again, Ctrl-D or /quit leaves."));
  }

  #prompt(): string {
    if (this.#waiter) return this.#waiter.prompt;
    const { label, since } = this.#waitingFor ?? {};
    const status = label && since && !this.#partial
      ? this.style.dim(`${fit(`… ${label}`, this.columns - 8)} ${Math.round((Date.now() - since) / 1000)}s`)
      : this.#partial;
    return `${status && `${status}\n`}${this.#work ? this.style.dim("+ ") : ""}`;
  }

  /** Redraws the bottom of the screen, after putting `above` over it. */
  #draw(above = ""): void {
    if (this.#closed) return void process.stdout.write(above);
    // Readline moves up by as many rows as it last drew, so they are left blank for it.
    const rows = (this.#readline as { prevRows?: number }).prevRows ?? 0;
    if (above) process.stdout.write(`${rows > 0 ? `\x1b[${rows}A` : ""}\r\x1b[J${above}${"\n".repeat(rows)}`);
    this.#readline.setPrompt(this.#prompt());
    this.#readline.prompt(true);
  }

  #takePartial(): string {
    const text = this.#partial && `${this.#partial}\n`;
    this.#partial = "";
    return text;
  }

  line(text: string): void {
    this.say(text.split("\n").map((line) => hanging(line, this.columns)).join("\n"));
  }

  say(text: string): void {
    this.#draw(`${this.#takePartial()}${text}\n`);
  }

  stream(text: string): void {
    const rows = (this.#partial + text.replaceAll("\t", "    ")).split("\n").flatMap((line) =>
      wrapped(line, this.columns - 1)
    );
    this.#partial = rows.pop() ?? "";
    this.#draw(rows.map((row) => `${row}\n`).join(""));
  }

  wait(label: string | undefined): void {
    this.#waitingFor = label ? { label, since: Date.now() } : undefined;
    this.#draw(this.#takePartial());
  }

  #await(prompt: string, accepts: (line: TypedLine) => boolean, signal?: AbortSignal): Promise<TypedLine | undefined> {
    return new Promise((resolve) => {
      const giveUp = () => take(undefined);
      const take = (line: TypedLine | undefined) => {
        if (line && !accepts(line)) return false;
        signal?.removeEventListener("abort", giveUp);
        this.#waiter = undefined;
        resolve(line);
        return true;
      };
      if (this.#closed || signal?.aborted) return resolve(undefined);
      signal?.addEventListener("abort", giveUp);
      this.#waiter = { prompt, take };
      this.#draw(this.#takePartial());
    });
  }

  insert(text: string): void {
    this.#readline.write(text.replace(/\s+/g, " "));
  }

  read(prompt: string, signal?: AbortSignal): Promise<TypedLine | undefined> {
    const queued = this.#queued.shift();
    return queued ? Promise.resolve(queued) : this.#await(prompt, ({ text }) => text.trim() !== "", signal);
  }

  async ask(
    prompt: string,
    { fits, signal = this.#work?.controller.signal, secret }: Parameters<Console["ask"]>[1] = {},
  ): Promise<string | undefined> {
    // A line that was begun before the question is not its answer.
    let begun = this.#readline.line !== "";
    this.#readline.once("line", () => queueMicrotask(() => begun = false));
    const answered = this.#await(prompt, ({ text, verbatim }) => !begun && !verbatim && (fits?.(text) ?? true), signal);
    this.#muted = Boolean(secret);
    const answer = await answered;
    // Answers, and keys above all, stay out of the history.
    if (answer && this.#history[0] === answer.text) this.#history.shift();
    this.#muted = false;
    if (secret) this.line(prompt);
    return answer?.text.trim();
  }

  async busy<T>(work: (signal: AbortSignal) => Promise<T>, onLine: (line: TypedLine) => void): Promise<T> {
    this.#work = { controller: new AbortController(), onLine };
    try {
      return await work(this.#work.controller.signal);
    } finally {
      this.#work = undefined;
      this.#interrupts = 0;
      this.wait(undefined);
    }
  }

  close(): void {
    process.stdout.write("\r\x1b[K");
    this.#readline.close();
    if (this.#history.length > 0) writeAtomic(this.historyFile, this.#history.join("\n"));
  }
}

/** Breaks a line at spaces, or anywhere in text that has none. */
function wrapped(line: string, columns: number): string[] {
  const rows: string[] = [];
  let rest = line;
  while (Bun.stringWidth(rest) > columns) {
    const fitting = fit(rest, columns + 1).slice(0, -1);
    const cut = fitting.lastIndexOf(" ") > fitting.length / 2
      ? fitting.lastIndexOf(" ") + 1
      : Math.max(1, fitting.length);
    rows.push(rest.slice(0, cut).trimEnd());
    rest = rest.slice(cut);
  }
  return [...rows, rest];
}
