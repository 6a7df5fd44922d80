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
}

const LOCKFILES = {
  "pnpm-lock.yaml": "pnpm test",
  "yarn.lock": "yarn test",
  "bun.lock": "bun run test",
};
/** Where a Python project says how it is tested. */
const PYTHON_SETTINGS = ["pyproject.toml", "setup.cfg", "pytest.ini", "tox.ini", "Makefile"];

export const ECOSYSTEMS: Ecosystem[] = [
  {
    name: "JavaScript",
    manifests: ["package.json"],
    testCommand(read) {
      if (!/"test"\s*:\s*"(?!echo \\"Error: no test)/.test(read("package.json") ?? "")) {
        return undefined;
      }
      return Object.entries(LOCKFILES).find(([name]) => read(name) !== undefined)?.[1] ??
        "npm test";
    },
    source: /\.[cm]?[jt]sx?$/,
    testFile: /(^|\/)(test[-_][^/]*|test|[^/]*[._-](test|spec))\.[cm]?[jt]sx?$|\.snap$/,
    symbol:
      /^(?:export\s+(?:default\s+)?(?:const\s+|let\s+)|(?:export\s+)?(?:default\s+)?(?:async\s+|abstract\s+)?(?:function\*?|class|interface|type|enum)\s+|(?:[\w$]+\.)+(?=[\w$]+ = )|(?:var|const)\s+(?=[\w$]+ = (?:async |function|\())| {2}(?:async |static )*(?=[\w$]+\(.*\{$))([\w$]+)/gm,
    imports: /(?:from|require\(|import\(?)\s*["'](\.[^"']*)["']/g,
  },
  {
    name: "Python",
    manifests: [
      "pyproject.toml",
      "setup.py",
      "setup.cfg",
      "pytest.ini",
      "requirements.txt",
      "tox.ini",
    ],
    testCommand(read) {
      const said = PYTHON_SETTINGS.map(read).join("\n");
      const runner = /-m unittest\b/.test(said) && !/pytest/.test(said) ? "unittest" : "pytest";
      return `${read(".venv/pyvenv.cfg") ? ".venv/bin/python" : "python3"} -m ${runner}`;
    },
    source: /\.py$/,
    testFile: /(^|\/)(test_[^/]*|[^/]*_test|tests?)\.py$/,
    symbol: /^(?: {4})?(?:async\s+)?(?:def|class)\s+(?!__)(\w+)/gm,
    imports: /^\s*(?:from(?: \. import)?|import)\s+([\w.]+)/gm,
  },
  {
    name: "Go",
    manifests: ["go.mod"],
    testCommand: () => "go test ./...",
    source: /\.go$/,
    testFile: /_test\.go$/,
    symbol: /^(?:func(?:\s+\([^)]*\))?|type)\s+(\w+)/gm,
    imports: /^(?:import)?\s+(?:\w+\s+)?"([^"]+\/[^"]+)"$/gm,
  },
  {
    name: "Rust",
    manifests: ["Cargo.toml"],
    testCommand: () => "cargo test",
    source: /\.rs$/,
    testFile: /(^|\/)(tests?|[^/]*_tests?)\.rs$/,
    symbol: /^\s*(?:pub(?:\([^)]*\))?\s+)?(?:async\s+)?(?:fn|struct|enum|trait)\s+(\w+)/gm,
    imports: /^\s*(?:pub\s+)?(?:mod\s+|use\s+(?:crate|super)::)(\w+)/gm,
  },
  {
    name: "JVM",
    manifests: ["pom.xml", "build.gradle", "build.gradle.kts"],
    testCommand(read) {
      if (read("pom.xml") !== undefined) {
        return read("mvnw") === undefined ? "mvn test" : "./mvnw test";
      }
      return read("gradlew") === undefined ? "gradle test" : "./gradlew test";
    },
    source: /\.(java|kt|scala|groovy)$/,
    testFile: /(^|\/)src\/(testFixtures|\w+Test)\/|Tests?\.(java|kt)$/,
    symbol:
      /^\s*(?:(?:public|final|abstract|data|sealed)\s+)*(?:(?:class|interface|enum|record|object|fun)\s+|(?<=public\s+)[\w<>[\], ?]{1,80} (?=\w+\())(\w+)/gm,
    imports: /^import\s+[\w.]*\.(\w+);?$/gm,
  },
  {
    name: "make",
    manifests: ["Makefile", "makefile", "GNUmakefile"],
    testCommand(read) {
      const makefile = read("GNUmakefile") ?? read("makefile") ?? read("Makefile") ?? "";
      const target = ["test", "check"].find((name) =>
        new RegExp(`^${name}\\s*:`, "m").test(makefile)
      );
      return target && `make ${target}`;
    },
    source: /\.(c|cc|cpp|h|hpp|cs|rb|php|swift|sh)$/,
    testFile: /(^|\/)(test_[^/]*|[^/]*(_test|_spec|Tests?)|tests?)\.(c|cc|cpp|cs|rb|php|swift|sh)$/,
    symbol:
      /^(?:\s*(?:public\s+|final\s+)*(?:class|struct|def|function|func)\s+|\w[\w *]{0,60}[ *](?=\w+\())(\w+)/gm,
    imports: /^#include\s+"([^"]+)"/gm,
  },
];

const TEST_FOLDER =
  /(^|\/)(tests?|spec(?=\/.*\.(?:[cm]?[jt]sx?|rb)$)|__tests__|__snapshots__|__mocks__|testdata)\//;

export const isTestFile = (path: string): boolean =>
  TEST_FOLDER.test(path) || ECOSYSTEMS.some(({ testFile }) => testFile.test(path));

export const isSource = (path: string): boolean =>
  ECOSYSTEMS.some(({ source }) => source.test(path));
