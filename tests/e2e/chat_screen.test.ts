// What a terminal really shows.
import { describe, expect, test } from "bun:test";
import { mockEndpoint, textOf } from "../support/mock.ts";
import {
  bash,
  call,
  edit,
  lacks,
  say,
  tempProject,
  TERRA,
  until,
  write,
} from "../support/project.ts";
import { openTerminal } from "../support/terminal.ts";

const PROMPT = /terra>$/;

async function chat(replies, { files = {}, args = [], env = {}, ...options } = {}) {
  const stack = new DisposableStack();
  const project = stack.use(tempProject(files));
  const mock = stack.use(mockEndpoint(replies));
  const terminal = stack.use(
    openTerminal(project, args, { ...options, env: { ...mock.env, ...env } }),
  );
  async function type(text, then = PROMPT) {
    const before = terminal.screen();
    terminal.keys(text);
    await until(() => terminal.screen() !== before);
    terminal.keys("\r");
    await until(() => terminal.screen().split("\n").length > before.split("\n").length);
    await terminal.shows(then);
  }
  await terminal.shows(args.length > 0 ? /./ : PROMPT);
  const lastSaid = () => mock.requests.at(-1).messages.at(-1).content.split("</terra>\n\n").at(-1);
  return Object.assign(stack, { project, mock, terminal, type, lastSaid });
}

describe.concurrent.each([[40, {}], [120, {}], [40, { NO_COLOR: "1" }], [120, { TERM: "dumb" }]])(
  "at %d columns, with %j",
  (cols, env) => {
    const isDumb = env.TERM === "dumb";
    const open = (replies, options = {}) =>
      chat(replies, { cols, ...options, env: { ...env, ...options.env } });

    test("a reply is rendered, a diff has numbers, and a failed command keeps its tail", async () => {
      const long = "汉字".repeat(70);
      const reply =
        "# 标题\n\nIt is **done**, see [it](http://x.test).\n\n- 第一\n\n| a | b |\n|---|---|\n| 一 | two |\n\n```js\nlet a = **1**;\n```\n";
      using it = await open([edit("a.txt", "two", long), bash("seq 30; exit 1"), say(reply)], {
        files: { "a.txt": "one\ntwo\n", "b.txt": "" },
      });
      await it.type("改一下");
      expect(it.terminal.screen()).toMatch(
        /\n {2}1 {2}one\n {2}2 -two\n {2}2 \+汉字.*…\n[^]*exit 1\n {2}23\n[^]* {2}30\n/,
      );
      expect(it.terminal.screen()).toContain(
        "标题\n\nIt is done, see it (http://x.test).\n\n• 第一\n\na   b\n一  two\n\n```js\nlet a = **1**;\n```\n",
      );
      await it.type("/diff b.txt");
      await it.type("/diff a.txt");
      const rows = it.terminal.screen().split("+++ b/a.txt\n")[1].split("\n").slice(2, -1);
      expect([
        rows.map((row) => row.replace(/^[2↪] \+/, "")).join(""),
        it.terminal.screen().includes("No changes."),
      ])
        .toEqual([long, true]);
      expect([/\[3\dm/.test(it.terminal.raw()), it.terminal.raw().includes("\x1b")]).toEqual([
        !isDumb && !env.NO_COLOR,
        !isDumb,
      ]);
    });

    test("a message can have several lines, and an answer that is not understood is asked again", async () => {
      using it = await open([write("a", "1"), say("好。")]);
      await it.type("/approval ask");
      await it.type("第一行\\", /\|$/);
      if (isDumb) await it.type("second\\", /\|$/);
      else it.terminal.keys("second\x1b\r"), await it.terminal.shows(/second\\\n +\|$/);
      await it.type("third", /allow\?$/);
      expect(it.lastSaid()).toBe("第一行\nsecond\nthird");
      await it.type("sure thing", /none of the choices[^]*allow\?$/);
      await it.type("y");
      expect([
        it.project.read("a"),
        it.mock.requests.length,
        textOf(it.mock.requests[1]).includes("sure thing"),
      ])
        .toEqual(["1", 2, false]);
    });

    test("a proposal changes nothing, and the edited plan becomes the to-do list", async () => {
      const replies = [
        write("early", ""),
        bash("python3 -c \"open('early', 'w')\""),
        say("Found:\n- a fact\n\n1. 写文件\n2. Test it"),
        write("late", ""),
        say("Done."),
      ];
      using it = await open(replies, { env: { EDITOR: "sed -i s/Test/Ship/" } });
      await it.type("/propose 添加功能", /change:$/);
      await it.type("e", /Ship it\n[^]*change:$/);
      await it.type("a");
      await it.type("/plan");
      expect(it.terminal.screen()).toContain("[ ] 1. 写文件\n  [ ] 2. Ship it");
      expect([
        it.project.exists("early"),
        it.project.exists("late"),
        textOf(it.mock.requests.at(-1)).includes("2. Ship it"),
      ]).toEqual([false, true, true]);
    });

    test("a rewind keeps the user's edits, only appends to the log, and can be redone; a fork goes its own way", async () => {
      const replies = [
        edit("a", "1", "一"),
        say("First."),
        edit("a", "5", "五"),
        say("Second."),
        write("b", ""),
        say("Third."),
        say("Forked."),
        say("Back."),
      ];
      using it = await open(replies, { files: { a: "1\n2\n3\n4\n5\n" } });
      for (const message of ["one", "第二", "three"]) await it.type(message);
      it.project.sh("sed -i s/3/mine/ a");
      const log = it.project.sh("cat .terra/sessions/*.jsonl");
      await it.type("/rewind 2", /第二(\nterra>)?$/);
      expect([it.project.read("a"), it.project.exists("b")]).toEqual([
        "一\n2\nmine\n4\n5\n",
        false,
      ]);
      if (!isDumb) it.terminal.keys("\x15"), await it.terminal.shows(PROMPT);
      await it.type("/redo");
      expect([it.project.read("a"), it.project.exists("b")]).toEqual([
        "一\n2\nmine\n4\n五\n",
        true,
      ]);
      expect(it.project.sh("cat .terra/sessions/*.jsonl")).toStartWith(log);
      await it.type("/fork");
      await it.type("/rewind", /three(\nterra>)?$/);
      await it.type(" anew");
      expect([textOf(it.mock.requests.at(-1)).match(/Second|Third/g), it.project.exists("b")])
        .toEqual([
          ["Second"],
          false,
        ]);
      await it.type("/resume", /stay:$/);
      await it.type("1");
      await it.type("again");
      expect(textOf(it.mock.requests.at(-1)).match(/Third|anew/g)).toEqual(["Third"]);
    });

    test.skipIf(isDumb)(
      "a command shows its last lines; Esc stops it, and swallows no key; Ctrl-R and Ctrl-G fill the line",
      async () => {
        const replies = [bash("seq 20; echo 进度; sleep 30"), say("Again."), say("Edited.")];
        using it = await open(replies, { env: { EDITOR: "printf ' 编辑\\nmore' >>" } });
        await it.type("运行 tests", /17\n {2}18\n {2}19\n {2}20\n {2}进度\n\+$/);
        it.terminal.keys("\x1b");
        await it.terminal.shows(/Interrupted.\nterra>$/);
        it.terminal.keys("x");
        await it.terminal.shows(/terra> x$/);
        it.terminal.keys("\x12");
        await it.terminal.shows(/search '': x$/);
        it.terminal.keys("运");
        await it.terminal.shows(/search '运': 运行 tests$/);
        it.terminal.keys("\r");
        await it.terminal.shows(/terra> 运行 tests$/);
        it.terminal.keys("\x07");
        await it.terminal.shows(/terra> 运行 tests 编辑↵more$/);
        await it.type("!");
        expect(it.lastSaid()).toBe("运行 tests 编辑\nmore!");
      },
    );
  },
);

test("a flood stays out of the scrollback, with its codes and secrets, while typing goes on; a long turn rings", async () => {
  const flood = "printf '\\e]0;title\\a'; timeout 2 yes $'\\e[2J'$(cat key); sleep 8.2; false";
  using it = await chat([bash(flood), say("Done.")], {
    files: { key: "very-secret-value" },
    env: { MY_TOKEN: "very-secret-value" },
  });
  await it.type("go", /masked by Terra\]\n\+$/);
  it.terminal.keys("typed");
  await it.terminal.shows(/masked by Terra\]\n\+ typed$/);
  await it.terminal.shows(/terra> typed$/);
  expect(it.terminal.raw()).not.toMatch(/very-s|\[2J(?!'|\$)|\]0;title(?!\\)/);
  expect([it.terminal.screen().split("\n").length < 25, it.terminal.raw().split("\x07").length])
    .toEqual([true, 2]);
});

test("two or more words start a chat, and what memory brought is shown; one is a mistyped command", async () => {
  using project = tempProject();
  await project.terra("memory", "add", "Deploys go through the blue pipeline");
  const script = project.script([call("glob", { pattern: "*" }), say("**Blue**.")]);
  const { stdout, stderr } = await project.terra("how do deploys go", "--script", script);
  expect([stdout, stderr.includes("From memory: Deploys go through the blue pipeline\n")]).toEqual([
    "**Blue**.\n",
    true,
  ]);
  expect((await project.terra("deploys")).code).toBe(2);
  const [{ id }] = (await project.terra("sessions", "--as-json")).json;
  expect((await project.terra("sessions", "show", id, "--markdown")).stdout).toMatch(
    /## You\n\n> how do deploys go\n\n## Terra\n\n- `glob [^]*\*\*Blue\*\*/,
  );
});

test("run --propose prints a plan, and changes nothing", async () => {
  using project = tempProject();
  const { changed, refused } = await project.run([write("a", "")], "--propose");
  expect([changed, refused.length]).toEqual([[], 1]);
});

test("the picker does not save a provider that cannot be reached", async () => {
  using project = tempProject();
  using server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: () => Response.json({ data: [{ id: "tiny" }] }),
  });
  using terminal = openTerminal(project, [], { env: { TERRA_PROVIDER_BASE_URL: "" } });
  for (const url of ["http://127.0.0.1:9/v1", `${server.url}v1`]) {
    await terminal.answer("provider> ", "other");
    await terminal.answer("base URL> ", url);
    await terminal.answer("model> ", "tiny");
    await terminal.answer("shown)> ", "");
    if (url.includes(":9/")) await terminal.answer("[y/N] ", "n");
  }
  await terminal.shows(/Cannot reach[^]*It has: tiny[^]*terra>$/);
  expect(project.read("../home/.terra/config.toml")).toContain(`${server.port}`);
});

describe.skipIf(lacks("tmux", Bun.which("tmux")))("under tmux", () => {
  function tmux(project) {
    const command = (words) => project.sh(`tmux -u -S ../tmux ${words}`);
    const pane = () => command("capture-pane -p -J -S -");
    project.write("../start", `#!/bin/sh\n${TERRA} --provider dry-run\necho ended\n`, 0o755);
    command("-f /dev/null new-session -d -x 80 -y 50 'PS1=shell: bash --norc'");
    const shows = (wanted) => until(() => pane().match(wanted), pane);
    return { command, pane, shows, [Symbol.dispose]: () => void command("kill-server") };
  }

  test("Ctrl-Z gives the shell back, also through a script, and a resize leaves one draft", async () => {
    using project = tempProject();
    using tab = tmux(project);
    tab.command("send-keys ../start Enter");
    await tab.shows(PROMPT);
    tab.command("send-keys C-z");
    await tab.shows(/Stopped[^]*shell:$/);
    tab.command("send-keys fg Enter");
    await tab.shows(/fg\n.*\nterra>$/);
    tab.command("send-keys hello Enter");
    await tab.shows(/tokens: .*\nterra>$/);
    const draft = `${"word ".repeat(26)}final`;
    tab.command(`send-keys -l '${draft}'`);
    await tab.shows(/final$/);
    for (const columns of [40, 80, 40, 80]) {
      tab.command(`resize-window -x ${columns}`);
      await Bun.sleep(400);
      tab.command("send-keys x");
      await tab.shows(/finalx$/);
      tab.command("send-keys BSpace");
      await tab.shows(/final$/);
    }
    expect(tab.pane().split(/tokens: .*\n/)[1]).toBe(`terra> ${draft}`);
  });
});
