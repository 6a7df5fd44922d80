import type { TypedLine } from "../../lib/session/mod.ts";
import { exitNow } from "../cli/io.ts";
import { MarkdownStream } from "../render/markdown.ts";
import type { Screen } from "../render/renderer.ts";
import { statusRows, type Waiting } from "../render/status.ts";
import { hanging, styleFor } from "../render/style.ts";
import { type Console, ESCAPED } from "./input.ts";
import { LineEditor } from "./line_editor.ts";

/** After this long, the user has probably looked away. */
const LONG_TURN_MS = 10_000;
const MOST_MATCHES = 10;
const BELL = "\x07";

interface Waiter {
  prompt: string;
  /** Returns whether it took the line. */
  take(line: TypedLine | undefined): boolean;
}

/** The line being typed stays at the bottom, and all output goes above it. */
export class TerminalConsole implements Console, Screen {
  readonly style = styleFor(process.stdout);
  readonly screen = this;
  readonly onTerminal = true;

  readonly #editor: LineEditor;
  readonly #reply = new MarkdownStream(this.style, () => this.columns);
  readonly #queued: TypedLine[] = [];
  #waiter: Waiter | undefined;
  #work: { controller: AbortController; onLine(line: TypedLine): void } | undefined;
  #waiting: Waiting | undefined;
  #typedAt = Date.now();
  #closed = false;
  #interrupts = 0;

  constructor(historyFile: string, complete: (line: string) => [string[], string]) {
    this.#editor = new LineEditor(historyFile, {
      line: (line) => this.#onLine(line),
      interrupt: () => this.#interrupt(),
      escape: () => this.#work?.controller.abort(ESCAPED),
      redraw: () => this.#draw(),
      complete: (line) => this.#offer(...complete(line)),
      close: () => {
        this.#closed = true;
        this.#work?.controller.abort();
        this.#waiter?.take(undefined);
      },
    });
    for (const name of ["SIGTERM", "SIGHUP"]) process.on(name, () => exitNow(130));
    process.on("SIGINT", () => this.#interrupt());
    setInterval(() => this.#waiting && !this.#waiter && this.#draw(), 1000).unref();
  }

  get columns(): number {
    return process.stdout.columns || 80;
  }

  /** Readline would put what several matches have in common in place of the typed word. */
  #offer(matches: string[], word: string): [string[], string] {
    if (matches.length < 2 || matches.every((match) => match.startsWith(word))) {
      return [matches, word];
    }
    const more = matches.length > MOST_MATCHES ? [`… ${matches.length - MOST_MATCHES} more`] : [];
    this.say(this.style.dim([...matches.slice(0, MOST_MATCHES), ...more].join("\n")));
    return [[], word];
  }

  #onLine(line: TypedLine): void {
    this.#interrupts = 0;
    this.#typedAt = Date.now();
    if (!this.#waiter?.take(line) && line.text.trim()) {
      if (this.#work) this.#work.onLine(line);
      else this.#queued.push(line);
    }
    this.#draw();
  }

  #interrupt(): void {
    const typed = this.#editor.hasDraft;
    this.#editor.clear();
    if (this.#work) {
      return this.#work.controller.signal.aborted && ++this.#interrupts > 1
        ? exitNow(130)
        : this.#work.controller.abort();
    }
    if (typed) return this.#draw();
    // Terra is still starting.
    if (!this.#waiter) return exitNow(130);
    if (this.#interrupts++ > 0) this.#editor.end();
    else this.line(this.style.dim("Ctrl-C again, Ctrl-D or /quit leaves."));
  }

  #status(): string[] {
    if (this.#waiter) return [];
    const { pending } = this.#reply;
    const rows = pending.length === 0 && this.#waiting
      ? statusRows(this.#waiting, this.style, this.columns)
      : pending;
    return rows.slice(-Math.max(1, (process.stdout.rows || 24) - 6));
  }

  /** Redraws the bottom of the screen, after putting `rows` over it. */
  #draw(rows: string[] = []): void {
    const above = rows.map((row) => `${row}\n`).join("");
    if (this.#closed) return void process.stdout.write(above);
    const steering = this.#work && !this.#editor.isDumb ? this.style.dim("+ ") : "";
    this.#editor.draw(above, this.#status(), this.#waiter?.prompt ?? steering);
  }

  line(text: string): void {
    this.say(text.split("\n").map((line) => hanging(line, this.columns)).join("\n"));
  }

  say(text: string): void {
    this.#draw([...this.#reply.end(), text]);
  }

  stream(text: string): void {
    this.#draw(this.#reply.write(text));
  }

  wait(label: string | undefined): void {
    this.#waiting = label ? { label, since: Date.now(), lines: [] } : undefined;
    this.#draw(this.#reply.end());
  }

  peek(lines: string[]): void {
    if (!this.#waiting || this.#waiting.lines.join() === lines.join()) return;
    this.#waiting.lines = lines;
    this.#draw();
  }

  #ringIfAway(): void {
    if (Date.now() - this.#typedAt >= LONG_TURN_MS) process.stdout.write(BELL);
  }

  #await(
    prompt: string,
    accepts: (line: TypedLine) => boolean | "again",
    signal?: AbortSignal,
  ): Promise<TypedLine | undefined> {
    return new Promise((resolve) => {
      const giveUp = () => take(undefined);
      const take = (line: TypedLine | undefined) => {
        const verdict = !line || accepts(line);
        if (verdict !== true) return verdict === "again";
        signal?.removeEventListener("abort", giveUp);
        this.#waiter = undefined;
        resolve(line);
        return true;
      };
      if (this.#closed || signal?.aborted) return resolve(undefined);
      signal?.addEventListener("abort", giveUp);
      this.#waiter = { prompt, take };
      this.#draw(this.#reply.end());
    });
  }

  insert(text: string): void {
    this.#editor.insert(text);
  }

  edit(text: string): string | undefined {
    return this.#editor.edit(text);
  }

  read(prompt: string, signal?: AbortSignal): Promise<TypedLine | undefined> {
    const queued = this.#queued.shift();
    return queued
      ? Promise.resolve(queued)
      : this.#await(prompt, ({ text }) => text.trim() !== "", signal);
  }

  async ask(
    prompt: string,
    { fits, signal = this.#work?.controller.signal, secret }: Parameters<Console["ask"]>[1] = {},
  ): Promise<string | undefined> {
    if (this.#work) this.#ringIfAway();
    let begunBefore = this.#editor.hasDraft;
    const answered = this.#await(prompt, ({ text, verbatim }) => {
      const isMessage = begunBefore;
      begunBefore = false;
      if (isMessage) return false;
      if (!verbatim && (fits?.(text) ?? true)) return true;
      if (this.#work && text.startsWith("/")) return false;
      this.line(
        this.style.yellow(
          `That is none of the choices, and was not sent. Type one${
            this.#work ? ", or Esc to stop" : ""
          }.`,
        ),
      );
      return "again";
    }, signal);
    if (secret) this.#editor.muted = true;
    const answer = await answered;
    // Answers, and keys above all, stay out of the history.
    if (answer) this.#editor.forget(answer.text);
    if (secret) this.#editor.muted = false;
    if (secret) this.line(prompt);
    return answer?.text.trim();
  }

  async busy<T>(
    work: (signal: AbortSignal) => Promise<T>,
    onLine: (line: TypedLine) => void,
  ): Promise<T> {
    this.#work = { controller: new AbortController(), onLine };
    this.#typedAt = Date.now();
    try {
      return await work(this.#work.controller.signal);
    } finally {
      if (!this.#work.controller.signal.aborted) this.#ringIfAway();
      this.#work = undefined;
      this.#interrupts = 0;
      this.wait(undefined);
    }
  }

  close(): void {
    this.#editor.close();
  }
}
