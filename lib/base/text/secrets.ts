const SECRET_NAME = /KEY|TOKEN|SECRET|PASSW|CREDENTIAL/i;
const SECRET_SHAPES =
  /\b(?:sk-[\w-]{32,}|gh[pousr]_\w{36,}|github_pat_\w{40,}|AKIA[A-Z0-9]{16}|xox[abp]-[\w-]{20,}|AIza[\w-]{35})|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----\r?\n[\w+/=\s]{40,8000}-----END [A-Z ]{0,20}PRIVATE KEY-----/g;
/** Shorter values, such as `true` or `5432`, would mask ordinary output. */
const SHORTEST = 6;

/** Replaces known secrets in text on its way to a model, a log or a screen. */
export class Masker {
  static readonly MARK = "[masked by Terra]";
  #values: string[] = [];

  constructor(env: Record<string, string | undefined> = {}) {
    for (const [name, value = ""] of Object.entries(env)) {
      // A path, or a word such as `postgres`, is in ordinary source code too.
      if (SECRET_NAME.test(name) && value.length >= 8 && !/^(\/|[a-z]{1,11}$)/.test(value)) {
        this.add(value);
      }
    }
  }

  add(value: string | undefined): void {
    if (!value || value.length < SHORTEST || this.#values.includes(value)) return;
    // Longest first, so that a secret which contains another goes whole.
    this.#values = [...this.#values, value].sort((a, b) => b.length - a.length);
  }

  mask(text: string): string {
    return this.#values.reduce((masked, value) => masked.replaceAll(value, Masker.MARK), text)
      .replace(SECRET_SHAPES, Masker.MARK);
  }

  /**
   * For output that is still being written, whose last word or key block may be the start of a
   * secret.
   */
  maskUnfinished(text: string): string {
    const settled = this.mask(text).replace(/-----BEGIN [A-Z ]{0,20}PRIVATE KEY[^]*/, Masker.MARK);
    const begun = this.#values.flatMap((value) => {
      const at = settled.lastIndexOf(value.slice(0, 3));
      return at >= 0 && value.startsWith(settled.slice(at).trimEnd()) ? at : [];
    });
    return settled.slice(0, Math.min(...begun)).replace(
      /\b(sk-|gh[pousr]_|github_pat_|AKIA|xox[abp]-|AIza)[\w-]{0,80}$/,
      "",
    );
  }

  /** What `mask` would replace. */
  secretsIn(text: string): string[] {
    return [
      ...this.#values.filter((value) => text.includes(value)),
      ...text.match(SECRET_SHAPES) ?? [],
    ];
  }

  /** Masks text that arrives in pieces, by holding back a word until it is whole. */
  stream(emit: (text: string) => void): { write(piece: string): void; end(): void } {
    let held = "";
    const flush = (length: number) => {
      if (length > 0) emit(this.mask(held.slice(0, length)));
      held = held.slice(length);
    };
    return {
      write(piece) {
        held += piece;
        const unfinished = /[!-~]*$/.exec(held.slice(-300))?.[0].length ?? 0;
        flush(held.length - unfinished);
      },
      end: () => flush(held.length),
    };
  }
}
