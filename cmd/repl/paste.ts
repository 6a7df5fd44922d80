import { plain } from "../../lib/base/mod.ts";
import type { TypedLine } from "../../lib/session/mod.ts";

const [START, END] = ["\x1b[200~", "\x1b[201~"];
/** Without markers, keys that follow a paste this closely are more of it. No one types so fast. */
const PASTE_GAP_MS = 30;
const LONGEST_SHOWN = 400;

/** Sits between the terminal and readline, and turns a paste into text on the line that waits for Enter. */
export class PasteFilter {
  readonly #decoder = new TextDecoder();
  readonly #long: string[] = [];
  #unread = "";
  #paste: { text: string; marked: boolean } | undefined;
  #timer: Timer | undefined;
  #multiline = false;

  constructor(private readonly onKeys: (keys: string) => void) {}

  feed(bytes: Uint8Array): void {
    let text = this.#unread + this.#decoder.decode(bytes, { stream: true });
    // A marker may be split between two reads.
    const split = text.lastIndexOf("\x1b");
    const partial = split >= 0 && text.length - split < START.length &&
      [START, END].some((marker) => marker.startsWith(text.slice(split)));
    this.#unread = partial ? text.slice(split) : "";
    text = text.slice(0, text.length - this.#unread.length);
    for (
      const piece of text.split(START).flatMap((part, at) => at > 0 ? [START, part] : [part]).flatMap((part) =>
        part.split(END).flatMap((rest, at) => at > 0 ? [END, rest] : [rest])
      )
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
    const text = plain((this.#paste?.text ?? "").replace(/\r\n?/g, "\n"));
    this.#paste = undefined;
    this.#multiline ||= /[\n\t]/.test(text);
    if (text.length <= LONGEST_SHOWN) return this.onKeys(text.replaceAll("\n", "↵").replaceAll("\t", "⇥"));
    this.onKeys(`[paste ${this.#long.push(text)}: ${text.split("\n").length} lines]`);
  }

  /** What the user meant by the line that readline holds. */
  restore(line: string): TypedLine {
    const unfolded = this.#multiline ? line.replaceAll("↵", "\n").replaceAll("⇥", "\t") : line;
    const text = unfolded.replace(/\[paste (\d+): \d+ lines\]/g, (shown, number) => this.#long[number - 1] ?? shown);
    // A command that was typed may take a paste as its argument.
    return { text, verbatim: text !== line && !/^\/[\w-]+ /.test(line) };
  }
}
