import { parse, stringify, TomlError } from "smol-toml";
import type { ZodType } from "zod";
import { checked, invalid } from "../base/mod.ts";

const HEADER = /^\s*\[(\[?)\s*([\w."' -]+?)\s*\]\]?\s*(#.*)?$/;
const keyOf = (line: string) => /^\s*("[^"]*"|[\w-]+)\s*[=.]/.exec(line)?.[1]?.replaceAll('"', "");

/** Parses and checks a TOML text. An error names the file, the line and the key. */
export function parseToml<T>(text: string, schema: ZodType<T>, file: string): T {
  let value: unknown;
  try {
    value = parse(text);
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const problem = error.message.split("\n")[0]?.replace("Invalid TOML document: ", "");
    throw invalid(`${file}:${error.line}: not valid TOML (${problem}). Mend that line.`);
  }
  return checked(schema, value, (path) => `${file}:${lineOf(text, path)}`);
}

/** The line that shares the most leading parts with `path`. */
function lineOf(text: string, path: PropertyKey[]): number {
  const repeats = new Map<string, number>();
  let table: PropertyKey[] = [];
  let best = { line: 1, depth: 0 };
  text.split("\n").forEach((line, index) => {
    const [, repeated, name] = HEADER.exec(line) ?? [];
    if (name) {
      repeats.set(name, (repeats.get(name) ?? -1) + 1);
      table = [...name.replaceAll('"', "").split("."), ...repeated ? [repeats.get(name) ?? 0] : []];
    }
    const here = name ? table : [...table, keyOf(line) ?? ""];
    const mismatch = here.findIndex((part, depth) => part !== path[depth]);
    const depth = mismatch < 0 ? here.length : mismatch;
    if (depth > best.depth) best = { line: index + 1, depth };
  });
  return best.line;
}

const parses = (text: string) => {
  try {
    return Boolean(parse(text));
  } catch {
    return false;
  }
};

/**
 * Sets one key, or removes it for `undefined`, and keeps every other line and comment. `table` is
 * empty for the top level.
 */
export function setTomlValue(text: string, table: string, key: string, value: unknown): string {
  const lines = text.split("\n");
  const start = table ? lines.findIndex((line) => HEADER.exec(line)?.[2] === table) + 1 : 0;
  const next = lines.findIndex((line, index) => index >= start && HEADER.test(line));
  const section = lines.slice(start, next < 0 ? undefined : next);
  // A table without a header can only be written in dotted keys.
  const prefix = table && start === 0 ? `${table}.` : "";
  const own = stringify({ [key]: value }).trim();
  if (prefix && !section.some((line) => line.trimStart().startsWith(prefix))) {
    return value === undefined ? text : `${text.trimEnd()}\n\n[${table}]\n${own}\n`.trimStart();
  }
  const assignment = prefix + own;
  const found = section.map((line) => line.trimStart())
    .findIndex((line) => line.startsWith(prefix) && keyOf(line.slice(prefix.length)) === key);
  if (found < 0) {
    return value === undefined ? text : lines.toSpliced(start, 0, assignment).join("\n");
  }
  const at = start + found;
  let length = 1;
  while (at + length < lines.length && !parses(lines.slice(at, at + length).join("\n"))) length++;
  const comment = /\s+#[^"']*$/.exec(lines[at + length - 1] ?? "")?.[0] ?? "";
  return lines.toSpliced(at, length, ...value === undefined ? [] : [assignment + comment]).join(
    "\n",
  );
}

export const tomlText = (value: Record<string, unknown>): string => stringify(value);
