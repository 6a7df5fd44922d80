import * as z from "zod";
import { invalid, messageOf } from "../errors.ts";

export const someText = z.string().trim().min(1, "must not be empty");
/** A timer holds about 24 days. */
export const timerSeconds = z.number().positive().max(2_000_000);
export const httpUrl = z.string().trim().refine(
  (url) => /^https?:\/\//i.test(url) && URL.canParse(url),
  "expected a URL such as http://127.0.0.1:8080/v1",
);

/** A fixed word, in any letter case. */
export const oneOf = <const Word extends string>(words: readonly Word[]): z.ZodType<Word> =>
  z.preprocess(
    (value) =>
      words.find((word) => word.toLowerCase() === String(value).trim().toLowerCase()) ?? value,
    z.enum(words),
  );

/** Parses `value`, or fails with one line that says `where` and which key is wrong. */
export function checked<T>(
  schema: z.ZodType<T>,
  value: unknown,
  where: string | ((path: PropertyKey[]) => string),
): T {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  // A misspelt key also causes a missing one; the spelling is the news.
  const issue = parsed.error.issues.find(({ code }) => code === "unrecognized_keys") ??
    parsed.error.issues[0];
  const unknown = issue?.code === "unrecognized_keys" ? issue.keys.slice(0, 1) : [];
  const path = [...issue?.path ?? [], ...unknown];
  const key = path.filter((part) => typeof part === "string").join(".");
  const problem = unknown.length > 0
    ? `unknown key "${key}". Remove it, or use one of: ${
      keysAt(schema, issue?.path ?? []).join(", ")
    }`
    : `${key ? `${key}: ` : ""}${issue?.message.replace(/^Invalid (input|option): /, "")}`;
  throw invalid(`${typeof where === "string" ? where : where(path)}: ${problem}.`);
}

function keysAt(schema: z.core.$ZodType | undefined, [key, ...rest]: PropertyKey[]): string[] {
  if (schema instanceof z.ZodObject) {
    return key === undefined ? Object.keys(schema.shape) : keysAt(schema.shape[String(key)], rest);
  }
  if (schema instanceof z.ZodPipe) {
    return keysAt(schema.in, key === undefined ? [] : [key, ...rest]);
  }
  if (schema instanceof z.ZodArray) return keysAt(schema.element, rest);
  if (schema instanceof z.ZodRecord) return keysAt(schema.valueType, rest);
  const wraps = schema instanceof z.ZodOptional || schema instanceof z.ZodDefault ||
    schema instanceof z.ZodPrefault;
  return wraps ? keysAt(schema.unwrap(), key === undefined ? [] : [key, ...rest]) : [];
}

/** The records of a JSON Lines text. Blank lines are skipped; an error names its line. */
export function* jsonLines<T>(text: string, schema: z.ZodType<T>, source: string): Generator<T> {
  let number = 0;
  for (const line of text.split("\n")) {
    number++;
    if (!line.trim()) continue;
    let value: unknown;
    try {
      value = JSON.parse(line);
    } catch (error) {
      throw invalid(
        `${source}:${number}: ${messageOf(error)}. Write one JSON object on each line.`,
      );
    }
    yield checked(schema, value, `${source}:${number}`);
  }
}
