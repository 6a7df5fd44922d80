import { readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { stat } from "../base/mod.ts";

/**
 * Equal for names that differ only in case, in how an accent is stored, or in the kind of space,
 * dash or quote.
 */
const looksOf = (name: string) =>
  name.normalize("NFKC").toLowerCase().replace(/\p{Default_Ignorable_Code_Point}/gu, "").replace(
    /\p{Pd}/gu,
    "-",
  )
    .replace(/[‘’]/g, "'").replace(/[“”]/g, '"').trim();

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

/** The path that looks like `real`, which is missing, up to its first missing name. */
export function lookalikeOf(real: string): string | undefined {
  if (stat(real)) return undefined;
  const folder = stat(dirname(real)) ? dirname(real) : lookalikeOf(dirname(real));
  if (!folder) return undefined;
  const names = namesIn(folder);
  const wanted = basename(real);
  const twin = names.find((name) => name === wanted) ??
    names.find((name) => looksOf(name) === looksOf(wanted));
  return twin === undefined && folder === dirname(real) ? undefined : join(folder, twin ?? wanted);
}

/** Each of `paths` that has a lookalike beside it, with that one. */
export function twinsAmong(paths: readonly string[]): [string, string][] {
  return [...Map.groupBy(paths, (path) => dirname(path))].flatMap(([folder, own]) => {
    const byLooks = Map.groupBy(namesIn(folder), looksOf);
    return own.flatMap((path): [string, string][] => {
      const twin = byLooks.get(looksOf(basename(path)))?.find((name) => name !== basename(path));
      return twin ? [[path, join(folder, twin)]] : [];
    });
  });
}

/**
 * As a JSON string in ASCII, so that the difference shows and the name can be copied into a call.
 */
export const spelledOut = (path: string): string =>
  JSON.stringify(path).replace(
    /[^ -~]/g,
    (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
