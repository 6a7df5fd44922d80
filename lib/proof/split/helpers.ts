// Code that only tests use judges as they do, wherever it lies.
import { basename, dirname } from "node:path";
import { type ChangedFile, isSource, isTestFile } from "../../workspace/mod.ts";
import { textIn } from "../change.ts";

const NAMED_FOR_TESTS =
  /(^|[/_.-])(test(s|ing|utils?|kit|lib|helpers?|support)?|mocks?|fakes?|stubs?|fixtures?)([/_.-]|$)/i;
const NAMED_AS_HELP = /support|helper|util|common|shared|check|assert|expect|compare|match/i;
const USES_TEST_LIBRARY =
  /(import|require|from|use)\b.*\b(assert|chai|expect|jest|vitest|pytest|unittest|testing|testify|minitest|rspec|junit)\b|^\s+"testing"$/m;
const IMPORT_LINE =
  /^.*\b(import|require(_relative|_once)?|from|use|include|source|mod)\b.*$|^\s*(\w+ )?"[^" ]+"$|^\. .*/gm;

/** The word by which others import it. */
function importedAs(path: string): string {
  const stem = basename(path).replace(/\.\w+$/, "");
  return path.endsWith(".go") || /^(index|__init__|mod)$/.test(stem)
    ? basename(dirname(path))
    : stem;
}

/** What has a test of its own name is that test's subject. */
function hasOwnTest(path: string, tests: readonly string[]): boolean {
  const bare = (file: string) => basename(file).replace(/\.\w+$/, "").toLowerCase();
  return tests.some((test) => bare(test).replace(/^test_|[._-]?(test|spec)s?$/, "") === bare(path));
}

/** Of changed source files, those that look like help for tests, and that nothing else imports. */
export function helpersAmong(
  files: readonly ChangedFile[],
  sources: () => readonly string[],
  read: (path: string) => string,
  isTest: (path: string, text: string) => boolean,
): Set<string> {
  const looksSo = (path: string, text: string) =>
    NAMED_FOR_TESTS.test(path) || (NAMED_AS_HELP.test(path) && USES_TEST_LIBRARY.test(text));
  const candidates = files.filter(({ path, old, now }) =>
    isSource(path) && looksSo(path, textIn(old ?? now) ?? "")
  );
  if (candidates.length === 0) return new Set();
  const all = sources();
  const users = new Map(candidates.map(({ path }) => [path, { tests: 0, others: 0 }]));
  for (const source of all) {
    const text = read(source);
    for (const [path, count] of users) {
      const word = importedAs(path);
      if (source === path || !text.includes(word)) continue;
      const named = new RegExp(String.raw`(?<![\w-])${RegExp.escape(word)}(?![\w-])`);
      if (!text.match(IMPORT_LINE)?.some((line) => named.test(line))) continue;
      if (isTest(source, text)) count.tests++;
      else if (!looksSo(source, text)) count.others++;
    }
  }
  const tests = all.filter(isTestFile);
  const helpers = [...users].filter(([path, count]) =>
    count.tests > 0 && count.others === 0 && !hasOwnTest(path, tests)
  );
  return new Set(helpers.map(([path]) => path));
}
