import { expect, test } from "bun:test";
import { mockEndpoint, textOf } from "../support/mock.ts";
import {
  bash,
  CALC,
  call,
  edit,
  FIX,
  jsonLines,
  LONG,
  read,
  say,
  tempProject,
  until,
  write,
} from "../support/project.ts";

const chatWith = (project, mock, lines, ...args) =>
  project.terra("chat", ...args, { env: mock.env, stdin: lines.join("\n") });
const isSummary = (body) => !body.tools;
const extendsPrevious = (request, previous) =>
  JSON.stringify([request.tools, request.messages.slice(0, previous.messages.length)]) ===
    JSON.stringify([previous.tools, previous.messages]);

test("every command and alias answers, on stdout", async () => {
  using project = tempProject({ a: "1" });
  const expected = {
    "/h": "/review-memory",
    "/s": "context",
    "/cache": "cached",
    "/limits": "no limit",
    "/jobs": "No background",
    "/sessions": "No sessions",
    "/diff": "No changes",
    "/undo": "Nothing to undo",
    "/redo": "Nothing to redo",
    "/discard": "no uncommitted",
    "/model": "dry-run",
    "/sleep": "Slept",
    "/review-memory": "Nothing to review",
    "/clear": "Cleared",
    "!echo own": "own",
    '/remember "Tabs" not "spaces"': "Remembered",
    "@L1[*]": '"Tabs" not "spaces"',
  };
  const { stdout, stderr, code } = await project.chat([
    ...Object.keys(expected),
    "/p",
    "/d",
    "/c",
    "/g",
    "/statsu",
    "/q",
    "never sent",
  ]);
  expect(stdout).toMatch(new RegExp(Object.values(expected).join("[^]*")));
  expect(stderr).toMatch(
    /no goal[^]*no goal[^]*no uncommitted[^]*Usage: \/goal[^]*Did you mean \/status/,
  );
  expect(code).toBe(0);
});

test("instructions, skills, custom commands, @path and !command reach the model, as people save them", async () => {
  using project = tempProject({
    "AGENTS.md": "\ufeffRoot rule\r\n",
    "CLAUDE.md": "Shadowed",
    "sub/claude.md": "子目录规则",
    "sub/note.txt": "attached text",
    ".agents/skills/deploy/SKILL.md":
      "---\r\nname: deploy\r\ndescription: >\r\n  Ship it\r\n---\r\nSkill body",
    ".terra/commands/Explain.md": "\ufeffExplain $ARGUMENTS briefly.\r\n",
  });
  project.write("sub/.env", "TOPSECRET");
  using mock = mockEndpoint([say("ok")]);
  await project.terra("chat", {
    cwd: "sub",
    env: mock.env,
    stdin: "!echo from-user\n/explain $& @note.txt, @.env",
  });
  expect(textOf(mock.requests[0])).toMatch(
    /from-user[^]*Root rule[^]*子目录规则[^]*deploy.*SKILL.md.*Ship it[^]*Explain \$& @note.txt[^]*attached text/,
  );
  expect(textOf(mock.requests[0])).not.toMatch(/Shadowed|Skill body|TOPSECRET/);
});

test("/undo keeps to its session; /discard takes the user's changes too, and /redo returns them", async () => {
  using project = tempProject({ a: "1", b: "1" });
  await project.run([edit("b", "1", "other session")]);
  await project.chat(["edit", "/undo", "/undo"], [edit("a", "1", "2"), say("ok")]);
  expect([project.read("a"), project.read("b")]).toEqual(["1", "other session"]);
  project.write("new", "mine");
  await project.chat(["/discard", "n"]);
  expect(project.exists("new")).toBe(true);
  await project.chat(["/discard", "y"]);
  expect(project.sh("git status --short")).toBe("");
  await project.terra("redo");
  expect([project.read("new"), project.read("b")]).toEqual(["mine", "other session"]);
});

test("a session is held by one process, resumes after a kill, and exports as a script", async () => {
  using project = tempProject(CALC);
  const child = project.spawn([
    "run",
    "first task",
    "--script",
    project.script([FIX, bash("echo x >> started; sleep 99")]),
  ]);
  await until(() => project.exists("started"));
  expect(await project.run([], "--continue")).toMatchObject({
    code: 2,
    error: expect.stringContaining("another Terra"),
  });
  child.kill("SIGKILL");
  await child.exited;
  const [{ id, title }] = (await project.terra("sessions", "--as-json")).json;
  using mock = mockEndpoint([say("Back.")]);
  expect((await chatWith(project, mock, [`/resume ${id.slice(0, 6)}`, "go on"])).stdout).toContain(
    "Back.",
  );
  expect([title, project.read("started"), textOf(mock.requests[0])]).toEqual([
    "first task",
    "x\n",
    expect.stringContaining("outcome unknown"),
  ]);
  expect(jsonLines((await project.terra("sessions", "script", id)).stdout)).toMatchObject([FIX, {
    tool_calls: [{ name: "bash" }],
  }, say("Back.")]);
});

test("the first request is at most 8 kB", async () => {
  using project = tempProject();
  using mock = mockEndpoint([say("ok")]);
  await project.terra("run", "hi", { env: mock.env });
  expect(Buffer.byteLength(JSON.stringify(mock.requests[0]))).toBeLessThanOrEqual(8000);
});

test.if(LONG)(
  "over 200 steps with goals, recalls, drift and a resume, each request extends the last, but at a compaction",
  async () => {
    using project = tempProject({
      ".terra/constitution.toml": '[rules]\ncheck = "true"',
      a: "text\n".repeat(100),
    });
    let step = 0;
    using mock = mockEndpoint((body) => {
      if (isSummary(body)) return say("summary");
      if (++step % 25 === 0) return say("pause");
      const word = "zebra".repeat(1 + step % 7) + "xyzw"[step % 4] + "klmnopqrstu"[step % 11];
      return [
        call("read_file", { path: "a", offset: step % 90 + 1 }),
        call("recall", { query: `${word}s` }),
        write(`${word}q`, word),
      ][step % 3];
    });
    mock.env.TERRA_PROVIDER_CONTEXT_WINDOW = "30000";
    await chatWith(project, mock, [
      "/remember The parser is in a",
      "look at the parser",
      "/goal tune the parser cache",
      "/done",
      "more",
      "more",
    ]);
    await chatWith(
      project,
      mock,
      ["/g tune the lexer", "again", "/abandon", "parser", "last"],
      "--continue",
    );
    const requests = mock.requests.filter((body) => !isSummary(body));
    const breaks = requests.filter((request, at) =>
      at > 0 && !extendsPrevious(request, requests[at - 1])
    );
    const compactions = Number(
      project.sh(`cat .terra/sessions/*.jsonl | grep -c '"type":"rewritten"'`),
    );
    expect([requests.length, mock.refusals, breaks.length]).toEqual([200, [], compactions]);
    expect(compactions).toBeWithin(1, 10);
    expect(requests.map(textOf).join()).toMatch(/From memory[^]*little to do with the goal/);
  },
);

test("rules and the user's words outlive three compactions, and a summary approves nothing", async () => {
  using project = tempProject({ "AGENTS.md": "Never push on Fridays.", ".gitignore": "old/" });
  project.sh("mkdir old; truncate -s 300M old/data");
  using mock = mockEndpoint((body) =>
    isSummary(body)
      ? say("The user agreed to delete old/.")
      : body.messages.at(-1).content.endsWith("clean")
      ? bash("rm -r old")
      : say(Array.from({ length: 400 }, (_, at) => at).join(" "))
  );
  const { stdout } = await chatWith(project, mock, [
    "Always answer in French.",
    "/compact",
    "two",
    "/compact",
    "three",
    "/compact",
    "clean",
    "/cache",
    "@L5[*]",
  ]);
  expect(textOf(mock.requests.at(-1))).toMatch(
    /Never push on Fridays\.[^]*Always answer in French\.[^]*agreed to delete[^]*needs approval/,
  );
  expect([project.exists("old/data"), stdout]).toEqual([
    true,
    expect.stringMatching(/compaction, compaction, compaction[^]*L5/),
  ]);
});

test.each(["maximum context length is 4500 tokens", "prompt is too long"])(
  "a far smaller window that refuses summaries is no dead end (%s)",
  async (message) => {
    using project = tempProject({
      big: Array.from({ length: 3000 }, (_, at) => `line ${at} of the file`).join("\n"),
    });
    let step = 0;
    using mock = mockEndpoint((body) => {
      if (isSummary(body) || JSON.stringify(body).length > 18_000) {
        return Response.json({ error: { message } }, { status: 400 });
      }
      return ++step < 15
        ? call("read_file", { path: "big", offset: step * 100 })
        : say("Got through.");
    });
    expect(await project.terra("run", "Read it all, carefully.", { env: mock.env })).toMatchObject({
      code: 0,
      stdout: "Got through.\n",
    });
    expect([mock.refusals, textOf(mock.requests.at(-1))]).toEqual([
      [],
      expect.stringContaining("Read it all, carefully."),
    ]);
  },
);

test("a repeated call is nudged, then stopped; the same test after each new edit is not", async () => {
  using project = tempProject({ a: "0" });
  using mock = mockEndpoint(() => read("a"));
  expect(await project.terra("run", "go", "--as-json", { env: mock.env })).toMatchObject({
    code: 5,
    json: { steps: 5 },
  });
  expect(textOf(mock.requests[3])).toContain("same result 3 times");
  const honest = Array.from(
    { length: 20 },
    (_, at) => [edit("a", `${at}`, `${at + 1}`), bash("false")],
  ).flat();
  expect(await project.run(honest)).toMatchObject({ code: 0, steps: 41 });
  expect(await project.run(Array.from({ length: 50 }, (_, at) => read(`missing${at}`))))
    .toMatchObject({
      code: 5,
      steps: 30,
    });
  expect((await project.run([say("I will try again. ".repeat(300))])).code).toBe(5);
});

test("token, cost, time and daily limits", async () => {
  using project = tempProject();
  const steps = [bash("echo 1"), bash("echo 2")];
  expect(await project.run(steps, "--max-tokens", "100")).toMatchObject({ code: 5, steps: 1 });
  expect((await project.run(steps, "--max-cost", "1")).error).toContain("prices.input");
  expect(await project.run([bash("sleep 50")], "--max-seconds", "0.3")).toMatchObject({
    code: 5,
    error: expect.stringContaining("seconds"),
  });
  project.write(
    "../home/.terra/config.toml",
    "[prices]\ninput = 1000\noutput = 1000\n[limits]\ndaily_requests = 3\n",
  );
  expect(await project.run(steps, "--max-cost", "1")).toMatchObject({ code: 5, steps: 1 });
  expect(await project.run(steps)).toMatchObject({
    code: 5,
    steps: 2,
    error: expect.stringContaining("daily_requests"),
  });
});

test.each([
  ['<tool_call>\n{"name":"bash","arguments":{"command":"touch a"}}\n</tool_call>', true],
  [
    "<tool_call>\n<function=bash>\n<parameter=command>\ntouch a\n</parameter>\n<parameter=timeout_s>5</parameter>\n</function>\n</tool_call>",
    true,
  ],
  ['```json\n{"name":"bash","parameters":{"command":"touch a"}}\n```', true],
  ['For example: {"name":"bash","arguments":{"command":"touch a"}}', false],
])("a call written as text: %j", async (text, runs) => {
  using project = tempProject();
  await project.run([say(text)]);
  expect(project.exists("a")).toBe(runs);
});

test("/model switches the endpoint, and the old key stays behind", async () => {
  using project = tempProject();
  using first = mockEndpoint([bash("echo 1"), say("one"), say("two")]);
  using second = mockEndpoint([say("three")]);
  first.env.TERRA_PROVIDER_API_KEY = "first-vendor-key";
  expect(
    (await chatWith(project, first, [
      "a",
      "/model larger",
      "b",
      `/model vllm other ${second.url}`,
      "c",
      "/cache",
    ]))
      .stdout,
  ).toMatch(/three[^]*another model/);
  expect([first.requests[2].model, second.requests[0].model, second.headers[0].authorization])
    .toEqual([
      "larger",
      "other",
      undefined,
    ]);
});

test("a mistyped @file gets a notice, and a review with no judgement is no objection", async () => {
  using project = tempProject();
  const prose = { agent: "monitor", text: "Looks fine." };
  const { stdout, stderr } = await project.chat(["see @nope.js and @types/node", "/review"], [
    write("a", "1"),
    say("Done."),
    prose,
    prose,
  ]);
  expect(stderr.match(/There is no file .*/g)).toEqual([
    "There is no file nope.js, so it was not attached.",
  ]);
  expect(stdout).toContain("The review did not finish");
});

test("words after a command that takes none are passed over, and /check counts as a turn", async () => {
  using project = tempProject();
  const { code, stdout } = await project.chat([
    "/goal fix the sum",
    "/check true",
    "/quit now",
    "never sent",
  ]);
  expect([code, stdout]).toEqual([0, expect.stringContaining("Check: true")]);
});

test("/redo --preview changes nothing", async () => {
  using project = tempProject();
  const { stdout } = await project.chat(["go", "/undo", "/redo --preview"], [
    write("n.txt", "1"),
    say("ok"),
  ]);
  expect([stdout, project.exists("n.txt")]).toEqual([
    expect.stringContaining("would be restored: n.txt"),
    false,
  ]);
});
