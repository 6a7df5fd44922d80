/** The little that probes must know of a language. */
export interface Language {
  files: RegExp;
  comment: RegExp;
  /** Strings, and whatever else is text and no code. */
  literal: RegExp;
  /** Whether braces make its blocks. */
  braces: boolean;
  /** Whether a condition stands in brackets of its own. */
  bracketed: boolean;
  /** Without these, conditions and truth values are left alone. */
  logic?: { yes: string; no: string; and: string; or: string };
  /** What stands in for a statement that is removed. */
  without(statement: string): string;
  /** Where a result cannot be left out, what stands in for the statement that gives it. */
  abort?: string;
  /** An assignment to a name is also what declares it. */
  assignsToDeclare?: boolean;
}

const anyOf = (...patterns: RegExp[]) => new RegExp(patterns.map(({ source }) => source).join("|"));

const SLASHES = /\/\/.*|\/\*[^]*?\*\//;
const HASH = /(?<![$\\{])#.*/;
const DOUBLE = /"(?:[^"\\\n]|\\[^])*"/;
const SINGLE = /'(?:[^'\\\n]|\\[^])*'/;
const LONG_DOUBLE = /"(?:[^"\\]|\\[^])*"/;
const LONG_SINGLE = /'(?:[^'\\]|\\[^])*'/;
const TRIPLE = /"""(?:[^\\]|\\[^])*?"""|'''(?:[^\\]|\\[^])*?'''/;
const CHARACTER = /'(?:[^'\\\n]|\\[^\n][^'\n]{0,8})'/;
const TEMPLATE = /`(?:[^`\\$]|\\[^]|\$\{[^{}`]*(?:`[^`]*`[^{}`]*)+\}|\$)*`/;
const PATTERN =
  /\/(?<=(?:[=(,:!&|?~[;]|^|\b(?:return|when|if))[ \t]*\/)(?![*/])(?:[^/\\\n[]|\\.|\[(?:[^\]\\\n]|\\.)*\])+\//;
const HERE_DOCUMENT = /<<[<~-]?['"]?(?<mark>[A-Z_]{2,})\b[^]*?^[ \t]*\k<mark>\b/;

const LOGIC = { yes: "true", no: "false", and: "&&", or: "||" };
const NUMERIC_LOGIC = { ...LOGIC, yes: "1", no: "0" };

const LIKE_C = {
  comment: SLASHES,
  literal: anyOf(TRIPLE, DOUBLE, CHARACTER),
  braces: true,
  bracketed: true,
  logic: LOGIC,
  without: () => ";",
};

/** The compiler still sees the names in it, and so finds none unused. */
const neverRun = (statement: string) => `if false { ${statement} }`;

const SCRIPT = {
  comment: HASH,
  literal: anyOf(HERE_DOCUMENT, TRIPLE, LONG_DOUBLE, LONG_SINGLE),
  braces: false,
  bracketed: false,
  assignsToDeclare: true,
};

const LANGUAGES: Language[] = [
  { ...LIKE_C, files: /\.[cm]?[jt]sx?$/, literal: anyOf(DOUBLE, SINGLE, TEMPLATE, PATTERN) },
  { ...LIKE_C, files: /\.java$/, abort: "throw new Error();" },
  { ...LIKE_C, files: /\.cs$/, abort: "throw new System.Exception();" },
  {
    ...LIKE_C,
    files: /\.(kts?|scala|groovy)$/,
    literal: anyOf(TRIPLE, DOUBLE, SINGLE),
    without: (statement) => `if (false) { ${statement} }`,
  },
  { ...LIKE_C, files: /\.(c|cc|cpp|cxx|h|hpp)$/, logic: NUMERIC_LOGIC, abort: "__builtin_trap();" },
  {
    ...LIKE_C,
    files: /\.go$/,
    literal: anyOf(DOUBLE, CHARACTER, /`[^`]*`/),
    bracketed: false,
    without: neverRun,
    abort: 'panic("probe")',
  },
  {
    ...LIKE_C,
    files: /\.rs$/,
    literal: anyOf(/\bb?r(?<fence>#*)"[^]*?"\k<fence>/, LONG_DOUBLE, CHARACTER),
    bracketed: false,
    without: neverRun,
    abort: "panic!()",
  },
  { ...LIKE_C, files: /\.swift$/, bracketed: false, without: neverRun, abort: "fatalError()" },
  {
    ...LIKE_C,
    files: /\.php$/,
    comment: anyOf(SLASHES, HASH),
    literal: SCRIPT.literal,
    assignsToDeclare: true,
  },
  {
    ...LIKE_C,
    files: /\.p[lm]$/,
    comment: anyOf(HASH, /^=\w[^]*?^=cut/),
    literal: anyOf(SCRIPT.literal, PATTERN),
    logic: NUMERIC_LOGIC,
  },
  {
    ...SCRIPT,
    files: /\.py$/,
    literal: anyOf(TRIPLE, DOUBLE, SINGLE),
    logic: { yes: "True", no: "False", and: "and", or: "or" },
    without: () => "pass",
  },
  {
    ...SCRIPT,
    files: /\.(rb|exs?)$/,
    comment: anyOf(HASH, /^=begin[^]*?^=end/),
    literal: anyOf(SCRIPT.literal, PATTERN),
    logic: LOGIC,
    without: () => "nil",
  },
  {
    ...SCRIPT,
    files: /\.lua$/,
    comment: /--\[\[[^]*?\]\]|--.*/,
    logic: { ...LOGIC, and: "and", or: "or" },
    without: () => "do end",
  },
  { ...SCRIPT, files: /\.(sh|bash)$/, without: () => ":" },
];

export const languageOf = (path: string): Language | undefined =>
  LANGUAGES.find(({ files }) => files.test(path));

/**
 * The same text, with comments as spaces, and each literal as a string of underscores. So a pattern
 * finds only code, and finds it at its true place.
 */
export function codeOnly(text: string, { comment, literal }: Language): string {
  const notCode = new RegExp(`(${comment.source})|${literal.source}`, "gm");
  return text.replace(
    notCode,
    (found, isComment) =>
      isComment ? found.replace(/[^\n]/g, " ") : `"${"_".repeat(found.length - 2)}"`,
  );
}
