import { expect, test } from "bun:test";
import { mockEndpoint, textOf } from "../support/mock.ts";
import {
  bash,
  CALC,
  edit,
  FIX,
  read,
  say,
  tempProject,
  together,
  until,
  write,
} from "../support/project.ts";
import { openTerminal } from "../support/terminal.ts";

const waitFor = (file) => bash(`touch started; until [ -e ${file} ]; do sleep 0.02; done`);

test("a whole goal, from /goal to /commit, with the user's hook and staged work kept", async () => {
  using project = tempProject(CALC);
  project.write(".git/hooks/commit-msg", '#!/bin/sh\necho "Hooked" >> "$1"', 0o755);
  project.sh("echo mine > staged; git add staged");
  using terminal = openTerminal(project, [
    "--script",
    project.script([read("calc.js"), FIX, say("It adds now."), {
      agent: "summary",
      text: "Make add add",
    }]),
  ]);
  await terminal.answer("terra> ", '/goal "fix the failing test"');
  await terminal.see("+exports.add = (a, b) => a + b;");
  await terminal.see("Verified.");
  await terminal.answer("goal> ", "/commit");
  await terminal.answer("Commit? [y/n] ", "y");
  await terminal.see("1 file changed");
  await terminal.answer("goal> ", "/done");
  await terminal.see("The goal is done.");
  await terminal.answer("terra> ", "/quit");
  expect(await terminal.exited).toBe(0);
  expect(project.sh("git log -1 --format=%B; git status --short")).toBe(
    "Make add add\nHooked\n\nA  staged",
  );
  expect(terminal.text()).not.toContain("Unverified");
});

test("approvals show the diff, and take no with a reason, or always", async () => {
  using project = tempProject({ a: "one\n" });
  using mock = mockEndpoint([
    edit("a", "one", "two"),
    bash("touch b"),
    bash("touch c"),
    say("Finished."),
  ]);
  using terminal = openTerminal(project, ["--approval", "ask"], { env: mock.env });
  await terminal.answer("terra> ", "go");
  await terminal.see("+two");
  await terminal.answer("allow? ", "n keep it as one");
  await terminal.answer("allow? ", "a");
  await terminal.see("Finished.");
  expect([project.read("a"), project.exists("c")]).toEqual(["one\n", true]);
  expect(textOf(mock.requests[1])).toContain("keep it as one");
});

test("a denied port and a hidden file are offered, and 'project' writes the constitution", async () => {
  using server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response("ok") });
  using project = tempProject({
    "api/check.sh": `set -e; . ./.env; curl -sS 127.0.0.1:${server.port}; grep -q fixed code`,
    "api/code": "broken",
  });
  project.write("api/.env", "DB=local-database");
  using terminal = openTerminal(project, [
    "--script",
    project.script([edit("code", "broken", "fixed"), say("Mended.")]),
  ], { cwd: "api" });
  await terminal.answer("terra> ", "/goal mend the parser");
  await terminal.see("Which command proves");
  await terminal.answer("goal> ", "/check bash check.sh");
  await terminal.answer("allow? ", "s");
  await terminal.answer("allow? ", "p");
  await terminal.see("failed with exit 1");
  expect(project.read(".terra/constitution.toml")).toContain(`ports = [${server.port}]`);
  expect(project.read(".terra/constitution.toml")).toContain("expose = []");
  expect((await project.run([])).of("notice")).toEqual([]);
});

test("Ctrl-C during the second of three calls stops the turn, keeps the session, and runs nothing again", async () => {
  using project = tempProject();
  using mock = mockEndpoint([
    together(bash("echo real"), waitFor("never"), bash("touch third")),
    say("Still here."),
  ]);
  using terminal = openTerminal(project, [], { env: mock.env });
  await terminal.answer("terra> ", "go");
  await until(() => project.exists("started"));
  terminal.keys("\x03");
  await terminal.see("Interrupted.");
  await terminal.answer("terra> ", "again");
  await terminal.see("Still here.");
  expect(
    mock.requests[1].messages.filter(({ role }) => role === "tool").map(({ content }) => content),
  ).toEqual([
    "real",
    expect.stringContaining("outcome unknown"),
    expect.stringContaining("Not run"),
  ]);
  expect(project.exists("third")).toBe(false);
});

test("a line typed mid-turn reaches the model at its next step, and never answers an approval", async () => {
  using project = tempProject();
  using mock = mockEndpoint([
    together(waitFor("go"), bash("touch net", { network: true })),
    say("Finished."),
  ]);
  using terminal = openTerminal(project, [], { env: mock.env });
  await terminal.answer("terra> ", "start");
  await until(() => project.exists("started"));
  await terminal.answer("+ ", "y");
  terminal.keys("yes");
  await terminal.see("yes");
  project.write("go", "");
  await terminal.see("allow? ");
  terminal.keys("\r");
  await terminal.see("\n");
  await terminal.answer("allow? ", "n");
  await terminal.see("Finished.");
  expect(project.exists("net")).toBe(false);
  expect(mock.requests[1].messages.at(-1)).toEqual({ role: "user", content: "y\n\nyes" });
});

test.each([["\x1b[200~", "\x1b[201~"], ["", ""]])(
  "a paste is one message, sent on Enter (markers: %j)",
  async (start, end) => {
    using project = tempProject();
    using mock = mockEndpoint([say("Got it.")]);
    using terminal = openTerminal(project, [], { env: mock.env });
    await terminal.see("terra> ");
    terminal.keys(`${start}first\r\n/clear\r\ny\r\n${end}`);
    await terminal.see("first↵/clear↵y↵");
    expect(mock.requests).toEqual([]);
    terminal.keys("\r");
    await terminal.see("Got it.");
    expect(textOf(mock.requests[0])).toEndWith("first\n/clear\ny");
    expect(terminal.text()).not.toContain("Cleared");
  },
);

test("wide characters at 40 columns, split between reads, arrive as shown", async () => {
  using project = tempProject({}, { folder: "项目/测试" });
  using mock = mockEndpoint([say("好的")]);
  using terminal = openTerminal(project, [], { cols: 40, env: mock.env });
  await terminal.see("terra> ");
  const typed = Buffer.from(`${"中文字".repeat(10)}😀`);
  terminal.keys(typed.subarray(0, 4));
  await terminal.see("中");
  terminal.keys(typed.subarray(4));
  await terminal.see("😀");
  terminal.keys("\x7f\x7f");
  // 16 characters fill the first row after the prompt; 13 more put the cursor in column 27.
  await until(
    () => terminal.raw().endsWith("\x1b[27G"),
    () => JSON.stringify(terminal.raw().slice(-200)),
  );
  terminal.keys("\r");
  await terminal.see("好的");
  expect(textOf(mock.requests[0])).toEndWith(`\n${"中文字".repeat(10).slice(0, -1)}`);
  expect(terminal.text()).not.toContain("\ufffd");
});

test("completion and history", async () => {
  using project = tempProject({ "docs/guide.md": "" });
  using terminal = openTerminal(project, ["--provider", "dry-run"]);
  await terminal.see("terra> ");
  for (
    const [keys, shown] of [["/lim", "/lim"], ["\t", "its"], ["\r", "steps a turn"], [
      "\x1b[A",
      "/limits",
    ], [
      "\x15@docs/g",
      "docs/g",
    ], ["\t", "uide.md"]]
  ) {
    terminal.keys(keys);
    await terminal.see(shown);
  }
  terminal.keys("\x15\x04");
  expect(await terminal.exited).toBe(0);
  expect(project.sh("cat ~/.terra/history/*")).toContain("/limits");
});

test("with no provider, chat offers a picker, and never shows or keeps the key in its history", async () => {
  using project = tempProject();
  using mock = mockEndpoint([say("Hello.")]);
  using terminal = openTerminal(project, [], { env: { TERRA_PROVIDER_BASE_URL: "" } });
  await terminal.answer("provider> ", "other");
  await terminal.answer("base URL> ", mock.url);
  await terminal.answer("model> ", "small");
  await terminal.see("(not shown)> ");
  terminal.keys("my-private-key\r");
  await terminal.answer("terra> ", "hi");
  await terminal.see("Hello.");
  await terminal.answer("terra> ", "/q");
  await terminal.exited;
  expect([mock.headers[0].authorization, mock.requests[0].model]).toEqual([
    "Bearer my-private-key",
    "small",
  ]);
  expect(terminal.text() + project.sh("cat ~/.terra/history/*")).not.toContain("private-key");
});

test("Ctrl-C also holds back what was typed during the turn", async () => {
  using project = tempProject();
  using mock = mockEndpoint([waitFor("never"), say("Still here.")]);
  using terminal = openTerminal(project, [], { env: mock.env });
  await terminal.answer("terra> ", "go");
  await until(() => project.exists("started"));
  await terminal.answer("+ ", "also the docs");
  await terminal.answer("+ ", "!touch late");
  terminal.keys("\x03");
  await terminal.see("Not sent: also the docs");
  await terminal.answer("terra> ", "again");
  await terminal.see("Still here.");
  expect([JSON.stringify(mock.requests).includes("also the docs"), project.exists("late")]).toEqual(
    [false, false],
  );
});

test("Esc sends the correction that waits, @ finds a file, and /commit takes an edited message", async () => {
  using project = tempProject({ "src/deep/price_list.js": "// prices\n" });
  const tests = bash("touch started && sleep 30 && npm test");
  using mock = mockEndpoint([tests, write("AGENTS.md", "Run npm test.\n"), say("Drafted.")]);
  const env = { ...mock.env, VISUAL: "echo Describe the project >" };
  using terminal = openTerminal(project, [], { env });
  await terminal.answer("terra> ", "/init");
  await until(() => project.exists("started"));
  terminal.keys("skip them, read @LIST");
  await terminal.see("@LIST");
  terminal.keys("\t");
  await terminal.answer("@src/deep/price_list.js", "first");
  terminal.keys("\x1b");
  await terminal.see("npm test was interrupted");
  await terminal.see("Drafted.");
  expect(JSON.stringify(mock.requests[1])).toMatch(/Draft AGENTS\.md.*skip them.*\/\/ prices/);
  await terminal.answer("terra> ", "/commit Draft");
  await terminal.answer("Commit? [y/n] ", "e");
  await terminal.see("Describe the project");
  await terminal.answer("Commit? [y/n] ", "y");
  await terminal.see("terra> ");
  expect(project.sh("git log -1 --format=%s").trim()).toBe("Describe the project");
});

test("/tasks lists the backlog", async () => {
  using project = tempProject(CALC);
  await project.terra("tasks", "add", "Mend the sum");
  const { stdout } = await project.terra("chat", "--provider", "dry-run", { stdin: "/tasks\n" });
  expect(stdout).toMatch(/queued .*Mend the sum/);
});
