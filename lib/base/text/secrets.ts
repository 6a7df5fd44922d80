import { hashOf } from "../disk/files.ts";
import { TerraError } from "../errors.ts";

const SECRET_NAME = /KEY|TOKEN|SECRET|PASSW|CREDENTIAL/i;
/** An example's password is a plain word, a variable or a row of one letter. */
const URL_PASSWORD =
  /(?<=:\/\/[^\s/:@]{0,200}:)(?![a-z]{1,11}@|[$%{<*[]|(?:PASS(?:WORD)?|X+)@)[^\s/@"'`]{4,300}(?=@\w)|(?<=:\/\/)(?=[a-z_-]*\d)[\w-]{20,300}(?=@\w)/;
const TOKEN =
  /\b(?:sk-[\w-]{32,}|gh[pousr]_\w{36,}|github_pat_\w{40,}|glpat-[\w-]{20,}|npm_\w{36}\b|AKIA[A-Z0-9]{16}|xox[abp]-[\w-]{20,}|AIza[\w-]{35})/;
const PRIVATE_KEY =
  /-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\w+/=\s\\]{40,8000}-----END [A-Z ]{0,20}PRIVATE KEY-----/;
const SECRET_SHAPES = new RegExp(`${TOKEN.source}|${PRIVATE_KEY.source}`, "g");
const URL_PASSWORDS = new RegExp(URL_PASSWORD.source, "g");
const SEAL = /\[masked by Terra \w{8}\]/;

const sealOf = (secret: string) => `[masked by Terra ${hashOf(secret).slice(0, 8)}]`;

/** The look behind is slow, so it is tried only on an address that has a login. */
const mapPasswords = (text: string, replace: (password: string) => string) =>
  text.replace(/:\/\/[^\s/@]{4,500}@\w/g, (login) => login.replace(URL_PASSWORDS, replace));

/** A tool's settings file, with only what says where to download from, and how. */
export const withoutCredentials = (settings: string): string =>
  settings
    .replace(/<(password|passphrase|privateKey|httpHeaders)>[^]*?<\/\1>/g, "")
    .replace(
      /^(?!\s*[[<])[^=\n]*?(_auth|authident|token|passw|secret|api[_-]?key|extraheader)[^=:\n]*[=:].*$/gim,
      "",
    )
    .replace(/^BUNDLE_(?!MIRROR|BUILD|GEM__)\w*__.*$/gm, "")
    .replace(/(?<=https?:\/\/)[^\s/@"]+@/g, "");
/** Shorter values, such as `true` or `5432`, would mask ordinary output. */
const SHORTEST = 6;

/** Replaces known secrets in text on its way to a model, a log or a screen. */
export class Masker {
  static readonly MARK = "[masked by Terra]";
  #values: string[] = [];

  constructor(env: Record<string, string | undefined> = {}) {
    this.addVariables(env);
  }

  /** Takes the values of those that are secrets by their names, and the passwords in addresses. */
  addVariables(variables: Record<string, string | undefined>): void {
    for (const [name, value = ""] of Object.entries(variables)) {
      mapPasswords(value, (password) => (this.add(password), password));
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
    const known = this.#values.reduce(
      (masked, value) => masked.replaceAll(value, Masker.MARK),
      text,
    );
    return mapPasswords(known.replace(SECRET_SHAPES, Masker.MARK), () => Masker.MARK);
  }

  /** Masks a command so that only a Terra that knows the same secrets can run it. */
  seal(command: string): string {
    return this.#values.reduce((sealed, value) => sealed.replaceAll(value, sealOf(value)), command);
  }

  /** Remembers what only looks like a secret in `text`, so that `seal` covers that too. */
  learnFrom(text: string): void {
    for (const secret of this.secretsIn(text)) this.add(secret);
  }

  unseal(command: string): string {
    const whole = SEAL.test(command)
      ? this.#values.reduce((text, value) => text.replaceAll(sealOf(value), () => value), command)
      : command;
    if (!SEAL.test(whole)) return whole;
    throw new TerraError(
      `\`${command}\` held a secret, which Terra does not store. Set the variable that it came from, or give the check again.`,
    );
  }

  /** Whether `content` has one of the very values that it knows, and not just a look-alike. */
  findsKnownIn(content: string | Buffer): boolean {
    return this.#values.some((value) => content.includes(value));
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
      /\b(sk-|gh[pousr]_|github_pat_|glpat-|npm_|AKIA|xox[abp]-|AIza)[\w-]{0,80}$/,
      "",
    );
  }

  /** What `mask` would replace. */
  secretsIn(text: string): string[] {
    const passwords: string[] = [];
    mapPasswords(text, (password) => (passwords.push(password), password));
    return [
      ...passwords,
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
