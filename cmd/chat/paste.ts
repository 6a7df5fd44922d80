import { plain } from "../../lib/base/mod.ts";
import type { TypedLine } from "../../lib/session/mod.ts";

const [START, END] = ["\x1b[200~", "\x1b[201~"];
/** Without markers, keys that follow a paste this closely are more of it. No one types so fast. */
const PASTE_GAP_MS = 30;
/** An Esc with nothing this close behind it is the key, and not the start of a sequence. */
const ESCAPE_GAP_MS = 40;
const LONGEST_SHOWN = 400;

/**
 * Sits between the terminal and readline, and turns a paste into text on the line that waits for
 * Enter.
 */
export class PasteFilter {
  readonly #decoder = new TextDecoder();
  readonly #long: string[] = [];
  #unread = "";
  #paste: { text: string; marked: boolean } | undefined;
  #timer: Timer | undefined;
  #multiline = false;

  #escapeTimer: Timer | undefined;

  constructor(
    private readonly onKeys: (keys: string) => void,
    private readonly onEscape: () => void,
  ) {}

  feed(bytes: Uint8Array): void {
    let text = this.#unread + this.#decoder.decode(bytes, { stream: true });
    // A marker may be split between two reads.
    const split = text.lastIndexOf("\x1b");
    const partial = split >= 0 && text.length - split < START.length &&
      [START, END].some((marker) => marker.startsWith(text.slice(split)));
    this.#unread = partial ? text.slice(split) : "";
    text = text.slice(0, text.length - this.#unread.length);
    clearTimeout(this.#escapeTimer);
    if (this.#unread === "\x1b" && !this.#paste) {
      this.#escapeTimer = setTimeout(() => {
        this.#unread = "";
        this.onEscape();
      }, ESCAPE_GAP_MS);
    }
    for (
      const piece of text.split(START).flatMap((part, at) => at > 0 ? [START, part] : [part])
        .flatMap((part) => part.split(END).flatMap((rest, at) => at > 0 ? [END, rest] : [rest]))
    ) {
      if (piece === START) this.#paste = { text: "", marked: true };
      else if (piece === END) this.#finish();
      else if (piece) this.#take(piece);
    }
  }

  #take(text: string): void {
    // A key press ends with its line break. One with more behind it, or a CRLF, was pasted.
    if (!this.#paste && !/[\r\n][^]/.test(text)) return this.onKeys(text);
    (this.#paste ??= { text: "", marked: false }).text += text;
    clearTimeout(this.#timer);
    if (!this.#paste.marked) this.#timer = setTimeout(() => this.#finish(), PASTE_GAP_MS);
  }

  #finish(): void {
    const text = this.#paste?.text ?? "";
    this.#paste = undefined;
    this.onKeys(this.fold(text));
  }

  /** Any text as one line for readline. `restore` gives it back. */
  fold(raw: string): string {
    const text = plain(raw.replace(/\r\n?/g, "\n"));
    this.#multiline ||= /[\n\t]/.test(text);
    if (text.length <= LONGEST_SHOWN) return text.replaceAll("\n", "↵").replaceAll("\t", "⇥");
    return `[paste ${this.#long.push(text)}: ${text.split("\n").length} lines]`;
  }

  /** What the user meant by the line that readline holds. */
  restore(line: string): TypedLine {
    const unfolded = this.#multiline ? line.replaceAll("↵", "\n").replaceAll("⇥", "\t") : line;
    const text = unfolded.replace(
      /\[paste (\d+): \d+ lines\]/g,
      (shown, number) => this.#long[number - 1] ?? shown,
    );
    // A command that was typed may take a paste as its argument.
    return { text, verbatim: text !== line && !/^\/[\w-]+ /.test(line) };
  }
}
