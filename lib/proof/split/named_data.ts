import { basename, dirname } from "node:path";
import { mentions } from "../../base/mod.ts";
import { isSource } from "../../workspace/mod.ts";

const LARGEST_TEST = 2_000_000;
/** A test that names one of these reads all that is in it. */
const DATA_FOLDER = /fixture|case|golden|expect|snap|sample|example|baseline|data/i;
const EXPECTED_OUTPUT = /expect|golden|want|snap|\.(out|ans|stdout|stderr)$/i;
/** A test may read these, but they are how the work is put together. */
const NOT_DATA = /(^|\/)([^/]*[.-]lock(\.\w+)?|\.\w*ignore|requirements[^/]*\.txt)$/;

/** "Mend the README" names README.md. */
export function goalNames(words: string, path: string): boolean {
  const name = basename(path);
  const stem = name.replace(/\.\w+$/, "");
  return mentions(words, name) || (/^[A-Z]{4,}$/.test(stem) && mentions(words.toUpperCase(), stem));
}

function isNamedIn(test: string, path: string, isShell: boolean): boolean {
  // Outside a shell script, a name that is not in quotes is in a comment.
  const named = (name: string) =>
    test.includes(name) &&
    (isShell
      ? mentions(test, name)
      : new RegExp(`["'\`/]${RegExp.escape(name)}["'\`/]`).test(test));
  const folders = dirname(path).split("/").filter((folder) =>
    folder !== "." && (DATA_FOLDER.test(folder) || EXPECTED_OUTPUT.test(path))
  );
  return named(basename(path)) || folders.some(named);
}

export const mayBeData = (path: string): boolean => !isSource(path) && !NOT_DATA.test(path);

/** Of `paths`, those that one of the tests names. */
export function namedByTests(
  paths: readonly string[],
  tests: Iterable<{ path: string; text: string }>,
): Set<string> {
  const named = new Set<string>();
  if (paths.length === 0) return named;
  for (const { path: test, text } of tests) {
    if (text.length > LARGEST_TEST) continue;
    const isShell = /\.(sh|bats)$/.test(test) || /^#!.*sh\b/.test(text);
    for (const path of paths) {
      if (!named.has(path) && isNamedIn(text, path, isShell)) named.add(path);
    }
  }
  return named;
}
