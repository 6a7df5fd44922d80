import { createInterface, type Interface } from "node:readline";
import { PassThrough, Writable } from "node:stream";
import { readText, writeAtomic } from "../../lib/base/mod.ts";
import type { TypedLine } from "../../lib/session/mod.ts";
import { onExit } from "../cli/io.ts";
import { edited } from "./editor.ts";
import { HistorySearch } from "./history_search.ts";
import { PasteFilter } from "./paste.ts";

const HISTORY_LINES = 1000;
const [CTRL_C, CTRL_G, CTRL_R, ALT_ENTER] = ["\x03", "\x07", "\x12", "\x1b\r"];
// deno-lint-ignore no-control-regex
const OWN_KEYS = /(\x07|\x12|\x1b\r)/;

interface Listeners {
  line(line: TypedLine): void;
  interrupt(): void;
  escape(): void;
  close(): void;
  /** What stands before the line has changed. */
  redraw(): void;
  complete(line: string): [string[], string];
}

/**
 * Readline, with the keys that it lacks. A dumb terminal edits lines by itself, and is sent no
 * control code.
 */
export class LineEditor {
  readonly isDumb = process.env.TERM === "dumb";
  readonly #keys = new PassThrough();
  readonly #readline: Interface;
  readonly #paste: PasteFilter;
  #history: string[];
  /** The finished lines of a message that goes on. */
  #earlier: string[] = [];
  #search: HistorySearch | undefined;
  #muted = false;
  #prompted = "";

  constructor(private readonly historyFile: string, private readonly on: Listeners) {
    const output = new Writable({
      write: (chunk, _, done) => (this.#muted || process.stdout.write(chunk), done()),
    });
    Object.defineProperty(output, "columns", { get: () => process.stdout.columns || 80 });
    this.#history = (readText(historyFile, 16) ?? "").split("\n").filter(Boolean);
    this.#readline = createInterface({
      input: this.#keys,
      output,
      terminal: !this.isDumb,
      history: this.#history,
      historySize: HISTORY_LINES,
      completer: on.complete,
    });
    this.#paste = new PasteFilter(
      (keys) => keys.split(OWN_KEYS).filter(Boolean).forEach((key) => this.#press(key)),
      () => this.#escape(),
    );
    this.#readline.on("history", (history) => this.#history = history).on(
      "line",
      (text) => this.#onLine(text),
    )
      .on("SIGINT", on.interrupt).on("close", on.close).on("SIGTSTP", () => this.#suspend());
    this.#takeTerminal(true);
    process.stdin.on(
      "data",
      (bytes: Buffer) => this.isDumb ? this.#keys.write(bytes) : this.#paste.feed(bytes),
    )
      .on("end", () => this.#readline.close());
    process.stdout.on("resize", () => this.#resized());
    onExit(() => this.#takeTerminal(false));
  }

  /** Something has been typed, and not yet sent. */
  get hasDraft(): boolean {
    return Boolean(this.#readline.line) || this.#earlier.length > 0;
  }

  set muted(muted: boolean) {
    this.#muted = muted;
    if (this.isDumb) Bun.spawnSync(["stty", muted ? "-echo" : "echo"], { stdin: "inherit" });
  }

  #takeTerminal(ours: boolean): void {
    if (this.isDumb) return;
    try {
      process.stdin.setRawMode(ours);
      process.stdout.write(`\x1b[?2004${ours ? "h" : "l"}`);
    } catch { /* The terminal has gone. */ }
  }

  /** The whole job stops, or a script that started Terra would keep the shell waiting. */
  #suspend(): void {
    this.#takeTerminal(false);
    process.stdout.write("\n");
    process.kill(0, "SIGTSTP");
    // It runs once the job goes on, or at once where there is no job control.
    setTimeout(() => {
      this.#takeTerminal(true);
      this.#rowsAbove = 0;
      this.on.redraw();
    }, 100);
  }

  /**
   * How many of the rows that readline drew lie above the cursor. It moves up by as many before it
   * draws again.
   */
  get #rowsAbove(): number {
    return (this.#readline as { prevRows?: number }).prevRows ?? 0;
  }

  set #rowsAbove(rows: number) {
    Object.assign(this.#readline, { prevRows: rows });
  }

  /** The terminal has folded those rows anew. */
  #resized(): void {
    if (this.isDumb) return;
    this.#rowsAbove = this.#readline.getCursorPos().rows;
    this.on.redraw();
  }

  #setLine(text: string): void {
    this.#readline.write(null, { ctrl: true, name: "e" });
    this.#readline.write(null, { ctrl: true, name: "u" });
    this.#readline.write(text);
  }

  #press(keys: string): void {
    if (this.#search) return this.#pressInSearch(this.#search, keys);
    if (keys === CTRL_R && !this.#muted) {
      this.#search = new HistorySearch(this.#history, this.#readline.line);
    } else if (keys === CTRL_G && !this.#muted) this.#editDraft();
    else if (keys === ALT_ENTER) return void this.#keys.write("\x05\\\r");
    else return void this.#keys.write(keys);
    this.on.redraw();
  }

  /** Enter keeps the match on the line, to be read before it is sent. */
  #pressInSearch(search: HistorySearch, keys: string): void {
    const goesOn = search.take(keys);
    const cancels = keys === CTRL_C || keys === CTRL_G;
    if (!goesOn) this.#search = undefined;
    this.#setLine(cancels ? search.draft : search.match ?? (goesOn ? "" : search.draft));
    if (!goesOn && !cancels && keys !== "\r") this.#keys.write(keys);
    this.on.redraw();
  }

  #escape(): void {
    if (this.#search) this.#pressInSearch(this.#search, CTRL_G);
    else this.on.escape();
  }

  #editDraft(): void {
    const text = this.edit(
      [...this.#earlier, this.#paste.restore(this.#readline.line).text].join("\n"),
    );
    if (text === undefined) return;
    this.#earlier = [];
    this.#setLine(this.#paste.fold(text));
  }

  edit(text: string): string | undefined {
    if (!this.isDumb) {
      process.stdout.write(`${this.#rowsAbove > 0 ? `\x1b[${this.#rowsAbove}A` : ""}\r\x1b[J`);
    }
    this.#rowsAbove = 0;
    this.#takeTerminal(false);
    const result = edited(text);
    this.#takeTerminal(true);
    return result;
  }

  #onLine(typed: string): void {
    const line = this.#paste.restore(typed);
    const goesOn = !this.#muted && typed.endsWith("\\");
    this.#prompted = "";
    if (!goesOn && this.#earlier.length === 0) return this.on.line(line);
    this.forget(typed);
    this.#earlier.push(goesOn ? line.text.slice(0, -1) : line.text);
    if (goesOn) return this.on.redraw();
    const whole = this.#paste.fold(this.#earlier.splice(0).join("\n"));
    this.#history.unshift(whole);
    this.on.line(this.#paste.restore(whole));
  }

  /** Takes the line that was just typed out of the history. */
  forget(text: string): void {
    if (this.#history[0] === text) this.#history.shift();
  }

  clear(): void {
    this.#earlier = [];
    if (!this.isDumb) this.#setLine("");
  }

  insert(text: string): void {
    if (this.isDumb) process.stdout.write(`${text}\n`);
    else this.#readline.write(this.#paste.fold(text));
  }

  /** Puts `above` into the scrollback, and draws `status`, the prompt and the line below it. */
  draw(above: string, status: string[], prompt: string): void {
    const shown = this.#search?.prompt ?? (this.#earlier.length > 0 ? "     | " : prompt);
    if (this.isDumb) {
      const isNews = above !== "" || shown !== this.#prompted;
      if (isNews) process.stdout.write(`${this.#prompted && "\n"}${above}${shown}`);
      this.#prompted = shown;
      return;
    }
    const rows = this.#rowsAbove;
    if (above) process.stdout.write(`${rows > 0 ? `\x1b[${rows}A` : ""}\r\x1b[J${above}`);
    if (above) this.#rowsAbove = 0;
    this.#readline.setPrompt([...status, shown].join("\n"));
    this.#readline.prompt(true);
  }

  end(): void {
    this.#readline.close();
  }

  close(): void {
    process.stdout.write(this.isDumb ? "\n" : "\r\x1b[K");
    this.#readline.close();
    if (this.#history.length > 0) writeAtomic(this.historyFile, this.#history.join("\n"));
  }
}
