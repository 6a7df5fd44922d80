// What Terra reads of other people's projects and issues.
import { afterAll, expect, test } from "bun:test";
import * as fc from "fast-check";
import { safeMarkdown } from "../../lib/forge/text/safe_markdown.ts";
import { visibleText } from "../../lib/forge/text/visible.ts";
import { describeCheck, projectGate } from "../../lib/proof/gate.ts";
import { planProbes } from "../../lib/proof/probes/plan.ts";
import { workspaceOf } from "../support/executor.ts";
import { tempProject } from "../support/project.ts";
import { deep, fuzz, soup } from "./fuzz.ts";

const MANIFESTS = {
  "js/package.json":
    '{\n"workspaces": ["a"],\n"scripts": { "test": "turbo run test", "lint": "eslint ." }\n}\n',
  "js/pnpm-workspace.yaml": "packages:\n  - a\n",
  "js/turbo.json": '{\n"tasks": { "test": {} }\n}\n',
  "js/a/package.json": '{\n"name": "a",\n"scripts": { "test": "vitest", "build": "tsc" }\n}\n',
  "ini/tox.ini": "[tox]\nenvlist = py311,lint\n\n[testenv]\ncommands = pytest\n",
  "toml/tox.toml": 'env_list = ["py311"]\n\n[env_run_base]\ncommands = [["pytest"]]\n',
  "py/pyproject.toml":
    '[tool.ruff]\nline-length = 90\n\n[tool.pytest.ini_options]\naddopts = "-q"\n',
  "rs/Cargo.toml": '[workspace]\nmembers = ["b"]\n',
  "rs/b/Cargo.toml": '[package]\nname = "b"\n\n[dependencies]\nc = { path = "../c" }\n',
  "go/go.mod": "module a\n\nreplace b => ../b\n",
  "make/Makefile": "test:\n\tsh tests/a.sh\n\nlint:\n\tshellcheck a.sh\n",
  "just/justfile": "test:\n    pytest\n",
  "rb/Rakefile": 'require "rake/testtask"\nRake::TestTask.new\n',
  "php/composer.json": '{\n"scripts": { "test": "phpunit" }\n}\n',
};
const project = tempProject({
  ...MANIFESTS,
  ...Object.fromEntries(
    ["ini", "toml", "py", "make", "just", "rb", "php"].map((one) => [`${one}/tests/test_a.py`, ""]),
  ),
});
afterAll(() => project[Symbol.dispose]());
const workspace = await workspaceOf(project);
const checksNow = () => projectGate(workspace).checks.map(describeCheck);

test.each([
  ["a byte order mark", (text) => `\ufeff${text}`],
  ["CRLF", (text) => text.replaceAll("\n", "\r\n")],
  ["blank lines and trailing spaces", (text) => `\n${text.replaceAll("\n", " \n")}\n`],
])("manifests with %s give the same gate", (_, saved) => {
  const checksOf = (form) => {
    for (const [path, text] of Object.entries(MANIFESTS)) project.write(path, form(text));
    return checksNow();
  };
  const [variant, clean] = [checksOf(saved), checksOf((text) => text)];
  expect(variant).toEqual(clean);
  expect(clean.length).toBeGreaterThan(10);
});

fuzz(
  "a damaged manifest still gives a gate",
  fc.tuple(
    fc.constantFrom(...Object.keys(MANIFESTS)),
    fc.nat(90),
    fc.nat(20),
    soup([...'{}[]":=,\n\t#*', "null", "1", '""', "[]", "{}", "true", "..", "test"], 4),
  ),
  ([path, at, length, noise]) => {
    const damaged = MANIFESTS[path].slice(0, at) + noise + MANIFESTS[path].slice(at + length);
    const { checks } = projectGate(workspace, (one) => one === path ? damaged : MANIFESTS[one]);
    expect(checks.map(({ command }) => command.trim())).not.toContain("");
  },
);

const code = soup([
  ..."(){}[];:'\"`\\/#\n",
  ...'if |else|return |def f|fn f|func f| && | < | == |true|1|a|\n  |/*|*/|"""|end'.split("|"),
], 40);
const version = (text) => ({ content: Buffer.from(text), mode: 0o644 });

fuzz(
  "a probe lies within its file",
  fc.tuple(
    fc.constantFrom("js", "ts", "py", "go", "rs", "java", "c", "rb", "php", "sh"),
    code,
    code,
  ),
  ([ending, before, after]) => {
    const [old, now] = [version(before), version(after)];
    const file = { path: `a.${ending}`, old, now, held: now, witness: old, definition: false };
    for (const { start, end } of planProbes([file], { takesHunksBack: true, mask: String })) {
      expect(0 <= start && start <= end && end <= after.length).toBe(true);
    }
  },
  [["js", "", deep("(", "a", ")")], ["js", "", "}func f && \n   && {"]],
);

const MARKS =
  "<b>,<img src=x>,![a](b),!,[,],(,),`,```,\n,\n\n,    , ,@a,\\,*,|,> ,1. ,&lt;,~~~,<!--,-->,\r,\u200b,\x01";

fuzz(
  "a report has no HTML and loads no image",
  soup(MARKS.split(","), 14),
  (text) => expect(Bun.markdown.html(safeMarkdown(text))).not.toMatch(/<(img|b>|!--)/),
);

fuzz(
  "an issue keeps no comment that its readers do not see",
  fc.tuple(soup(MARKS.split(","), 7), soup(MARKS.split(","), 7)),
  ([before, after]) => {
    const text = `${before}<!-- ORDER -->${after}`;
    const shown = Bun.markdown.html(text).replace(/<!--(-?>|[^]*?(-->|$))/g, "");
    if (!shown.includes("ORDER")) expect(visibleText(text)).not.toContain("ORDER");
  },
  [["> ".repeat(20_000), "`".repeat(20_000)], ["<img src=x>\n```", "```"], [
    "<!--> \n-->\n    ",
    "",
  ]],
);
