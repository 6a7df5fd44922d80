import { parse, stringify, TomlError } from "smol-toml";
import type { ZodType } from "zod";
import { checked, invalid, isRecord } from "../base/mod.ts";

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

/** Sets one key, or removes it for `undefined`, and keeps the rest of the text and its comments. */
export async function setTomlValue(text: string, path: string[], value: unknown): Promise<string> {
  const toml = await import("@decimalturn/toml-patch");
  const document: Record<string, unknown> = toml.parse(text);
  const key = path.at(-1) ?? "";
  let table = document;
  for (const name of path.slice(0, -1)) {
    const inner = Object.hasOwn(table, name) ? table[name] : undefined;
    table = table[name] = isRecord(inner) ? inner : {};
  }
  if (value !== undefined) table[key] = value;
  else if (Object.hasOwn(table, key)) delete table[key];
  else return text;
  return toml.patch(text, document).replace(/\n?$/, "\n");
}

export const tomlText = (value: Record<string, unknown>): string => stringify(value);
