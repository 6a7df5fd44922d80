import { parseJson, TerraError } from "../base/mod.ts";
import { type Level, LEVELS } from "../caging/mod.ts";
import { type Scope, SCOPES } from "./entry.ts";

const MOST_RESULTS = 10_000;

export type Query =
  | { kind: "key"; key: string }
  | { kind: "level"; level: Level }
  | { kind: "scope"; scope: Scope }
  | { kind: "search"; text: string; limit: number }
  | { kind: "top"; limit: number };

export class DslError extends TerraError {
  constructor(source: string, readonly position: number, expected: string) {
    const start = Math.max(0, position - 40);
    super(
      `Expected ${expected} at column ${position + 1}: ${source.slice(start, position)}▸${
        source.slice(position, position + 20)
      }`,
      "invalid",
    );
  }
}

/** Whether a line is meant as a query, as opposed to prose or an `@path`. */
export const isDsl = (text: string): boolean =>
  /^\s*@(mem|scope|search|top|L\d)\s*[[(]/i.test(text);

/** Parses the pointer DSL. Text that does not start with `@` is a search for its words. */
export function parseQuery(source: string): Query {
  if (!source.trimStart().startsWith("@")) return { kind: "search", text: source, limit: 10 };
  let position = 0;
  /** Takes the next token. `read` gives `undefined` for one that does not fit. */
  const take = <T>(pattern: RegExp, expected: string, read: (text: string) => T | undefined): T => {
    position += source.slice(position).search(/\S|$/);
    const [text] = pattern.exec(source.slice(position)) ?? [];
    const value = text === undefined ? undefined : read(text);
    if (text === undefined || value === undefined) throw new DslError(source, position, expected);
    position += text.length;
    return value;
  };
  const sign = (...signs: string[]) =>
    take(/^./, signs.join(" or "), (text) => signs.find((one) => one === text));
  const string = <T>(expected: string, read: (value: string) => T | undefined) =>
    take(
      /^"(?:[^"\\]|\\.)*"/,
      expected,
      (text) => parseJson(text) === undefined ? undefined : read(JSON.parse(text)),
    );
  const text = () => string("a string in double quotes, with JSON escapes", (value) => value);
  const limit = () =>
    take(
      /^\d+/,
      `a number from 1 to ${MOST_RESULTS}`,
      (digits) => +digits >= 1 && +digits <= MOST_RESULTS ? +digits : undefined,
    );
  const closed = (
    query: Query,
    close?: string,
  ) => (close && sign(close), take(/^$/, "the end of the query", () => query));

  const name = take(
    /^@(mem|scope|search|top|L[0-6])\b/i,
    "@mem, @L0 to @L6, @scope, @search or @top",
    (word) => word.slice(1).toLowerCase(),
  );
  sign(name === "search" || name === "top" ? "(" : "[");
  if (name === "mem") return closed({ kind: "key", key: text() }, "]");
  if (name === "top") return closed({ kind: "top", limit: limit() }, ")");
  if (name === "scope") {
    return closed({
      kind: "scope",
      scope: string(
        `one of "${SCOPES.join('", "')}"`,
        (value) => SCOPES.find((scope) => scope === value.toLowerCase()),
      ),
    }, "]");
  }
  if (name === "search") {
    const words = text();
    return sign(",", ")") === ","
      ? closed({ kind: "search", text: words, limit: limit() }, ")")
      : closed({ kind: "search", text: words, limit: 10 });
  }
  sign("*");
  return closed({ kind: "level", level: LEVELS[Number(name[1])] ?? "L0" }, "]");
}
