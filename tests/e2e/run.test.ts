import { describe, expect, test } from "bun:test";
import { mockEndpoint, textOf } from "../support/mock.ts";
import {
  bash,
  CALC,
  call,
  FIX,
  read,
  say,
  tempProject,
  TERRA,
  together,
  until,
} from "../support/project.ts";

test("a failing test is read, fixed and passes, against a strict endpoint", async () => {
  using project = tempProject(CALC);
  using mock = mockEndpoint([
    bash("npm test"),
    together(read("calc.js"), read("calc.test.js")),
    FIX,
    bash("npm test"),
    say("Fixed."),
  ]);

  const { code, json, stderr } = await project.terra("run", "Fix the test", "--as-json", {
    env: mock.env,
  });

  expect(json).toMatchObject({
    status: "done",
    answer: "Fixed.",
    steps: 5,
    changed: ["calc.js"],
    refused: [],
    error: null,
  });
  expect(Object.keys(json).join()).toBe(
    "status,answer,session,steps,changed,refused,questions,verification,usage,error",
  );
  expect(code).toBe(0);
  expect(mock.requests[1].messages.at(-1).content).toContain("Exit code 1");
  expect(mock.requests[4].messages.at(-1).content).toMatch(/pass 1/);
  expect(stderr).toContain("check: npm test passed");
  expect(project.sh("git status --short")).toBe(" M calc.js");
});

test("bad calls come back as errors that say how to mend them, and the history stays acceptable", async () => {
  using project = tempProject(CALC);
  using mock = mockEndpoint([
    call("read_file", '{"path": '),
    call("open file!", {}),
    call("read_file", { name: "x" }),
    call("read_file", { path: "calc.js", limit: "1", offset: null }),
    say("ok"),
  ]);
  expect((await project.terra("run", "go", { env: mock.env })).code).toBe(0);
  const told = mock.requests[4].messages.filter(({ role }) => role === "tool").map(({ content }) =>
    content
  );
  expect(told).toEqual([
    expect.stringContaining("not valid JSON"),
    expect.stringContaining("Use one of: read_file"),
    expect.stringContaining("It takes: path"),
    expect.stringContaining("a - b"),
  ]);
});

test("ask_user ends with exit 3, and --continue carries the answer", async () => {
  using project = tempProject();
  using mock = mockEndpoint([call("ask_user", { question: "Which port?" }), say("Using it.")]);
  expect(await project.terra("run", "serve", { env: mock.env })).toMatchObject({
    code: 3,
    stdout: "Which port?\n",
  });
  expect((await project.terra("run", "-c", "8080", { env: mock.env })).code).toBe(0);
  expect(textOf(mock.requests[1])).toMatch(/serve[^]*8080/);
});

test("DryRun answers with what it was sent, and a script that runs out fails", async () => {
  using project = tempProject();
  expect((await project.terra("run", "--provider", "dry-run", "hello there")).stdout).toContain(
    "hello there",
  );
  const { code, stderr } = await project.terra(
    "run",
    "go",
    "--script",
    project.script([bash("true")]),
  );
  expect([code, stderr]).toEqual([1, expect.stringContaining("no reply left")]);
});

test("--max-steps is hard", async () => {
  using project = tempProject();
  expect(await project.run([bash("echo 1"), bash("echo 2"), bash("echo 3")], "--max-steps", "2"))
    .toMatchObject({
      code: 5,
      status: "limit",
      steps: 2,
    });
});

test("an interrupt stops the command and exits 130", async () => {
  using project = tempProject();
  const child = project.spawn([
    "run",
    "go",
    "--as-json",
    "--script",
    project.script([bash("touch started; sleep 100")]),
  ]);
  await until(() => project.exists("started"));
  child.kill("SIGINT");
  expect(await project.finish(child)).toMatchObject({
    code: 130,
    json: { status: "interrupted", changed: ["started"] },
  });
});

describe("pipes", () => {
  test("stdout carries only the answer, with no colour or control codes anywhere", async () => {
    using project = tempProject();
    const { stdout, stderr } = await project.terra(
      "run",
      "go",
      "--script",
      project.script([
        { text: "Look\x1b]0;x\x07ing", ...bash("printf '\\e[2J'") },
        say("a\x1b[31mb"),
      ]),
    );
    expect(stdout).toBe("ab\n");
    expect(stderr).toContain("Looking");
    expect(stderr).not.toContain("\x1b");
  });

  test("the task can come from stdin", async () => {
    using project = tempProject();
    expect(
      (await project.terra("run", "--provider", "dry-run", { stdin: "\ufefffrom a pipe\r\n" }))
        .stdout,
    ).toEndWith(
      "from a pipe\n",
    );
  });

  test("slow input is waited for, with a notice that names --no-stdin", async () => {
    using project = tempProject();
    const child = project.spawn(["run", "--task", "hi", "--provider", "dry-run"], {
      stdin: "pipe",
    });
    const { value } = await child.stderr.getReader().read();
    expect(Buffer.from(value).toString()).toContain("--no-stdin");
    child.stdin.end(child.stdin.write("late data") && undefined);
    expect(await child.stdout.text()).toContain("late data");
    expect(
      (await project.terra("run", "hi", "--no-stdin", "--provider", "dry-run", { stdin: "pipe" }))
        .code,
    ).toBe(0);
  });

  test("every byte reaches a slow reader, and a closed pipe ends Terra quietly", () => {
    using project = tempProject();
    const answer = Array.from({ length: 100_000 }, (_, line) => `line ${line}`).join("\n");
    const command = `${TERRA} run go --no-stdin --script ${project.script([say(answer)])}`;
    expect(project.sh(`${command} 2>/dev/null | (sleep 1; cat)`)).toBe(answer);
    expect(project.sh(`${command} 2>../err | head -1; grep -c -i -E 'EPIPE|error' ../err || true`))
      .toBe("line 0\n0");
  });
});

describe("one clear line, and the right exit code", () => {
  const cases = {
    "a broken constitution": [
      2,
      /constitution.toml:2: not valid TOML/,
      (p) => p.write(".terra/constitution.toml", "[sandbox]\nnetwork = maybe\n"),
    ],
    "an unknown key": [
      2,
      /constitution.toml:5: unknown key "commands.verdit".*verdict/,
      (p) =>
        p.write(
          ".terra/constitution.toml",
          '[[commands]]\nmatch="a"\nverdict="ask"\n[[commands]]\nverdit="x"\n',
        ),
    ],
    "a newer constitution": [
      2,
      /meta.version.*upgrade/,
      (p) => p.write(".terra/constitution.toml", "[meta]\nversion = 2\n"),
    ],
    "no provider": [
      2,
      /No provider.*TERRA_PROVIDER_API_KEY/,
      (p) => delete p.env.TERRA_PROVIDER_BASE_URL,
    ],
    "a missing key": [
      2,
      /No key for https:\/\/models.invalid/,
      (p) => p.env.TERRA_PROVIDER_BASE_URL = "https://models.invalid/v1",
    ],
    "an endpoint that is down": [1, /Cannot reach http:\/\/127.0.0.1:9/, () => {}],
    "an unwritable folder": [
      2,
      /Cannot write to .*TERRA_HOME/,
      (p) => (p.write("file", ""), p.env.TERRA_HOME = p.path("file/home")),
    ],
  };
  test.each(Object.keys(cases))("%s", async (name) => {
    const [exit, message, prepare] = cases[name];
    using project = tempProject();
    prepare(project);
    const { code, stderr, json } = await project.terra("run", "hi", "--as-json");
    expect(stderr.trim().split("\n")).toEqual([expect.stringMatching(message)]);
    expect([code, json.error]).toEqual([exit, expect.stringMatching(message)]);
  });

  test("a 401, without the key that the endpoint echoed", async () => {
    using project = tempProject();
    using mock = mockEndpoint([
      Response.json({ error: { message: "Incorrect API key: hunter2hunter2" } }, { status: 401 }),
    ]);
    const { code, stderr } = await project.terra("run", "hi", {
      env: { ...mock.env, TERRA_PROVIDER_API_KEY: "hunter2hunter2" },
    });
    expect([code, stderr]).toEqual([
      1,
      expect.stringMatching(/^terra: .*401.*masked.*Check the key.*\n$/),
    ]);
  });

  test.each([
    [["run"]],
    [["run", "a", "--approval", "maybe"]],
    [["run", "a", "--max-steps", "-1"]],
    [["run", "--nope"]],
    [["-C", "missing", "run", "a"]],
  ])("bad usage: %j", async (args) => {
    using project = tempProject();
    expect(await project.terra(...args)).toMatchObject({
      code: 2,
      stdout: "",
      stderr: expect.stringMatching(/^terra: .*\n$/),
    });
  });
});

test("in a read-only checkout the stores go to TERRA_HOME", async () => {
  using project = tempProject({ "a.txt": "text\n" }, { git: false, unprivileged: true });
  project.sh("chmod 555 .");
  expect(await project.run([read("a.txt"), bash("cat a.txt")])).toMatchObject({
    code: 0,
    results: ["1\ttext", "text"],
  });
  expect(project.sh("ls -A; ls ../home/.terra/projects/*/audit.db | wc -l")).toBe("a.txt\n1");
});

test("with home as its workspace, Terra changes nothing", async () => {
  using project = tempProject({}, { git: false, folder: "home" });
  const { refused } = await project.run([
    call("write_file", { path: "a", content: "x" }),
    bash("perl -e 'open F, q(>b)'"),
  ]);
  expect(refused[0].reason).toContain("home folder");
  expect([project.exists("a"), project.exists("b")]).toEqual([false, false]);
});

test("--yes is recommended only where it would help, and a task typed as a command points to run", async () => {
  using project = tempProject();
  expect((await project.run([bash("true", { network: true })])).stderr).toContain("or --yes");
  expect((await project.run([bash("true", { outside: true })])).stderr).toContain(
    "--yes cannot give",
  );
  for (const words of [["fix", "the", "test"], ["exec", "hi"]]) {
    expect(await project.terra(...words)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('terra run "'),
    });
  }
});
