// Files as people write them: the same result as a clean one, or a message that names the cause.
import { expect, test } from "bun:test";
import { mockEndpoint, textOf } from "../support/mock.ts";
import { bash, read, say, tempProject } from "../support/project.ts";

test.each([
  [
    "a hook's tool",
    "../home/.terra/config.toml",
    '[[hooks]]\nevent = "before_tool"\ntools = ["Bash"]\ncommand = "exit 1"',
  ],
  [
    "a block rule",
    ".terra/constitution.toml",
    '[[commands]]\nmatch = "Touch Made"\nverdict = "block"',
  ],
])("%s guards in any letter case", async (_, file, text) => {
  using project = tempProject({ [file]: text });
  expect([(await project.run([bash("touch made")])).refused.length, project.exists("made")])
    .toEqual([1, false]);
});

test.each([
  ['[[commands]]\nmatch = "git push*"\nverdict = "block"', /:2: commands.match.*no wildcard/],
  ['[[commands]]\nmatch = "touch:*"\nverdict = "block"', /no wildcard/],
  ["[[protected_paths]]\npath = 'db\\migrations'", /:2: protected_paths.path.*slashes/],
  ['[[protected_paths]]\npath = "WORKSPACE/db"', /Write "\/db"/],
])("a rule that would guard nothing is refused: %j", async (text, message) => {
  using project = tempProject();
  project.write(".terra/constitution.toml", text.replace("WORKSPACE", project.dir));
  expect(await project.terra("cage", "check", "ls")).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(message),
  });
});

test("hiding one more file keeps .env hidden, and needs no trust", async () => {
  using project = tempProject({ ".terra/constitution.toml": '[sandbox]\nhidden = ["secret.txt"]' });
  project.sh("echo K=1 | tee .env > secret.txt");
  expect((await project.run([])).of("notice")).toEqual([]);
  await project.terra("trust");
  expect((await project.run([read(".env"), read("secret.txt")])).refused).toHaveLength(2);
});

test("a project's cost limit and prices can be trusted", async () => {
  using project = tempProject({
    ".terra/config.toml": "[limits]\nmax_cost = 2\n[prices]\ninput = 1\noutput = 2",
  });
  expect((await project.run([])).error).toContain("terra trust");
  expect([(await project.terra("trust")).code, (await project.run([])).code]).toEqual([0, 0]);
});

test.each([
  ["- Never on Friday\nunless agreed\n\nProse.\n- Two", ["Never on Friday unless agreed", "Two"]],
  ["  - One\n\t- inner\n  - Two\n# Heading", ["One - inner", "Two"]],
  ["1、部署\r-\u00a0Two\r<!--\r- old\r-->\r* * *", ["部署", "Two"]],
])("knowledge.md: %j", async (text, entries) => {
  using project = tempProject({ ".terra/knowledge.md": text });
  await project.terra("trust");
  const { json } = await project.terra("memory", "query", "@L1[*]", "--as-json");
  expect(json.sort((a, b) => a.key < b.key ? -1 : 1).map(({ summary }) => summary)).toEqual(
    entries,
  );
});

test("an import names a wrong encoding, a wrong key and a wrong date, and honours a zone", async () => {
  using project = tempProject();
  const importing = (line) =>
    project.terra("memory", "import", "-", {
      stdin: Buffer.from(JSON.stringify({ key: "k", content: "x", ...line }), "latin1"),
    });
  expect((await importing({ content: "é" })).stderr).toContain("not UTF-8");
  expect((await importing({ text: "x" })).stderr).toContain("one of: key, content");
  for (const created_at of ["Feb 30 2024", "sometime 2024", "Mar 15 2024 10:30 XYZ"]) {
    expect((await importing({ created_at })).code).toBe(2);
  }
  for (
    const created_at of [
      "Mar 15, 2024 10:30 +08:00",
      "Fri, 15 Mar 2024 02:30:00 GMT",
      "15 March 2024 2:30",
    ]
  ) {
    await importing({ created_at, key: created_at });
    expect((await project.terra("memory", "get", created_at, "--as-json")).json.created_at).toBe(
      "2024-03-15T02:30:00.000Z",
    );
  }
});

test("-C applies to file arguments, and a line of input has a limit", async () => {
  using project = tempProject({
    "m.jsonl": '{"key":"outer","content":"x"}',
    "sub/m.jsonl": '{"key":"inner","content":"x"}',
  });
  await project.terra("-C", "sub", "memory", "import", "m.jsonl");
  expect((await project.terra("memory", "get", "inner")).code).toBe(0);
  expect(await project.terra("memory", "query", "-", { stdin: "x".repeat(9e6) })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("8 MB"),
  });
});

test.each([
  ['{"type":"object",}', /not JSON \(/],
  ['{"properties":{"a":{"type":"int"}}}', /"int" is not a type/],
  ['{"properties":{"a":{"$ref":"#/$defs/none"}}}', /#\/\$defs\/none/],
  ['{"properties":{"a":{"pattern":"("}}}', /regular expression/],
  ['{"name":"x","strict":true,"schema":{"type":"object"}}', /inside its "schema"/],
])("a faulty schema is refused before the model runs: %s", async (schema, message) => {
  using project = tempProject({ schema });
  expect(await project.run([], "--schema", "schema")).toMatchObject({
    code: 2,
    steps: 0,
    error: expect.stringMatching(message),
  });
});

test("front matter may hold a colon, or end in a space", async () => {
  using project = tempProject({
    ".agents/skills/x/SKILL.md": "---\nname: pdf\ndescription: Use when: there is a PDF\n---\n",
    ".terra/commands/go.md": "--- \ntitle: hidden\n--- \nThe prompt",
  });
  using endpoint = mockEndpoint([say("Yes.")]);
  await project.terra("chat", { env: endpoint.env, stdin: "/go" });
  expect(textOf(endpoint.requests[0])).toMatch(/- pdf .*: Use when: there is a PDF/);
  expect(textOf(endpoint.requests[0])).not.toContain("title: hidden");
});

test("config show masks a URL's query, and only run's errors have run's shape", async () => {
  using project = tempProject({
    "../home/.terra/config.toml": '[mcp.h]\nurl = "http://127.0.0.1:9/mcp?api_key=SECRET"',
  });
  expect((await project.terra("config", "show")).stdout).not.toContain("SECRET");
  expect(Object.keys((await project.terra("eval", "run", "none", "--as-json")).json)).toEqual([
    "status",
    "error",
  ]);
});

test("eval says why a task is faulty, and a dead endpoint keeps the earlier results", async () => {
  const task = {
    id: "t",
    prompt: "p",
    category: "c",
    test_command: ["nodee"],
    baseline_status: "fail",
  };
  using project = tempProject({
    "t/task.json": JSON.stringify(task),
    "t/repo/a": "",
    "t/results.json": "earlier",
  });
  expect((await project.terra("eval", "check", "t")).stdout).toContain("nodee: command not found");
  using endpoint = mockEndpoint([]);
  expect(await project.terra("eval", "run", "t", { env: endpoint.env })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("answered 400"),
  });
  expect(project.read("t/results.json")).toBe("earlier");
});
