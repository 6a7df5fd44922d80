import { expect, test } from "bun:test";
import { compileGoal } from "../../lib/goal/compile.ts";
import { DriftDetector } from "../../lib/goal/drift.ts";

const files = [
  "README.md",
  "docs/README.md",
  "src/auth.ts",
  "src/calc.py",
  "api/index.ts",
  "web/index.ts",
  "api/utils.py",
  "web/utils.py",
  "services/edge/main.go",
];
const compile = (words, more = {}) =>
  compileGoal(words, {
    files,
    cwd: "",
    terms: { "the gateway": "services/edge" },
    needsCheck: true,
    checkFor: () => ({ command: "npm test", cwd: "/" }),
    ...more,
  }).spec;

test.each([
  "fix the login bug",
  "Fix the off-by-one in calc.py line 12",
  "make the failing tests pass",
  "add a --verbose flag to the CLI",
  "create utils.py with a slugify function",
  "Rename parseConfig to loadConfig everywhere",
  "update README.md to mention Node.js 22",
  "fix the export in api/index.ts",
  "fix index.ts in the web package",
  "add a licence header to every index.ts",
  "the gateway returns 502 under load",
  "upgrade to v2.1, e.g. with npm update",
  "support input and/or output in JSON",
  "write CHANGELOG.md",
  "fix this:\n```\nError at index.ts:3\n```",
  "see https://example.com/index.ts and port the retry logic",
  "speed up the search without changing its results",
  "修复登录失败的问题",
  "修复calc.py第12行的除零错误",
  "给用户列表添加分页功能",
  "新建 utils.py 放公共函数",
  "让所有测试通过",
  "把日志改成JSON格式，不要改接口",
])("clear: %s", (words) => expect(compile(words).openQuestions).toEqual([]));

test.each([
  ["fix it", "What exactly"],
  ["make it better", "What exactly"],
  ["please clean up the code", "What exactly"],
  ["improve things", "What exactly"],
  ["优化一下", "What exactly"],
  ["帮我改一下这个代码", "What exactly"],
  ["fix the crash in index.ts", "api/index.ts, web/index.ts"],
  ["add a test for index.ts", "api/index.ts, web/index.ts"],
  ["fix src/auht.ts:40", "There is no src/auht.ts"],
  ["refactor utils.py.", "api/utils.py, web/utils.py"],
  ["修复utils.py里的超时", "api/utils.py, web/utils.py"],
])(
  "vague: %s",
  (words, question) =>
    expect(compile(words).openQuestions).toEqual([expect.stringContaining(question)]),
);

test("the spec holds the intent, target and constraints", () => {
  expect(
    compile(
      "Fix the login bug in auth.ts:40, in checkToken(), without changing the API. It is behind the gateway",
    ),
  ).toMatchObject({
    intent: "fix: authentication_failure",
    target: {
      files: ["src/auth.ts"],
      line: 40,
      functions: ["checkToken"],
      component: "services/edge",
    },
    constraints: ["without changing the API"],
  });
  expect(compile("fix the crash in index.ts", { cwd: "web" }).target.files).toEqual([
    "web/index.ts",
  ]);
  expect(compile("add paging", { checkFor() {} }).openQuestions).toEqual([
    expect.stringContaining("--check"),
  ]);
});

test("a goal in another language than the code is no drift, but leaving its code is", () => {
  const detector = new DriftDetector("修复登录超时");
  const warned = (texts) => texts.some((text) => detector.observe(text));
  expect(
    warned(
      Array.from(
        { length: 20 },
        (_, at) =>
          `read_file auth/session.ts loginTimeout ${["token", "cookie", "expiry"][at % 3]}`,
      ),
    ),
  ).toBe(false);
  expect(
    warned(
      ["chart", "legend", "axis", "palette", "tooltip", "grid"].map((word) =>
        `edit ui/${word}.css`
      ),
    ),
  ).toBe(
    true,
  );
});
