const CTRL_R = "\x12";

/** Ctrl-R: the newest line of the history that has what is typed. */
export class HistorySearch {
  #query = "";
  #skipped = 0;

  constructor(private readonly history: readonly string[], readonly draft: string) {}

  get #matches(): string[] {
    const wanted = this.#query.toLowerCase();
    return wanted
      ? [...new Set(this.history)].filter((line) => line.toLowerCase().includes(wanted))
      : [];
  }

  get match(): string | undefined {
    return this.#matches[this.#skipped];
  }

  get prompt(): string {
    return `${this.#query && !this.match ? "no match" : "search"} '${this.#query}': `;
  }

  /** Returns whether the keys were the search's own. Any other ends it. */
  take(keys: string): boolean {
    if (keys === CTRL_R) {
      this.#skipped = Math.min(this.#skipped + 1, Math.max(this.#matches.length - 1, 0));
      return true;
    }
    if (keys === "\x7f" || keys === "\b") this.#query = [...this.#query].slice(0, -1).join("");
    else if (/\p{Cc}/u.test(keys)) return false;
    else this.#query += keys;
    this.#skipped = 0;
    return true;
  }
}
