import { fstatSync } from "node:fs";
import { codeOf, invalid, plain } from "../../lib/base/mod.ts";

const SILENCE_NOTICE_MS = 2000;
const LONGEST_LINE = 8_000_000;

const exitHandlers = new Set<() => void>();
const watched = new WeakSet<NodeJS.WriteStream>();

/** For what must be undone even when Terra ends at once. Returns what removes the handler. */
export function onExit(handler: () => void): () => void {
  exitHandlers.add(handler);
  return () => exitHandlers.delete(handler);
}

export function exitNow(code: number): never {
  for (const handler of exitHandlers) handler();
  process.exit(code);
}

let pending: Promise<unknown> = Promise.resolve();

/**
 * Writes exactly `text`. A closed pipe ends Terra quietly, with the status that a shell gives for
 * SIGPIPE.
 */
export function write(stream: NodeJS.WriteStream, text: string): void {
  if (!watched.has(stream)) {
    stream.on("error", (error) => exitNow(codeOf(error) === "EPIPE" ? 141 : 1));
  }
  watched.add(stream);
  const written = new Promise((resolve) => stream.write(text, resolve));
  pending = pending.then(() => written);
}

/**
 * Resolves when the reader has taken all that was written. Exiting sooner would cut a pipe at 64
 * KiB.
 */
export const flushed = (): Promise<unknown> => pending;

export const print = (text: string): void => write(process.stdout, `${plain(text)}\n`);
export const printError = (text: string): void => write(process.stderr, `terra: ${plain(text)}\n`);

/** JSON leaves these control characters as they are, and a terminal would obey them. */
const escaped = (json: string) =>
  json.replace(
    /[\x7f-\x9f\u202a-\u202e]/g,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );

export const printJson = (value: unknown): void =>
  write(process.stdout, `${escaped(JSON.stringify(value))}\n`);

/** Prints `value` for `--as-json`, and otherwise what `describe` makes of it. */
export function report<T>(
  { asJson }: { asJson?: boolean },
  value: T,
  describe: (value: T) => string,
): void {
  if (asJson) printJson(value);
  else print(describe(value));
}

export function table(rows: string[][]): string {
  const widths: number[] = [];
  for (const row of rows) {
    row.forEach((cell, at) => widths[at] = Math.max(widths[at] ?? 0, Bun.stringWidth(cell)));
  }
  const padded = (cell: string, at: number) =>
    cell + " ".repeat((widths[at] ?? 0) - Bun.stringWidth(cell));
  return rows.map((row) => row.map(padded).join("  ").trimEnd()).join("\n");
}

/** Whether stdin is a pipe or a file, as opposed to a terminal or /dev/null. */
export function stdinHasInput(): boolean {
  const info = fstatSync(0);
  return info.isFIFO() || info.isFile() || info.isSocket();
}

/** All of stdin, however slowly it comes. */
export async function readStdin(
  maxMegabytes: number,
  { whenSilent = "", fatal = false } = {},
): Promise<string> {
  const timer = whenSilent
    ? setTimeout(() => printError(whenSilent), SILENCE_NOTICE_MS)
    : undefined;
  const chunks: Uint8Array[] = [];
  let size = 0;
  try {
    for await (const chunk of Bun.stdin.stream()) {
      timer?.refresh();
      size += chunk.length;
      if (size > maxMegabytes * 1e6) {
        throw invalid(`Standard input is larger than the limit of ${maxMegabytes} MB. Send less.`);
      }
      chunks.push(chunk);
    }
  } finally {
    clearTimeout(timer);
  }
  try {
    return new TextDecoder("utf-8", { fatal }).decode(Buffer.concat(chunks));
  } catch {
    throw invalid("Standard input is not UTF-8. Convert it, as with iconv -t utf-8.");
  }
}

/** Stdin's lines as they come. */
export async function* stdinLines(withBlank = false): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let rest = "";
  for await (const bytes of process.stdin) {
    const [first, ...others] = decoder.decode(bytes, { stream: true }).split("\n");
    const lines = [rest + first, ...others];
    if (lines.some(({ length }) => length > LONGEST_LINE)) {
      throw invalid("A line of input is longer than the limit of 8 MB.");
    }
    rest = lines.pop() ?? "";
    for (const line of lines) if (withBlank || line.trim()) yield line.replace(/\r$/, "");
  }
  if (rest.trim()) yield rest;
}
