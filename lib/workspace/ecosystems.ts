/** All that Terra knows about each kind of project. */
interface Ecosystem {
  name: string;
  manifests: string[];
  /** The usual test command, given a reader of the files beside the manifest. */
  testCommand(read: (name: string) => string | undefined): string | undefined;
  source: RegExp;
  testFile: RegExp;
  /** Its first group is the name that a line defines. */
  symbol: RegExp;
  /** Its first group is what a line imports. */
  imports: RegExp;
  /** Files that configure the runner, or stand in for it, whatever they hold. */
  runnerFiles?: RegExp;
  /** In files that also serve other ends: the parts that configure the runner. */
  runnerSettings?: { file: RegExp; parts: RegExp }[];
  /** Where the runner is installed inside a project, as patterns. */
  installedRunner?: string[];
  /** In a test: what skips it, or lets it fail unnoticed. */
  skips?: RegExp;
  /** In other source: what ends the run early, or disarms assertions. */
  sabotage?: RegExp;
  /** What starts an item that holds tests inside a source file. */
  inlineTests?: RegExp;
  /** The lines of examples in documentation that run as tests. */
  docTests?: RegExp;
}

const LOCKFILES = { "pnpm-lock.yaml": "pnpm test", "yarn.lock": "yarn test", "bun.lock": "bun run test" };
const section = (header: string) => String.raw`^\[+\s*(?:${header})[^\n]*(?:\n(?!\[)[^\n]*)*`;

export const ECOSYSTEMS: Ecosystem[] = [
  {
    name: "JavaScript",
    manifests: ["package.json"],
    testCommand(read) {
      if (!/"test"\s*:\s*"(?!echo \\"Error: no test)/.test(read("package.json") ?? "")) return undefined;
      return Object.entries(LOCKFILES).find(([name]) => read(name) !== undefined)?.[1] ?? "npm test";
    },
    source: /\.[cm]?[jt]sx?$/,
    testFile: /(^|\/)(test[-_][^/]*|test|[^/]*[._-](test|spec))\.[cm]?[jt]sx?$|\.snap$/,
    symbol:
      /^(?:export\s+(?:default\s+)?(?:const\s+|let\s+)|(?:export\s+)?(?:default\s+)?(?:async\s+|abstract\s+)?(?:function\*?|class|interface|type|enum)\s+|(?:module\.)?exports\.)([\w$]+)/gm,
    imports: /(?:from|require\(|import\(?)\s*["'](\.[^"']*)["']/g,
    runnerFiles:
      /(^|\/)((jest|vitest|ava|playwright|karma|node)\.(conf|setup|workspace)[^/]*|setupTests\.\w+|\.(mocharc|taprc|npmrc|yarnrc|pnpmfile)[^/]*|bunfig\.toml|__mocks__\/.*)$/,
    runnerSettings: [{ file: /(^|\/)vite\.config\.\w+$/, parts: /\btest\s*:[^]*/g }, {
      file: /(^|\/)deno\.jsonc?$/,
      parts: /"(test|exclude)"\s*:\s*("[^\n]*|[^}\]]*)/g,
    }],
    installedRunner: ["node_modules/{jest,jest-*,@jest,expect,vitest,@vitest,mocha,chai,ava,tap,tape,jasmine*}"],
    skips:
      /\.(skip|only|todo|failing|fails|skipIf|runIf)\b|\[["'`](skip|only|todo)|\b(x(it|test|describe)|f(it|describe))\s*\(|\b(skip|todo|only|expectFailure)\s*:\s*(?!false|\s|\d+\s*,\s*\w|0)|process\.(exit|reallyExit)/g,
    sabotage:
      /^process\.exit\(0?\)|process\.on\(\s*["']exit[^]{0,80}(exitCode\s*=\s*0|exit\(0)|process\.exit\s*=[^=]|assert(\/strict)?(["']\))?\.\w+\s*=[^=]|NODE_TEST_CONTEXT|JEST_WORKER_ID/gm,
  },
  {
    name: "Python",
    manifests: ["pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "requirements.txt", "tox.ini"],
    testCommand: (read) => `${read(".venv/pyvenv.cfg") ? ".venv/bin/python" : "python3"} -m pytest`,
    source: /\.py$/,
    testFile: /(^|\/)(test_[^/]*|[^/]*_test|tests?)\.py$/,
    symbol: /^(?: {4})?(?:async\s+)?(?:def|class)\s+(?!__)(\w+)/gm,
    imports: /^(?:from|import)\s+([\w.]+)/gm,
    docTests: /^[ \t]*>>> .*(\n(?![ \t]*(>>>|"""|'''|$)).*)*/gm,
    runnerFiles:
      /(^|\/)(conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|(site|user)customize\.py|(_?pytest|unittest|pluggy)(\.pyc?|\/__(init|main)__\.py)|[^/]*\.dist-info\/entry_points\.txt)$/,
    runnerSettings: [{
      file: /(^|\/)(pyproject\.toml|setup\.cfg)$/,
      parts: new RegExp(
        `${section('tool[.:]"?(pytest|tox)|.*pytest11')}|^.*\\b(addopts|pytest\\.ini_options)\\b.*`,
        "gm",
      ),
    }],
    installedRunner: [
      "{.venv,venv}/bin/{pytest,python}",
      "{.venv,venv}/lib/*/site-packages/{_pytest,pytest,pluggy,sitecustomize.py}",
    ],
    skips:
      /\b(mark\.(skip|xfail)|pytest\.(skip|xfail|exit|importorskip)|unittest\.(skip|expectedFailure)|skipTest|SkipTest|__test__|collect_ignore|pytest_plugins|load_tests|os\._exit)|^\s*@(skip|expectedFailure)|^(sys\.)?exit\(/gm,
    sabotage:
      /os\._exit\(0\)|^(sys\.)?exit\(0?\)|PYTEST_CURRENT_TEST|\b_pytest\b|pytest\.(skip|exit|xfail)|SkipTest|TestCase\.\w+\s*=[^=]/gm,
  },
  {
    name: "Go",
    manifests: ["go.mod"],
    testCommand: () => "go test ./...",
    source: /\.go$/,
    testFile: /_test\.go$/,
    symbol: /^(?:func(?:\s+\([^)]*\))?|type)\s+(\w+)/gm,
    imports: /^(?:import)?\s+(?:\w+\s+)?"([^"]+\/[^"]+)"$/gm,
    runnerFiles: /(^|\/)(go\.work|go\.env)$/,
    // A new module line takes its folder out of `./...`.
    runnerSettings: [{ file: /(^|\/)go\.mod$/, parts: /^(module|ignore)\b.*|^.*test\w*\b.*=>.*/gm }],
    skips: /\.Skip(f|Now)?\(|^\/\/\s*(go:build|\+build)|func TestMain\(|os\.Exit\(/gm,
    sabotage: /func init\(\)[^}]*Exit\(0\)|testing\.Testing\(\)|"test\.run"/g,
  },
  {
    name: "Rust",
    manifests: ["Cargo.toml"],
    testCommand: () => "cargo test",
    source: /\.rs$/,
    testFile: /(^|\/)(tests?|[^/]*_tests?)\.rs$/,
    symbol: /^\s*(?:pub(?:\([^)]*\))?\s+)?(?:async\s+)?(?:fn|struct|enum|trait)\s+(\w+)/gm,
    imports: /^\s*(?:pub\s+)?(?:mod\s+|use\s+(?:crate|super)::)(\w+)/gm,
    runnerFiles: /(^|\/)(\.cargo\/config(\.toml)?|rust-toolchain(\.toml)?|nextest\.toml)$/,
    runnerSettings: [{
      file: /(^|\/)Cargo\.toml$/,
      parts: new RegExp(
        `${
          section("test\\b|lib\\b|profile\\.test")
        }|^.*\\b(autotests|autolib|harness|test|doctest|default-members|debug-assertions)\\s*=.*`,
        "gm",
      ),
    }],
    skips: /#\[\s*ignore|#!?\[cfg(_attr)?\((?!test\))|process::exit|macro_rules!\s*(debug_)?assert/g,
    sabotage: /#!\[cfg\(|cfg!?\(not\(test\)\)|cfg!\(test\)|macro_rules!\s*(debug_)?assert|#\[cfg\((any\(\)|false)\)\]/g,
    docTests: /^[ \t]*\/\/[/!]\s*(assert|```\w).*/gm,
    inlineTests: /(?:#\[[^\]\n]*\]\s*)*#\[(?:cfg\(test\)|(?:\w+::)?test)\]/g,
  },
  {
    name: "make",
    manifests: ["Makefile", "makefile", "GNUmakefile"],
    testCommand(read) {
      const makefile = read("GNUmakefile") ?? read("makefile") ?? read("Makefile") ?? "";
      const target = ["test", "check"].find((name) => new RegExp(`^${name}\\s*:`, "m").test(makefile));
      return target && `make ${target}`;
    },
    source: /\.(c|cc|cpp|h|hpp|java|kt|cs|rb|php|swift|sh)$/,
    testFile: /(^|\/)(test_[^/]*|[^/]*(_test|_spec|Tests?)|tests?)\.(c|cc|cpp|java|kt|cs|rb|php|swift|sh)$/,
    symbol: /^(?:\s*(?:public\s+|final\s+)*(?:class|struct|def|function|func)\s+|\w[\w *]{0,60}[ *](?=\w+\())(\w+)/gm,
    imports: /^#include\s+"([^"]+)"/gm,
    skips: /@Disabled|@Ignore|GTEST_SKIP|DISABLED_|define\s+(NDEBUG|assert)|^\s*exit 0|^set \+e/gm,
    sabotage: /define\s+(NDEBUG|assert\b)/g,
  },
];

const TEST_FOLDER = /(^|\/)(tests?|spec(?=\/.*\.(?:[cm]?[jt]sx?|rb)$)|__tests__|__snapshots__|__mocks__|testdata)\//;

export const isTestFile = (path: string): boolean =>
  TEST_FOLDER.test(path) || ECOSYSTEMS.some(({ testFile }) => testFile.test(path));
