import ignore, { type Ignore } from "ignore";
import { basename, join } from "node:path";
import { isWithin } from "../../base/mod.ts";
import { isSource, isTestFile } from "../../workspace/mod.ts";
import {
  cargoManifest,
  cmakeLists,
  goModule,
  goSums,
  gradleBuild,
  mavenProject,
  pythonProject,
  viteConfig,
} from "./build_files.ts";
import type { Definition } from "./definition.ts";
import type { Piece, PieceFinder } from "./graft.ts";
import { pythonExamples, rustExamples, rustTests } from "./inline_tests.ts";
import { reachOfMake } from "./makefile.ts";
import { goalNames } from "./named_data.ts";

/** Files that configure a runner, or stand in for one, whatever they hold. */
const RUNNER_FILES = [
  /((jest|vitest|ava|playwright|karma|node)\.(conf|setup|workspace)[^/]*|setupTests\.\w+|\.(mocharc|taprc|npmrc|yarnrc|pnpmfile)[^/]*|bunfig\.toml)$/,
  /(conftest\.py|\.?pytest\.(ini|toml)|noxfile\.py|(site|user)customize\.py|[^/]*\.dist-info\/entry_points\.txt)$/,
  /(_?pytest|unittest|pluggy)(\.pyc?|\/__(init|main)__\.py)$/,
  /(go\.env|\.cargo\/config(\.toml)?|nextest\.toml|\.mvn\/maven\.config|CTestCustom\.cmake)$/,
  /(\.rspec|phpunit(\.dist)?\.xml(\.dist)?|turbo\.jsonc?|nx\.json)$/,
].map(({ source }) => new RegExp(`(^|/)${source}`));
const TEST_DATA =
  /(^|\/)(__fixtures__|test[-_]?(data|fixtures|utils|helpers)|snapshots|goldens?)\/|\.(golden|expected|approved)(\.\w+)?$/;
const TEST_REQUIREMENTS = /(^|\/)tests?\/[\w.-]*(requirements|constraints)[\w.-]*\.txt$/;
const INSTALLS_FIRST = /(^|[ /])(tox|nox)( |$)/;
const PROSE = /(^|\/)README[^/]*$/i;
const DOCUMENT = /\.(md|rst|txt)$/i;
const IMPORTS_RUNNER = /^(import|const|let|var|require\(|\} from)[^\n]*["'](node|bun):test["']/m;
const DECLARES_TESTS =
  /^(test|it|describe|suite)(\.\w+)*\(|^(async )?def test|^class \w+\(.*TestCase|^@test /m;
const onlyAsserts = (text: string) =>
  /^\s*(assert|expect)\b/m.test(text) && !/\bexports?\b|^(def|class) /m.test(text);

const FINDERS: [file: RegExp, find: PieceFinder][] = [
  [/^(pyproject\.toml|setup\.cfg|tox\.ini)$/, pythonProject],
  [/^Cargo\.toml$/, cargoManifest],
  [/^go\.mod$/, goModule],
  [/^go\.sum$/, goSums],
  [/^pom\.xml$/, mavenProject],
  [/^build\.gradle(\.kts)?$/, gradleBuild],
  [/^vite\.config\.\w+$/, viteConfig],
  [/^CMakeLists\.txt$/, cmakeLists],
];

/** What a file is to the proof. A `definition` is part of what says which tests run, and how. */
export type FileRole =
  | { kind: "work" }
  | { kind: "tests"; definition: boolean }
  | { kind: "mixed"; definition: boolean; find: PieceFinder }
  | { kind: "manifest"; definition: true; scripts: string[] };

interface RoleFacts {
  workspace: string;
  /** As the old tree has it, and as the new one does. */
  definitions: Definition[];
  /** `rules.tests`. */
  patterns: readonly string[];
  /** The user's words, if there is a goal. */
  words: string;
  /** Whether the check runs the examples in documentation. */
  doctests: { python: boolean; rust: boolean };
}

const whole = (text: string): Piece[] => [{ start: 0, end: text.length, key: "" }];

/** Tells the tests from the work, file by file. */
export class Roles {
  readonly #patterns: Ignore;
  readonly #exemptions: Ignore;

  constructor(private readonly facts: RoleFacts) {
    this.#patterns = ignore({ allowRelativePaths: true }).add(facts.patterns);
    const exempt = facts.patterns.filter((pattern) => pattern.startsWith("!")).map((pattern) =>
      pattern.slice(1)
    );
    this.#exemptions = ignore({ allowRelativePaths: true }).add(exempt);
  }

  #inAny(has: (definition: Definition) => boolean): boolean {
    return this.facts.definitions.some(has);
  }

  #isHanded(path: string): boolean {
    const absolute = join(this.facts.workspace, path);
    const matches = (pattern: string) =>
      isWithin(absolute, pattern) || new Bun.Glob(pattern).match(absolute);
    return this.#inAny(({ handed }) => handed.values().some(matches));
  }

  /** A pattern may match source files too, so what it matches must also look like a test. */
  #isTest(path: string, texts: string[]): boolean {
    if (PROSE.test(path) || !isSource(path)) {
      return (isTestFile(path) || TEST_DATA.test(path)) && !PROSE.test(path);
    }
    if (isTestFile(path) || TEST_DATA.test(path.replace(/(snapshots|goldens?)\//g, ""))) {
      return true;
    }
    if (texts.some((text) => IMPORTS_RUNNER.test(text))) return true;
    return texts.some((text) => DECLARES_TESTS.test(text) || onlyAsserts(text)) &&
      this.#isHanded(path);
  }

  /** A program that the check builds, or that the goal asks for, is its outcome. */
  #isRunByCheck(path: string, texts: string[]): boolean {
    const isAskedFor = goalNames(this.facts.words, path) && !/test|check|verify/i.test(path);
    const isOutcome = isAskedFor || texts.some((text) => text.includes("\0"));
    // Work does not turn into a test because the check now runs it too.
    const isEdited = texts.length === 2;
    const definitions = isEdited ? this.facts.definitions.slice(0, 1) : this.facts.definitions;
    return !isOutcome &&
      definitions.some(({ scripts }) => scripts.has(join(this.facts.workspace, path)));
  }

  /** With an old list put back, tox would make its environment anew, which takes a download. */
  #isInstalledByCheck(path: string): boolean {
    return TEST_REQUIREMENTS.test(path) &&
      this.#inAny(({ lines }) => lines.some((line) => INSTALLS_FIRST.test(line)));
  }

  #buildFile(path: string): FileRole | undefined {
    const absolute = join(this.facts.workspace, path);
    const { definitions } = this.facts;
    const inTestFolder = isTestFile(path);
    const calls = definitions.flatMap(({ makeCalls }) => makeCalls.get(absolute) ?? []);
    if (/^(package|deno|composer)\.json$/.test(basename(path)) && !inTestFolder) {
      const scripts = definitions.flatMap((
        { packageScripts },
      ) => [...packageScripts.get(absolute) ?? []]);
      return { kind: "manifest", definition: true, scripts };
    }
    const listsSources = calls.length > 0 || basename(path) === "CMakeLists.txt";
    if (inTestFolder) {
      return listsSources ? { kind: "mixed", definition: true, find: whole } : undefined;
    }
    const ofMake: PieceFinder = (text) =>
      calls.flatMap((targets) => reachOfMake(text, targets).pieces);
    const find = calls.length > 0
      ? ofMake
      : FINDERS.find(([file]) => file.test(basename(path)))?.[1];
    return find && { kind: "mixed", definition: true, find };
  }

  #inlineTests(path: string, texts: string[]): FileRole | undefined {
    const { python, rust } = this.facts.doctests;
    if (path.endsWith(".rs")) {
      return {
        kind: "mixed",
        definition: false,
        find: (text) => [...rustTests(text), ...rust ? rustExamples(text) : []],
      };
    }
    if (!python || !texts.some((text) => text.includes(">>> "))) return undefined;
    if (path.endsWith(".py")) return { kind: "mixed", definition: false, find: pythonExamples };
    const isRun = DOCUMENT.test(path) || this.#isHanded(path);
    return isRun ? { kind: "tests", definition: false } : undefined;
  }

  /** `rules.tests` says, with a "!", that it is work. */
  isExempt(path: string): boolean {
    return this.#exemptions.ignores(path);
  }

  /** `texts` are the file's versions. Data that only a test names is found later. */
  of(path: string, texts: string[]): FileRole {
    if (this.isExempt(path)) return { kind: "work" };
    if (this.#patterns.ignores(path)) return { kind: "tests", definition: false };
    if (this.#isInstalledByCheck(path)) return { kind: "work" };
    const buildFile = this.#buildFile(path);
    if (buildFile) return buildFile;
    if (RUNNER_FILES.some((name) => name.test(path))) {
      return { kind: "tests", definition: true };
    }
    const isTest = this.#isTest(path, texts);
    if (this.#isRunByCheck(path, texts)) return { kind: "tests", definition: !isTest };
    const isExpected = this.#inAny(({ expected }) =>
      expected.has(join(this.facts.workspace, path))
    );
    if (isTest || (isExpected && !isSource(path))) return { kind: "tests", definition: false };
    return this.#inlineTests(path, texts) ?? { kind: "work" };
  }
}
