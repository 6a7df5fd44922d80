const KEYWORDS = ["clos(?:es|ed|e)", "fix(?:es|ed)?", "resolv(?:es|ed|e)", "reopen(?:s|ed)?"];
/** Emphasis may begin or end anywhere in a word. */
const KEYWORD = KEYWORDS.join("|").replace(/[a-z]/g, "$&[*_~]{0,3}");
const REFERENCE = String
  .raw`(?:[\w.-]+/[\w.-]+)?\\?[#!]\d|GH-\d|(?:[^\]\n]{0,200}\]\()?https?://\S{1,300}/(?:issues|pulls?)/\d`;
const CLOSING = new RegExp(
  String.raw`(?<![a-z])(${KEYWORD})[\s:]+(?=[\s*_~\\(<[]{0,20}(?:${REFERENCE}))`,
  "gi",
);

/** "Fixes #7" closes that issue when it is merged. "Fixes issue #7" says the same, and does not. */
export const withoutClosing = (text: string): string => text.replace(CLOSING, "$1 issue ");
