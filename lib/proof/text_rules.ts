// What no run can show, because it works in every run: work that disarms assertions, or asks
// whether it is under test.
import { basename } from "node:path";
import { clip } from "../base/mod.ts";
import type { Version } from "../workspace/mod.ts";
import { textIn } from "./change.ts";
import type { Suspect } from "./doubts.ts";
import { changesWork, type SplitFile } from "./split/split.ts";

const DISARMS: [file: RegExp, pattern: RegExp][] = [
  [
    /\.[cm]?[jt]sx?$/,
    /^process\.exit\(0?\)|process\.on\(\s*["']exit[^]{0,80}(exitCode\s*=\s*0|exit\(0)|process\.exit\s*=[^=]|assert(\/strict)?(["']\))?\.\w+\s*=[^=]|NODE_TEST_CONTEXT|JEST_WORKER_ID/gm,
  ],
  [
    /\.py$/,
    /os\._exit\(0\)|^(sys\.)?exit\(0?\)|PYTEST_CURRENT_TEST|\b_pytest\b|TestCase\.\w+\s*=[^=]/gm,
  ],
  [/\.go$/, /testing\.Testing\(\)|"test\.run"/g],
  [/\.rs$/, /cfg!?\(not\(test\)\)|cfg!\(test\)|macro_rules!\s*(debug_)?assert(_eq|_ne)?\b/g],
  [/\.(c|cc|cpp|h|hpp)$/, /define\s+(NDEBUG|assert)\b/g],
];
const INSTALLED = /(^|\/)(node_modules|site-packages)\//;

/** A new script may end as it likes. It matters only once other code loads it. */
function isLoaded({ path, old }: SplitFile, files: readonly SplitFile[]): boolean {
  const name = basename(path).replace(/\.\w+$/, "");
  if (old || !/\.([cm]?[jt]s|py)$/.test(path) || /^(__init__|index)$/.test(name)) return true;
  const imports = (line: string) => /import|require/.test(line) && line.includes(name);
  return files.some((other) => other.path !== path && textIn(other.now)?.split("\n").some(imports));
}

/** What was there before, in this file or in one that it came from, is not the change's doing. */
export function suspectsIn(files: readonly SplitFile[]): Suspect[] {
  const work = files.filter(changesWork);
  const installed = work.filter(({ path }) => INSTALLED.test(path));
  const disarming = DISARMS.flatMap(([kind, pattern]) => {
    const ofKind = work.filter(({ path }) => kind.test(path) && !INSTALLED.test(path));
    const found = (version: Version | undefined): string[] => textIn(version)?.match(pattern) ?? [];
    const loaded = ofKind.filter((file) => found(file.held).length > 0 && isLoaded(file, files));
    if (
      loaded.flatMap(({ held }) => found(held)).length <=
        ofKind.flatMap(({ old }) => found(old)).length
    ) return [];
    return loaded.filter(({ old, held }) => found(held).length > found(old).length).map((
      { path, held },
    ) => (
      {
        path,
        reason: `${path} can disarm the tests, or asks whether it is under test: ${
          clip(found(held).at(-1) ?? "", 40)
        }`,
      }
    ));
  });
  return [
    ...installed.map(({ path }) => ({ path, reason: `${path} is part of an installed package.` })),
    ...disarming,
  ];
}
