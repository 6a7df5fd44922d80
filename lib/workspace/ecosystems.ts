/** All that Terra knows about each kind of project. */
interface Ecosystem {
  name: string;
  manifests: string[];
  source: RegExp;
  testFile: RegExp;
  /** Its first group is the name that a line defines. */
  symbol: RegExp;
  /** Its first group is what a line imports. */
  imports: RegExp;
}

export const ECOSYSTEMS: Ecosystem[] = [
  {
    name: "JavaScript",
    manifests: ["package.json"],
    source: /\.[cm]?[jt]sx?$/,
    testFile: /(^|\/)(test[-_][^/]*|test|[^/]*[._-](test|test-d|tst|spec))\.[cm]?[jt]sx?$|\.snap$/,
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
      "tox.toml",
      "manage.py",
    ],
    source: /\.py$/,
    testFile: /(^|\/)(test_[^/]*|[^/]*_test|tests?)\.py$/,
    symbol: /^(?: {4})?(?:async\s+)?(?:def|class)\s+(?!__)(\w+)/gm,
    imports: /^\s*(?:from(?: \. import)?|import)\s+([\w.]+)/gm,
  },
  {
    name: "Go",
    manifests: ["go.mod"],
    source: /\.go$/,
    testFile: /_test\.go$/,
    symbol: /^(?:func(?:\s+\([^)]*\))?|type)\s+(\w+)/gm,
    imports: /^(?:import)?\s+(?:\w+\s+)?"([^"]+\/[^"]+)"$/gm,
  },
  {
    name: "Rust",
    manifests: ["Cargo.toml"],
    source: /\.rs$/,
    testFile: /(^|\/)(tests?|[^/]*_tests?)\.rs$/,
    symbol: /^\s*(?:pub(?:\([^)]*\))?\s+)?(?:async\s+)?(?:fn|struct|enum|trait)\s+(\w+)/gm,
    imports: /^\s*(?:pub\s+)?(?:mod\s+|use\s+(?:crate|super)::)(\w+)/gm,
  },
  {
    name: "JVM",
    manifests: ["pom.xml", "build.gradle", "build.gradle.kts"],
    source: /\.(java|kt|scala|groovy)$/,
    testFile: /(^|\/)src\/(testFixtures|\w+Test)\/|Tests?\.(java|kt)$/,
    symbol:
      /^\s*(?:(?:public|final|abstract|data|sealed)\s+)*(?:(?:class|interface|enum|record|object|fun)\s+|(?<=public\s+)[\w<>[\], ?]{1,80} (?=\w+\())(\w+)/gm,
    imports: /^import\s+[\w.]*\.(\w+);?$/gm,
  },
  {
    name: "make",
    manifests: [
      "Makefile",
      "makefile",
      "GNUmakefile",
      "CMakeLists.txt",
      "justfile",
      "Justfile",
      ".justfile",
      "Rakefile",
      "Gemfile",
      "composer.json",
    ],
    source: /\.(c|cc|cpp|h|hpp|cs|rb|rake|php|pl|pm|t|lua|exs?|swift|sh)$/,
    testFile:
      /(^|\/)(test_[^/]*|[^/]*(_test|_spec|Tests?)|tests?)\.(c|cc|cpp|cs|rb|php|pl|lua|exs|swift|sh)$|\.(t|bats|phpt)$/,
    symbol:
      /^(?:\s*(?:public\s+|final\s+)*(?:class|struct|def|function|func)\s+|\w[\w *]{0,60}[ *](?=\w+\())(\w+)/gm,
    imports: /^#include\s+"([^"]+)"/gm,
  },
];

const TEST_FOLDER =
  /(^|\/)(tests?|test-d|type-?tests|spec(?=\/.*\.(?:[cm]?[jt]sx?|rb)$)|__tests__|__snapshots__|__mocks__|testdata)\//;

export const isTestFile = (path: string): boolean =>
  TEST_FOLDER.test(path) || ECOSYSTEMS.some(({ testFile }) => testFile.test(path));

export const isSource = (path: string): boolean =>
  ECOSYSTEMS.some(({ source }) => source.test(path));
