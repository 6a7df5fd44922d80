import { plain } from "../base/mod.ts";

const KEPT_CHARACTERS = 4000;
const SHOWN_LINES = 12;

/** The end of what a program wrote to its standard error. */
export class LastWords {
  #text = "";

  hear(bytes: Buffer): void {
    this.#text = (this.#text + bytes).slice(-KEPT_CHARACTERS);
  }

  /** To follow a sentence. Empty if it said nothing. */
  toString(): string {
    // Where the text was cut, the first line may begin inside a secret, which could then not be
    // masked.
    const whole = this.#text.length < KEPT_CHARACTERS ? this.#text : this.#text.replace(/^\S*/, "");
    const lines = plain(whole).split("\n").filter((line) => line.trim() && !/^\s+at \S/.test(line));
    return lines.length > 0 ? ` It said:\n  ${lines.slice(-SHOWN_LINES).join("\n  ")}` : "";
  }
}
