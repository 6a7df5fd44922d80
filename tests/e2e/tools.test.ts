import { expect, test } from "bun:test";
import { mockEndpoint } from "../support/mock.ts";
import { bash, CALC, call, edit, read, say, tempProject, write } from "../support/project.ts";

test.each([
  [
    "dollar sequences stay literal",
    "a\nMARK\nz\n",
    "MARK",
    "echo $$ $& '^x$'",
    "a\necho $$ $& '^x$'\nz\n",
  ],
  [
    "BOM, CRLF and the missing final newline stay",
    "\ufeffone\r\ntwo\r\nend",
    "one\ntwo",
    "one\nmid\ntwo",
    "\ufeffone\r\nmid\r\ntwo\r\nend",
  ],
  [
    "a mixed file keeps its other endings",
    "a\nb\r\nc\r\nd\n",
    "b\nc",
    "b\nx\nc",
    "a\nb\r\nx\r\nc\r\nd\n",
  ],
  [
    "a loose match touches no other line",
    "“q”，  \nb\n\tif (x) {  \n\t\ty();\n",
    "if (x) {\n\ty();",
    "if (z) {\n\ty();",
    "“q”，  \nb\n\tif (z) {\n\t\ty();\n",
  ],
])("edit_file: %s", async (_, before, old, replacement, after) => {
  using project = tempProject({ f: before });
  const { of } = await project.run([edit("f", old, replacement)]);
  expect(project.read("f")).toBe(after);
  expect(of("tool_result")[0].diff).not.toMatch(/^[-+]“/m);
});

test("an edit must be unique, and a miss shows the nearest lines", async () => {
  using project = tempProject({ f: "x = 1\nx = 1\nconst total = price * 2;\n" });
  const { results } = await project.run([
    edit("f", "x = 1", "y"),
    edit("f", "const total = price * 3;", ""),
    call("edit_file", { path: "f", old_text: "x = 1", new_text: "y", replace_all: true }),
  ]);
  expect(results).toEqual([
    expect.stringContaining("2 places"),
    expect.stringContaining("3\tconst total"),
    "Edited 2 places in f.",
  ]);
});

test("write_file keeps modes and links, and creates folders", async () => {
  using project = tempProject({ "run.sh": "old\r\n" });
  project.sh("chmod 750 run.sh; ln -s run.sh soft; ln run.sh hard");
  await project.run([read("soft"), write("soft", "new\n"), write("a/b/c", "deep")]);
  expect(project.sh("stat -c %a run.sh; readlink soft; cat hard a/b/c")).toBe(
    "750\nrun.sh\nnew\r\ndeep",
  );
});

test("read_file pages, and names what it cannot show", async () => {
  using project = tempProject({ big: "line of some length\n".repeat(5000), bin: "a\0b" });
  project.sh("mkfifo pipe");
  const { results } = await project.run([
    read("big"),
    call("read_file", { path: "big", offset: 4999, limit: 1 }),
    read("bin"),
    read("pipe"),
    read("."),
    read("nope"),
    read("artifact:../audit.db"),
  ]);
  expect(Buffer.byteLength(results[0])).toBeLessThan(56_000);
  expect(results).toEqual(
    [
      /Go on with offset \d+/,
      /^4999\tline/,
      /binary file of 3 B/,
      /not a regular file/,
      /a folder/,
      /no file/,
      /There is no artifact/,
    ].map((text) => expect.stringMatching(text)),
  );
});

test("long output keeps its head and tail, and the artifact holds the rest", async () => {
  using project = tempProject();
  const artifactIn = (body) => /artifact:\w+/.exec(body.messages.at(-1).content)[0];
  using mock = mockEndpoint([
    bash("seq 100000"),
    (body) => call("read_file", { path: artifactIn(body), offset: 50_000, limit: 1 }),
    bash("printf 'x%.0s' {1..5000}"),
    say("ok"),
  ]);
  await project.terra("run", "go", { env: mock.env });
  const [long, middle, line] = mock.requests.slice(1).map(({ messages }) =>
    messages.at(-1).content
  );
  expect([long.length < 16_000, line.length < 2100]).toEqual([true, true]);
  expect([long, middle, line]).toEqual(
    [/^1\n2\n[^]*\n100000$/, /^50000\t50000/, /artifact:/].map((text) =>
      expect.stringMatching(text)
    ),
  );
});

test("grep and glob respect .gitignore, and see no hidden file or link", async () => {
  using project = tempProject({
    ".gitignore": "build/\n*.log\n",
    "src/a.ts": "one\nNeedle here\n",
    "src/sub/.gitignore": "!keep.log",
    "src/sub/keep.log": "needle",
  });
  project.sh(
    "mkdir build; for f in build/b.ts x.log .env ../out.ts; do echo needle > $f; done; ln -s ../out.ts link.txt",
  );
  const { results } = await project.run([
    call("grep", { pattern: "(?i)needle" }),
    call("glob", { pattern: "*.ts" }),
    call("glob", { pattern: "sub/*.log", path: "src" }),
    call("grep", { pattern: "(" }),
  ]);
  expect(results).toEqual([
    "src/a.ts:2:Needle here\nsrc/sub/keep.log:1:needle\n[Not searched (links): link.txt]",
    "src/a.ts",
    "src/sub/keep.log",
    expect.stringContaining("Escape"),
  ]);
});

test("repo_map names the kind, symbols, importers and tests", async () => {
  using project = tempProject({
    ...CALC,
    "app.js": 'const calc = require("./calc");\nfunction main() {}\n',
  });
  expect((await project.run([call("repo_map")])).results[0]).toMatch(
    /JavaScript. Tests: npm test[^]*calc.js: add\n {2}imported by app.js\n {2}tests: calc.test.js\napp.js: main/,
  );
});

test("~ is the home folder for file tools, as it is for commands", async () => {
  using project = tempProject();
  project.sh("echo theirs > ~/notes; mkdir ~/.ssh; echo key > ~/.ssh/id");
  expect((await project.run([write("~/new.md", "x")])).refused[0].reason).toContain(
    `${project.home}/new.md`,
  );
  expect(project.exists("~")).toBe(false);
  expect((await project.run([read("~/notes"), read("~/.ssh/id")], "--yes")).results).toEqual([
    expect.stringContaining(`${project.home}/notes is in your home folder, which is closed`),
    expect.stringContaining("Blocked"),
  ]);
});
