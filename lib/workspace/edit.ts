import { isUtf8 } from "node:buffer";
import { TerraError } from "../base/mod.ts";
import { indentOf, type IndentPair, reindented } from "./indentation.ts";

type Span = [start: number, end: number];

// The file is handled as one character for each byte, so bytes outside a match survive in any
// encoding.
const asBytes = (text: string) => Buffer.from(text).toString("latin1");
const trimmed = (line: string) =>
  line.replace(/^(\xef\xbb\xbf)?[ \t]*/, "").replace(/(?<![ \t\r])[ \t\r]+$/, "");

function occurrences(text: string, part: string): Span[] {
  const spans: Span[] = [];
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + part.length)) {
    spans.push([at, at + part.length]);
  }
  // In `aaa`, `aa` is not unique, although only one fits.
  const [only] = spans;
  return spans.length === 1 && only && text.indexOf(part, only[0] + 1) >= 0 ? [only, only] : spans;
}

/** Matches with line ends and the whitespace at the edges of lines left out. */
function looseOccurrences(file: string, old: string): Span[] {
  const wanted = old.split("\n").map(trimmed).join("\n");
  if (!wanted.trim()) return [];
  const lines = file.split("\n");
  const bare = lines.map(trimmed);
  let line = 0;
  let looseStart = 0;
  let realStart = 0;
  const place = (offset: number, isEnd: boolean) => {
    while (offset > looseStart + (bare[line]?.length ?? Infinity)) {
      looseStart += (bare[line]?.length ?? 0) + 1;
      realStart += (lines[line++]?.length ?? 0) + 1;
    }
    const column = offset - looseStart;
    // A match that ends with a line break leaves the next line's indentation alone.
    const indent = isEnd && column === 0
      ? 0
      : /^(\xef\xbb\xbf)?[ \t]*/.exec(lines[line] ?? "")?.[0].length ?? 0;
    return realStart + indent + column;
  };
  const spans = occurrences(bare.join("\n"), wanted);
  return spans[0] === spans[1]
    ? spans
    : spans.map(([start, end]) => [place(start, false), place(end, true)]);
}

export function nearestLines(file: string, old: string): string {
  const words = (text: string) => new Set(text.match(/\w+|[^\s\w]/g));
  const wanted = old.split("\n").filter((line) => line.trim());
  const first = words(wanted.slice(0, 1).join());
  const lines = file.split(/\r?\n/);
  let best = { score: 0, at: 0 };
  lines.forEach((line, at) => {
    const own = words(line.slice(0, 500));
    const score = own.intersection(first).size / (own.union(first).size || 1);
    if (score > best.score) best = { score, at };
  });
  const from = Math.max(0, best.at - 2);
  return lines.slice(from, best.at + Math.min(wanted.length, 20) + 2).map((line, at) =>
    `${from + at + 1}\t${line}`
  )
    .join("\n");
}

/** `text` with the line ends of the place where it goes. */
function fitted(text: string, file: string, start: number): string {
  const next = file.indexOf("\n", start);
  const nearest = next < 0 ? file.lastIndexOf("\n") : next;
  return file[nearest - 1] === "\r" ? text.replace(/\r?\n/g, "\r\n") : text;
}

/** Replaces `oldText`, and changes no byte outside the match. */
export function replaceText(
  content: Buffer,
  oldText: string,
  newText: string,
  all = false,
): { content: Buffer; count: number } {
  if (oldText === "") throw new TerraError("old_text is empty. To create a file, use write_file.");
  const file = content.toString("latin1");
  const old = asBytes(oldText);
  const exact = occurrences(file, old);
  const spans = exact.length > 0 ? exact : looseOccurrences(file, old);
  if (spans.length === 0) {
    const encoding = isUtf8(content)
      ? ""
      : " The file is not UTF-8, so match only its plain ASCII.";
    throw new TerraError(
      `old_text was not found.${encoding} The nearest lines:\n${
        nearestLines(content.toString(), oldText)
      }`,
    );
  }
  if (spans[0] === spans[1]) {
    throw new TerraError(
      "old_text matches 2 places that overlap. Add lines around it until it is unique.",
    );
  }
  if (spans.length > 1 && !all) {
    const lines = spans.slice(0, 20).map(([start]) => file.slice(0, start).split("\n").length);
    throw new TerraError(
      `old_text matches ${spans.length} places, at lines ${
        lines.join(", ")
      }. Add lines around it until it is unique, or set replace_all.`,
    );
  }
  let result = "";
  let position = 0;
  for (let [start, end] of spans) {
    const text = exact.length > 0
      ? asBytes(newText)
      : inIndentationOf(file, [start, end], old, asBytes(newText));
    if (text === undefined) {
      throw new TerraError(
        `old_text is indented otherwise than the file, and it is unclear how to indent new_text. Use the file's own:\n${
          nearestLines(content.toString(), oldText)
        }`,
      );
    }
    // Half of a CRLF must not be left behind.
    if (file[start] === "\n" && file[start - 1] === "\r" && start > position) start--;
    result += file.slice(position, start) + fitted(text, file, start);
    position = end;
  }
  return { content: Buffer.from(result + file.slice(position), "latin1"), count: spans.length };
}

/** A loose match starts after its first line's indentation, so what replaces it does too. */
function inIndentationOf(
  file: string,
  [start, end]: Span,
  old: string,
  text: string,
): string | undefined {
  const lineStart = file.lastIndexOf("\n", start - 1) + 1;
  const realLines = file.slice(lineStart, end).split("\n");
  const pairs = old.split("\n").map((line, at): IndentPair | undefined =>
    line.trim() ? [indentOf(line), indentOf(realLines[at])] : undefined
  );
  const [first = "", ...rest] = text.split("\n");
  // A first line that is quoted without its indentation, or from its middle, says nothing of the
  // others.
  const isPartial = file.slice(lineStart, start).trim() !== "" ||
    (indentOf(old) === "" && pairs.slice(1).some((pair) => pair && pair[0] === pair[1]));
  const known = pairs.slice(isPartial ? 1 : 0).filter((pair) => pair !== undefined);
  const head = first.startsWith(indentOf(old))
    ? first.slice(indentOf(old).length)
    : first.trimStart();
  const tail = rest.some((line) => line.trim()) ? reindented(rest, known, file) : rest;
  return tail && [head, ...tail].join("\n");
}
