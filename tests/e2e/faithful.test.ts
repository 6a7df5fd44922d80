import { describe, expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { bash, call, edit, read, say, tempProject, write } from "../support/project.ts";

const bytesOf = (project, name) => readFileSync(project.path(name));

describe("a secret that the model saw masked survives", () => {
  const TEXT = `token: sk-${"a1".repeat(20)}\nport: 1\n`;
  test.each([
    [
      "a heredoc",
      bash("cat > local.yml <<'E'\ntoken: [masked by Terra]\nport: 2\nE"),
      "rolled back",
    ],
    [
      "a script",
      bash(`node -e 'fs.writeFileSync("local.yml", "token: [masked" + " by Terra]")'`),
      "rolled back",
    ],
    ["write_file", write("local.yml", "token: [masked by Terra]\nport: 2\n"), "secret"],
    [
      "write_file with a stand-in of its own",
      write("local.yml", "token: TOKEN\nport: 2\n"),
      "secret",
    ],
  ])("%s", async (_, step, told) => {
    using project = tempProject({ ".gitignore": "local.yml", "local.yml": TEXT });
    const { results, changed } = await project.run([read("local.yml"), step]);
    expect([project.read("local.yml"), changed, results[1]]).toEqual([
      TEXT,
      [],
      expect.stringContaining(told),
    ]);
  });

  test("and an edit around it goes through", async () => {
    using project = tempProject({ "local.yml": TEXT });
    await project.run([
      edit("local.yml", "port: 1", "port: 2"),
      bash("sed -i s/port/Port/ local.yml"),
    ]);
    expect(project.read("local.yml")).toBe(TEXT.replace("port: 1", "Port: 2"));
  });
});

describe("a file that was shown in part is not rewritten", () => {
  const LINES = "line\n".repeat(30);
  const page = (offset, limit) => call("read_file", { path: "a.txt", offset, limit });

  test("until the rest has been read", async () => {
    using project = tempProject({ "a.txt": LINES });
    const rewrite = write("a.txt", "new\n");
    const { results } = await project.run([
      page(1, 10),
      rewrite,
      page(21, 10),
      rewrite,
      page(11, 20),
      rewrite,
    ]);
    expect([results[1], results[3]]).toEqual(
      Array(2).fill(expect.stringContaining("from line 11 on")),
    );
    expect(project.read("a.txt")).toBe("new\n");
  });

  test("nor one whose long line was cut, by a tool or by a command", async () => {
    const text = `${"x".repeat(3000)}\n`;
    using project = tempProject({ "a.txt": text });
    const copied = bash("echo 'xx [… line cut; see artifact:0123456789ab] xx' > a.txt");
    const { results } = await project.run([read("a.txt"), write("a.txt", "xx\n"), copied]);
    expect([project.read("a.txt"), ...results.slice(1)]).toEqual([
      text,
      expect.stringContaining("only part"),
      expect.stringContaining("rolled back"),
    ]);
  });
});

describe("a file in an encoding that it does not declare", () => {
  const CP1252 = Buffer.from("# Gr\xf6\xdfe in \x80\nn = 1\n", "latin1");
  test.each([
    ["is not rewritten as it was shown", write("a.py", "# Gr\ufffd\ufffde in \ufffd\nn = 2\n")],
    ["nor as the model guesses it", write("a.py", "# Größe in €\nn = 2\n")],
    ["nor by a command", bash("printf '# Gr\ufffd\ufffde\\nn = 2\\n' > a.py")],
    ["gains no UTF-8", edit("a.py", "n = 1", "n = 1  # é")],
  ])("%s", async (_, step) => {
    using project = tempProject({ "a.py": CP1252 });
    const { results } = await project.run([read("a.py"), step]);
    expect([bytesOf(project, "a.py"), ...results]).toEqual([
      CP1252,
      ...Array(2).fill(expect.stringContaining("not UTF-8")),
    ]);
  });

  test("takes an edit in ASCII, and a conversion", async () => {
    using project = tempProject({ "a.py": CP1252 });
    await project.run([
      edit("a.py", "n = 1", "n = 2"),
      bash("iconv -f cp1252 -t utf-8 a.py > b && mv b a.py"),
    ]);
    expect(project.read("a.py")).toBe("# Größe in €\nn = 2\n");
  });

  test("is not replaced where it looks binary", async () => {
    const unmarked = Buffer.from("colour=teal\r\n", "utf16le");
    using project = tempProject({ "a.ini": unmarked });
    const { results } = await project.run([read("a.ini"), write("a.ini", "colour=red\n")]);
    expect([bytesOf(project, "a.ini"), results[1]]).toEqual([
      unmarked,
      expect.stringContaining("does not declare"),
    ]);
  });
});

test.each([["little", (bytes) => bytes], ["big", (bytes) => bytes.swap16()]])(
  "%s-endian UTF-16 is read, searched, edited and written as text",
  async (_, ordered) => {
    const saved = (text) => ordered(Buffer.from(`\ufeff${text}`, "utf16le"));
    using project = tempProject({
      "a.ini": saved("colour=teal\r\n"),
      "b.ini": saved("size=1\r\n"),
    });
    const { results } = await project.run([
      read("a.ini"),
      call("grep", { pattern: "teal" }),
      write("a.ini", "colour=grün\n"),
      edit("b.ini", "size=1", "size=2\nname=😀"),
    ]);
    expect(results.slice(0, 2)).toEqual(["1\tcolour=teal", "a.ini:1:colour=teal"]);
    expect([bytesOf(project, "a.ini"), bytesOf(project, "b.ini")]).toEqual([
      saved("colour=grün\r\n"),
      saved("size=2\r\nname=😀\r\n"),
    ]);
    expect((await project.terra("diff", "a.ini")).stdout).toContain("grün");
  },
);

describe("an edit that is sent with spaces for the file's tabs", () => {
  const TABS = "def f(x):\n\tif x:\n\t\ty = 1\n\t\treturn y\n";
  test.each([
    ["    if x:\n        y = 1", "    if x:\n        y = 2", "\tif x:\n\t\ty = 2"],
    ["if x:\n    y = 1", "if x:\n    y = 2", "\tif x:\n\t\ty = 2"],
    [
      "        y = 1",
      "        if x > 1:\n            y = 2",
      "\tif x:\n\t\tif x > 1:\n\t\t\ty = 2",
    ],
    [
      "    if x:\n        y = 1",
      "    z = 0\n    if z:\n        for a in x:\n            y = a",
      "\tz = 0\n\tif z:\n\t\tfor a in x:\n\t\t\ty = a",
    ],
  ])("takes tabs at every level: %j to %j", async (old, text, wanted) => {
    using project = tempProject({ "f.py": TABS });
    await project.run([edit("f.py", old, text)]);
    expect(project.read("f.py")).toBe(`def f(x):\n${wanted}\n\t\treturn y\n`);
  });

  test("is refused, with the real lines, where a level is unclear", async () => {
    using project = tempProject({ "f.py": TABS });
    const { results } = await project.run([
      edit("f.py", "    if x:\n        y = 1", "    if x:\n      y = 2"),
    ]);
    expect([project.read("f.py"), results[0]]).toEqual([
      TABS,
      expect.stringContaining("3\t\t\ty = 1"),
    ]);
  });
});

describe("two names that look the same", () => {
  test.each([
    ["cafe\u0301.md", "caf\u00e9.md", "cafe\\u0301.md"],
    ["9.41\u202fAM.txt", "9.41 AM.txt", "9.41\\u202fAM.txt"],
    ["README.md", "readme.md", "README.md"],
    ["Docs/a.md", "docs/a.md", "Docs/a.md"],
  ])("%s is not given a twin, and a miss names it", async (real, typed, named) => {
    using project = tempProject({ [real]: "old" });
    const { results, changed } = await project.run([
      read(typed),
      edit(typed, "old", "new"),
      write(typed, "new"),
    ]);
    expect([changed, ...results]).toEqual([[], ...Array(3).fill(expect.stringContaining(named))]);
  });

  test("a command may make a twin, but not silently", async () => {
    using project = tempProject({ "Makefile": "" });
    const { results, of } = await project.run([bash("touch makefile")]);
    expect([results[0], of("notice").at(-1).text]).toEqual(
      Array(2).fill(expect.stringContaining('beside "Makefile"')),
    );
  });
});

test("eval changes nothing that a task's link leads to", async () => {
  const task = {
    id: "t",
    prompt: "Fix a.txt",
    category: "c",
    test_command: ["grep", "new", "a.txt"],
    baseline_status: "fail",
  };
  using project = tempProject({
    "task/task.json": JSON.stringify(task),
    "task/repo/a.txt": "old",
    "task/gold/a.txt": "new",
    "elsewhere/tests/test_dep.py": "mine",
  }, { git: false });
  project.sh("ln -s $PWD/elsewhere task/repo/deps");
  expect((await project.terra("eval", "smoke", "task")).code).toBe(0);
  project.write("task/gold/deps/planted.txt", "");
  await project.terra("eval", "check", "task");
  await project.terra("eval", "run", "task", "--script", project.script([say("Done.")]));
  expect([readdirSync(project.path("elsewhere")), project.read("elsewhere/tests/test_dep.py")])
    .toEqual([
      ["tests"],
      "mine",
    ]);
});
