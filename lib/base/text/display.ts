// deno-lint-ignore-file no-control-regex
const ESCAPE_SEQUENCE = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\))/g;
const CONTROL = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

/** Text that cannot drive a terminal or reorder what it shows. Tabs and line feeds stay. */
export const plain = (text: string): string =>
  text.replace(ESCAPE_SEQUENCE, "").replace(CONTROL, "");

/** One line of at most `length` characters. */
export function clip(text: string, length: number): string {
  const line = text.slice(0, length * 8).replace(/\s+/g, " ").trim();
  return line.length <= length
    ? line
    : `${line.slice(0, length - 1).toWellFormed().replace(/\ufffd$/, "")}…`;
}

/** A whole number with commas. The binary has no `Intl`, which would add 4 MB. */
export const grouped = (amount: number): string => `${amount}`.replace(/\B(?=(\d{3})+$)/g, ",");

export const alphabetically = (one: string, other: string): number =>
  Number(one > other) - Number(one < other);

export const count = (amount: number, noun: string, plural = `${noun}s`): string =>
  `${grouped(amount)} ${amount === 1 ? noun : plural}`;

export const listed = (items: readonly string[], most = 8): string =>
  items.slice(0, most).join(", ") + (items.length > most ? ` and ${items.length - most} more` : "");

export function byteSize(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(bytes, 1)) / 3));
  return power === 0
    ? `${bytes} B`
    : `${(bytes / 1000 ** power).toFixed(1)} ${["", "kB", "MB", "GB"][power]}`;
}

export const tokenCount = (amount: number): string =>
  amount < 1000 ? String(amount) : `${(amount / 1000).toFixed(1)}k`;

export function age(since: number): string {
  const days = Math.floor((Date.now() - since) / 86_400_000);
  if (days < 1) return "today";
  return `${days < 60 ? count(days, "day") : count(Math.round(days / 30), "month")} old`;
}
