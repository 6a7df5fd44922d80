import { describe, expect, test } from "bun:test";
import { mockEndpoint, textOf } from "../support/mock.ts";
import {
  bash,
  CALC,
  call,
  edit,
  FIX,
  read,
  say,
  tempProject,
  together,
} from "../support/project.ts";
import { NODE_TEST, TOOLCHAINS } from "../support/proof.ts";

const grep = (input) => call("grep", input);

async function resultsOf(files, ...steps) {
  using project = tempProject(files);
  return (await project.run(steps)).results;
}

describe("arguments", () => {
  test("that other agents have taught work as aliases", async () => {
    expect(
      await resultsOf(
        { "src/a.txt": "one\nTwo\nthree\nfour\n", "b.md": "two\n" },
        call("read_file", { file_path: "src/a.txt", start_line: 2, end_line: 3 }),
        grep({ pattern: "two", "-i": true, glob: "*.txt", "-C": 1 }),
        grep({ pattern: "two", "-i": true, output_mode: "files_with_matches" }),
        grep({ pattern: "Two", "-A": 1 }),
        bash("cat <<E\n$(ls)\nE", { workdir: "src", description: "List" }),
        bash("sleep 30", { timeout_ms: 1000 }),
        call("edit_file", { file_path: "b.md", old_string: "two", new_string: "2" }),
      ),
    ).toEqual([
      expect.stringMatching(/^2\tTwo\n3\tthree\n\[/),
      "src/a.txt-1-one\nsrc/a.txt:2:Two\nsrc/a.txt-3-three",
      "b.md\nsrc/a.txt",
      "src/a.txt:2:Two\nsrc/a.txt-3-three",
      "a.txt",
      expect.stringContaining("Stopped after 1 s"),
      "Edited b.md.",
    ]);
  });

  test("that are unknown are named, and nothing runs", async () => {
    using project = tempProject();
    const { results } = await project.run([
      bash("touch made", { dry_run: true }),
      call("recall", { query: "a", top: 1 }),
    ]);
    expect(results).toEqual([
      expect.stringContaining("no argument dry_run"),
      expect.stringContaining("no argument top"),
    ]);
    expect(project.exists("made")).toBe(false);
  });

  test("a command's folder is judged with it", async () => {
    using project = tempProject({
      "kept/a": "1",
      ".terra/constitution.toml": '[[protected_paths]]\npath = "kept/"',
    });
    const { refused } = await project.run([bash("echo 2 > a", { cwd: "kept" })]);
    expect([refused.map(({ cage }) => cage), project.read("kept/a")]).toEqual([["meta"], "1"]);
  });
});

describe("a search denies nothing that is there", () => {
  test("in a large file, or by a class of characters", async () => {
    const files = {
      "big.log": `${"filler line\n".repeat(1_000_000)}needle\n`,
      "a.txt": "room 42\nÉcole\nf(x)\n",
    };
    expect(
      await resultsOf(
        files,
        grep({ pattern: "needle" }),
        grep({ pattern: "room [[:digit:]]+" }),
        grep({ pattern: "^\\p{L}+$", path: "a.txt" }),
        grep({ pattern: "f(x", literal: true, mode: "count" }),
      ),
    ).toEqual(["big.log:1000001:needle", "a.txt:1:room 42", "a.txt:2:École", "a.txt:1"]);
  });

  test("or it says what it skipped", async () => {
    using project = tempProject({ "pkg/manual/intro.md": "", "data.bin": "\0needle" });
    project.sh("ln -s pkg/manual docs");
    const { results } = await project.run([
      call("glob", { pattern: "docs/*.md" }),
      grep({ pattern: "needle" }),
    ]);
    expect(results).toEqual([
      expect.stringContaining("not followed: docs"),
      expect.stringMatching(/binary\): data.bin[^]*links\): docs/),
    ]);
  });

  test("brackets in a pattern are a range, and a name too", async () => {
    const files = { "app/[id]/page.tsx": "", "app/i/page.tsx": "" };
    expect(await resultsOf(files, call("glob", { pattern: "app/[id]/*.tsx" }))).toEqual([
      Object.keys(files).join("\n"),
    ]);
  });
});

test("skills are found where their folder is a link", async () => {
  using project = tempProject({ "skills/tidy/SKILL.md": "---\ndescription: Tidies up\n---\n" });
  project.sh("mkdir .agents; ln -s ../skills .agents/skills");
  using endpoint = mockEndpoint([say("ok")]);
  await project.terra("run", "hello", "--model", "m", { env: endpoint.env });
  expect(textOf(endpoint.requests[0])).toContain("Tidies up");
});

test("a list of edits is made whole or not at all, and an ambiguous match lists its lines", async () => {
  using project = tempProject({ "a.txt": "a\nb\nc\nb\n" });
  const edits = (...pairs) =>
    call("edit_file", {
      path: "a.txt",
      edits: pairs.map(([oldText, newText]) => ({ oldText, newText })),
    });
  const { results } = await project.run([
    edits(["a", "x"], ["b", "y"]),
    edit("a.txt", "a", "a"),
    edits(["a", "1"], ["c", "3"]),
  ]);
  expect(results.slice(0, 2)).toEqual([
    expect.stringMatching(/^Edit 2 failed.*lines 2, 4/),
    expect.stringContaining("already"),
  ]);
  expect(project.read("a.txt")).toBe("1\nb\n3\nb\n");
});

test("outside a goal the plan is a to-do list, which the user sees", async () => {
  using project = tempProject();
  const todos = [{ content: "Look", status: "completed" }, {
    content: "Mend",
    status: "in_progress",
  }];
  const { stdout, stderr } = await project.chat(["go", "/plan"], [
    call("plan", { todos }),
    say("ok"),
  ]);
  expect([stdout, stderr]).toEqual(
    Array(2).fill(expect.stringContaining("[x] 1. Look\n  [>] 2. Mend")),
  );
});

test("a list without ids replaces the one before", async () => {
  using project = tempProject();
  const plan = (...texts) => call("plan", { todos: texts.map((content) => ({ content })) });
  const { stdout } = await project.chat(["go", "/plan"], [
    plan("a", "b", "c"),
    plan("b", "c"),
    say("ok"),
  ]);
  expect(stdout).toEndWith("[ ] 1. b\n  [ ] 2. c\n");
});

describe("after the check has passed", () => {
  const PASS = [FIX, bash(NODE_TEST[1])];
  const reads = [1, 2, 3, 4, 5].map((limit) => call("read_file", { path: "package.json", limit }));
  const refusalsOf = async (steps) => {
    using project = tempProject(CALC);
    return (await project.run(steps, ...NODE_TEST)).refused.length;
  };

  test("one step's calls use up one warning", async () => {
    expect(await refusalsOf([...PASS, together(...reads), read("calc.js")])).toBe(0);
  });

  test("reading goes on while the plan has open steps", async () => {
    expect(
      await refusalsOf([call("plan", { steps: [{ id: "1", text: "Docs" }] }), ...PASS, ...reads]),
    ).toBe(0);
  });

  test("a change is never blocked", async () => {
    const changes = [bash(`node -e 'fs.writeFileSync("NEWS", "")'`), bash("echo more >> NEWS")];
    expect(await refusalsOf([...PASS, ...reads.slice(0, 3), ...changes])).toBe(0);
  });
});

test.each([["pip show pytest", false], ["ls pytest", false], ["CI=1 node --test", true], [
  "cd . && npm test",
  true,
]])(
  "the receipt calls %s a check: %p",
  async (command, isCheck) => {
    using project = tempProject(CALC);
    const { receipt } = await project.run([FIX, bash(command)]);
    expect(receipt.check !== null).toBe(isCheck);
  },
);

test("output reaches the model as a terminal would finally show it", async () => {
  const draws = String.raw`printf '10%%\r50%%\r100%%\nwaiting...\r\033[Kdone\r\nab\bc'`;
  expect(await resultsOf({}, bash(draws))).toEqual(["100%\ndone\nac"]);
});

test("a virtual environment called .env is an ordinary folder, and a file of that name stays hidden", async () => {
  using project = tempProject({}, { git: false });
  project.write("api/.env", "TOKEN=forbidden");
  const { results } = await project.run([
    bash("python3 -m venv --without-pip .env"),
    bash(
      '.env/bin/python -c \'print(6 * 7)\' > .env/out; cat .env/out; node -p \'fs.readFileSync("api/.e" + "nv", "utf8")\'',
    ),
  ], { env: TOOLCHAINS });
  expect(results[1]).toStartWith("42");
  expect(results[1]).not.toContain("forbidden");
});

const numbered = (count, line) =>
  Array.from({ length: count }, (_, at) => line(at + 1)).join("\n") + "\n";

describe("reading", () => {
  const big = numbered(1500, (at) => `line ${at} `.padEnd(30, "x"));

  test("takes 2,000 lines or 50 kB at once, and less in a small window", async () => {
    using project = tempProject({ "big.txt": big, "long.txt": numbered(2500, String) });
    const { results } = await project.run([read("big.txt"), read("long.txt")]);
    expect(results).toEqual([
      expect.stringMatching(/\n1500\tline 1500 x+$/),
      expect.stringMatching(/offset 2001\.]$/),
    ]);
    const small = await project.run([read("big.txt")], {
      env: { TERRA_PROVIDER_CONTEXT_WINDOW: "16000" },
    });
    expect(small.results[0]).toMatch(/offset 2\d\d\.]$/);
  });

  test.each([
    ["cat a.txt", true],
    ["cat -n b.txt a.txt", true],
    ["sed -n 1,2p a.txt; sed -n '3,$p' a.txt", true],
    ["sed -n 1,2p a.txt", false],
    ["cat a.txt | head -1", false],
    ["wc -l a.txt", false],
  ])("by `%s` counts: %p", async (command, counts) => {
    using project = tempProject({ "a.txt": "one\r\ntwo\r\nthree\r\n", "b.txt": "b\n" });
    await project.run([bash(command), call("write_file", { path: "a.txt", content: "new\n" })]);
    expect(project.read("a.txt") === "new\r\n").toBe(counts);
  });
});

test("a failure's cause survives the cut, and progress bars take no room", async () => {
  const noise = (from) =>
    `for i in $(seq ${from} ${from + 2000}); do echo "test_error_$i PASSED"; done`;
  const [cut, bar] = await resultsOf(
    {},
    bash(
      `${noise(0)}; echo 'src/a.c:7: error: no such member'; echo '  here'; ${noise(3000)}; exit 1`,
    ),
    bash("echo first; for i in $(seq 9000); do printf 'step %s\\r' $i; done; echo; echo last"),
  );
  expect(cut).toMatch(
    /^test_error_0 [^]*artifact:[^]*error: no such member\n {2}here\n[^]*test_error_5000 /,
  );
  expect([cut.length < 16_000, bar]).toEqual([true, "first\nstep 9000\nlast"]);
});

describe("apply_patch", () => {
  const patch = (...lines) =>
    call("apply_patch", { input: ["*** Begin Patch", ...lines, "*** End Patch"].join("\n") });
  const files = {
    "a.py": "\ufeffdef f():\r\n    return 1\r\ndef g():\r\n    return 1",
    "old.txt": "x\n",
    "gone.txt": "y\n",
  };
  const updateG = ["*** Update File: a.py", "@@ def g():", "-    return 1", "+    return 'é'"];

  test("changes several files through the door, and undo takes it all back", async () => {
    using project = tempProject(files);
    const { changed } = await project.run([
      patch(
        ...updateG,
        ...["*** Add File: new/b.txt", "+b", "*** Delete File: gone.txt"],
        ...["*** Update File: old.txt", "*** Move to: moved/it.txt", "@@", " x", "+z"],
      ),
    ]);
    expect(changed).toEqual(["a.py", "gone.txt", "moved/it.txt", "new/b.txt", "old.txt"]);
    expect(["a.py", "new/b.txt", "moved/it.txt"].map(project.read))
      .toEqual([files["a.py"].replace(/1$/, "'é'"), "b\n", "x\nz\n"]);
    await project.terra("undo");
    expect(project.sh("git status --porcelain")).toBe("");
  });

  test.each([
    [["*** Update File: old.txt", "-absent"], "were not found"],
    [["*** Add File: .git/hooks/pre-commit", "+x"], "Blocked"],
    [["*** Add File: old.txt", "+x"], "have not read"],
    [["*** Delete File: absent.txt"], "There is no file"],
    [["*** Update File: old.txt", "x"], "where it needs"],
  ])("changes nothing if a part cannot be: %p", async (part, cause) => {
    using project = tempProject(files);
    const { changed, results } = await project.run([patch(...updateG, ...part)]);
    expect([changed, results.at(-1)]).toEqual([[], expect.stringContaining(cause)]);
  });

  test("is seen by a hook on edit_file", async () => {
    using project = tempProject(files);
    const hook =
      '[[hooks]]\nevent = "before_tool"\ntools = ["edit_file"]\ncommand = "! grep -q a.py"\n';
    project.write("../home/.terra/config.toml", hook);
    expect((await project.run([patch(...updateG)])).changed).toEqual([]);
  });

  test("a hunk that has only a line number goes after that line", async () => {
    using project = tempProject({ list: "a\nb\nc\n" });
    const after = (line) => patch("*** Update File: list", `@@ -${line},0 +2,1 @@`, "+new");
    const { results } = await project.run([after(1), after(9)]);
    expect([project.read("list"), results.at(-1)]).toEqual([
      "a\nnew\nb\nc\n",
      expect.stringContaining("after line 9"),
    ]);
  });

  test.each([["gpt-5.4", true], ["qwen-plus", false]])(
    "is offered to %s: %p",
    async (model, offered) => {
      using project = tempProject();
      using endpoint = mockEndpoint([say("Hi.")]);
      await project.terra("run", "--model", model, "--task", "Hi", { env: endpoint.env });
      expect(endpoint.requests[0].tools.some((tool) => tool.function.name === "apply_patch")).toBe(
        offered,
      );
    },
  );
});

test("repo_map finds files by a query, and a symbol with its users", async () => {
  const [byWords, bySymbol, nothing] = await resultsOf(
    {
      "src/app.js": 'import { parseCookie } from "./jar.js";\nparseCookie("");\n',
      "src/jar.js": "// Jar\nexport function parseCookie(text) {}\n",
      "src/other.js": "export function unrelated() {}\n",
      "examples/cookies.js": "// parse cookies\n",
    },
    ...["Parsing of cookies breaks", "parseCookie", "zebra"].map((query) =>
      call("repo_map", { query })
    ),
  );
  expect(byWords).toStartWith("src/jar.js: parseCookie:2\n  imported by src/app.js\n");
  expect(byWords).not.toContain("other.js");
  expect(bySymbol).toEndWith(
    "src/jar.js:2: export function parseCookie(text) {}\nUsed in: src/app.js:1,2",
  );
  expect(nothing).toContain("No source file");
});

test("the first request has the surroundings and the goal once, in under 8 kB", async () => {
  using project = tempProject({ ...CALC, "lib/x.js": "" });
  project.sh("git switch -qc topic; echo >> calc.js; echo KEY=1 > .env");
  using endpoint = mockEndpoint([FIX, say("Done.")]);
  const task = "Add negative numbers, which fail now. Do not move anything.";
  await project.terra("run", ...NODE_TEST, "--task", task, { env: endpoint.env });
  const text = textOf(endpoint.requests[0]);
  expect(text).toContain(
    "Branch: topic. Uncommitted at the start: calc.js. Here: lib/, calc.js, calc.test.js, package.json.",
  );
  expect(text).toMatch(/Folder: .* System: .* Date: .* Tests: `npm test`/);
  expect([text.split("negative numbers").length, text.split("move anything").length]).toEqual([
    2,
    2,
  ]);
  expect(text).not.toMatch(/Intent|Reproduce the fault/);
  expect(JSON.stringify(endpoint.requests[0]).length).toBeLessThan(8000);
});

test("compaction cuts nothing unread, summarises the real content, and numbers no line twice", async () => {
  const names = Array.from({ length: 14 }, (_, at) => `f${at}.txt`);
  const content = (name) => numbered(150, (at) => `${name} fact ${at} `.padEnd(40, "."));
  using project = tempProject(Object.fromEntries(names.map((name) => [name, content(name)])));
  const chatter = "I keep reading, with care. ".repeat(3) +
    numbered(220, (at) => `note ${at * 7919}`);
  const steps = [
    ...names.slice(0, 10).map((name) => ({ ...read(name), text: chatter })),
    together(...names.slice(10).map(read)),
  ];
  const summarised = [];
  let shelved;
  using endpoint = mockEndpoint((request) => {
    if (!request.tools) return summarised.push(textOf(request)), say("Read some files.");
    shelved ??= /the whole text is in (artifact:\w+)/.exec(textOf(request))?.[1];
    if (steps.length === 0 && !request.messages.at(-1).content.includes("f0.txt")) {
      return read(shelved);
    }
    return steps.shift() ?? say("Done.");
  });
  const env = { ...endpoint.env, TERRA_PROVIDER_CONTEXT_WINDOW: "20000" };
  expect((await project.terra("run", "--task", "Read.", { env })).code).toBe(0);
  const asked = endpoint.requests.filter(({ tools }) => tools);
  for (const name of names) {
    expect(asked.some((one) => textOf(one).includes(`${name} fact 150 `))).toBe(true);
  }
  expect(summarised[0]).toContain("f0.txt fact 150 ");
  expect(asked.at(-1).messages.at(-1).content).toStartWith("1\tf0.txt fact 1 ");
});

test("the receipt does not say that a check passed whole when old failures stay", async () => {
  const old = 'require("node:test").test("old", () => { throw new Error(); });\n';
  using project = tempProject({ ...CALC, "old.test.js": old });
  const script = project.script([FIX, say("Done.")]);
  const { stderr } = await project.terra(
    "run",
    "Fix add.",
    ...NODE_TEST,
    "--known-failures",
    "--script",
    script,
  );
  expect(stderr).toContain("check: node --test passed, except for known failures");
});
