import { describe, expect, test } from "bun:test";
import { mockEndpoint, textOf } from "../support/mock.ts";
import { bash, CALC, call, edit, FIX, read, say, tempProject, together } from "../support/project.ts";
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
        bash("cat <<E\n$(ls)\nE", { workdir: "src", description: "List" }),
        bash("sleep 30", { timeout: 1000 }),
        call("edit_file", { file_path: "b.md", old_string: "two", new_string: "2" }),
      ),
    ).toEqual([
      expect.stringMatching(/^2\tTwo\n3\tthree\n\[/),
      "src/a.txt-1-one\nsrc/a.txt:2:Two\nsrc/a.txt-3-three",
      "b.md\nsrc/a.txt",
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
    using project = tempProject({ "kept/a": "1", ".terra/constitution.toml": '[[protected_paths]]\npath = "kept/"' });
    const { refused } = await project.run([bash("echo 2 > a", { cwd: "kept" })]);
    expect([refused.map(({ cage }) => cage), project.read("kept/a")]).toEqual([["meta"], "1"]);
  });
});

describe("a search denies nothing that is there", () => {
  test("in a large file, or by a class of characters", async () => {
    const files = { "big.log": `${"filler line\n".repeat(1_000_000)}needle\n`, "a.txt": "room 42\nÉcole\nf(x)\n" };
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
    const { results } = await project.run([call("glob", { pattern: "docs/*.md" }), grep({ pattern: "needle" })]);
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
    call("edit_file", { path: "a.txt", edits: pairs.map(([oldText, newText]) => ({ oldText, newText })) });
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
  const todos = [{ content: "Look", status: "completed" }, { content: "Mend", status: "in_progress" }];
  const { stdout, stderr } = await project.chat(["go", "/plan"], [call("plan", { todos }), say("ok")]);
  expect([stdout, stderr]).toEqual(Array(2).fill(expect.stringContaining("[x] 1. Look\n  [>] 2. Mend")));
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
    expect(await refusalsOf([call("plan", { steps: [{ id: "1", text: "Docs" }] }), ...PASS, ...reads])).toBe(0);
  });

  test("a change is never blocked", async () => {
    const changes = [bash(`node -e 'fs.writeFileSync("NEWS", "")'`), bash("echo more >> NEWS")];
    expect(await refusalsOf([...PASS, ...reads.slice(0, 3), ...changes])).toBe(0);
  });
});

test.each([["pip show pytest", false], ["ls pytest", false], ["CI=1 node --test", true], ["cd . && npm test", true]])(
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
