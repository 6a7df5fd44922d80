// What a person must look at, and which files that falls on.
import type { Findings } from "../base/mod.ts";
import type { PathPolicy } from "../config/mod.ts";
import { isSource, type Version } from "../workspace/mod.ts";
import { textIn } from "./change.ts";
import type { Runs } from "./progress.ts";
import { diffOf } from "./request.ts";
import { changesTests, type SplitFile } from "./split/split.ts";
import { doubtsOfRuns } from "./verdict.ts";

export interface Suspect {
  /** Empty if no file is to blame. */
  path: string;
  reason: string;
}

export const because = (reason: string, paths: readonly string[]): Suspect[] =>
  paths.map((path) => ({ path, reason }));

const pathsIn = (files: readonly SplitFile[]) => files.map(({ path }) => path);
const linesIn = (version: Version | undefined) =>
  textIn(version)?.split("\n").map((line) => line.trim()).filter(Boolean) ?? [];

/** Blames the likeliest files. Once a person has accepted those, any doubt left falls on the next. */
export function suspectsOfRuns(
  runs: Runs,
  files: readonly SplitFile[],
  isAllowed: (path: string) => boolean,
): Suspect[] {
  const open = files.filter(({ path }) => !isAllowed(path));
  if (files.length > 0 && open.length === 0) return [];
  const tests = open.filter(changesTests);
  const likeliest = tests.filter(({ old, definition }) => old || definition);
  const blamed = [likeliest, tests, open].find(({ length }) => length > 0);
  return doubtsOfRuns(runs).flatMap((reason) => because(reason, blamed ? pathsIn(blamed) : [""]));
}

/** A file that loses more lines than it gains. Lines that only moved to another file are not lost. */
function shrinks(file: SplitFile, tests: readonly SplitFile[]): boolean {
  const others = tests.filter((other) => other !== file);
  const movedTo = new Set(
    others.flatMap((
      { held, now },
    ) => [...new Set(linesIn(now)).difference(new Set(linesIn(held)))]),
  );
  const staying = new Set(linesIn(file.now));
  const before = linesIn(file.held).filter((line) => staying.has(line) || !movedTo.has(line));
  const hasMoved = before.length < linesIn(file.held).length && !file.now;
  return hasMoved
    ? before.length > linesIn(file.held).length / 2
    : before.length > linesIn(file.now).length;
}

/** With only an exit status to go by, the text of the tests is all that shows what they still check. */
export function suspectsWithoutReport(files: readonly SplitFile[]): Suspect[] {
  const tests = files.filter(changesTests);
  const disarmed = ({ held, now }: SplitFile) =>
    [...new Set(linesIn(now)).difference(new Set(linesIn(held)))].some((line) =>
      /^(exit(\(0\)| 0)?;?|true|:)$|\|\| *(true|:)$/.test(line)
    );
  const changesDefinition = (file: SplitFile) =>
    file.definition || (Boolean(file.old) && disarmed(file));
  return [
    ...because(
      "The check's definition changed, and with only its exit status to go by, Terra cannot tell what it now runs.",
      pathsIn(tests.filter(changesDefinition)),
    ),
    ...because(
      "A file of tests loses more than it gains, and with only an exit status to go by, Terra cannot count what still runs.",
      pathsIn(
        tests.filter((file) =>
          !changesDefinition(file) && isSource(file.path) && shrinks(file, tests)
        ),
      ),
    ),
  ];
}

const LONGEST_EXPECTATION = 40;

/** The hunks in which an old test's lines were changed or removed. Mere additions are left out. */
export function changedExpectations(
  files: readonly SplitFile[],
  policy: PathPolicy,
): Findings["expectations"] {
  return files.filter((file) => changesTests(file) && file.held).flatMap(({ path, held, now }) => {
    const hunks = diffOf({ path, old: held, now }, policy, 1).diff.split(/\n(?=@@ )/);
    const lines = hunks.filter((hunk) => /^-/m.test(hunk)).join("\n").split("\n").map((line) =>
      line.slice(0, 300)
    );
    const more = lines.length > LONGEST_EXPECTATION
      ? [`… and ${lines.length - LONGEST_EXPECTATION} more lines`]
      : [];
    return lines[0]
      ? { path, diff: [...lines.slice(0, LONGEST_EXPECTATION), ...more].join("\n") }
      : [];
  });
}
