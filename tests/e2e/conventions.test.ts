// The files that teams already have: instructions, skills and agents.
import { expect, test } from "bun:test";
import { HELLO, install } from "../support/extension.ts";
import { mockEndpoint, textOf } from "../support/mock.ts";
import { bash, call, read, say, tempProject, write } from "../support/project.ts";

async function played(project, replies) {
  using endpoint = mockEndpoint([...replies, say("Done.")]);
  const { stderr } = await project.terra("run", "go", { env: endpoint.env });
  return { stderr, requests: endpoint.requests, texts: endpoint.requests.map(textOf) };
}

test.concurrent("a folder's instructions arrive once, when a tool or a command first touches it", async () => {
  using project = tempProject({
    "api/AGENTS.md": "RULE api",
    "api/v2/claude.md": "\ufeffRULE v2\r\n",
    "api/v2/a.js": "",
    "web/AGENTS.md": "RULE web",
    "cli/AGENTS.md": "RULE cli",
    "cli/b.js": "",
    ".gitignore": "deps\n",
    "deps/AGENTS.md": "RULE stranger",
    "deps/c.js": "",
  });
  const steps = [
    read("api/v2/a.js"),
    write("api/new.js", ""),
    bash("true", { cwd: "web" }),
    bash("cat cli/b.js deps/c.js"),
  ];
  const { texts } = await played(project, steps);
  expect(texts.map((text) => text.match(/(?<=RULE )\w+/g)?.join())).toEqual([
    undefined,
    "api,v2",
    "api,v2",
    "api,v2,web",
    "api,v2,web,cli",
  ]);
  expect(texts.every((text, at) => text.startsWith(texts[at - 1] ?? ""))).toBe(true);
});

test.concurrent("imports expand for four hops, and never leave the workspace or show what is hidden", async () => {
  using project = tempProject({
    "CLAUDE.md":
      "See @docs/1.md, @../private.md @~/private.md @link.md @.env and @types/node.\n`@code.md`\n```\n@code.md\n```",
    ...Object.fromEntries(
      [1, 2, 3, 4, 5].map((hop) => [`docs/${hop}.md`, `RULE ${hop} @${hop + 1}.md @../CLAUDE.md`]),
    ),
    "code.md": "RULE code",
    "../private.md": "RULE outside",
    "../home/private.md": "RULE home",
    "../home/mine.md": "RULE imported",
    "../home/.terra/AGENTS.md": "RULE user @~/mine.md",
  });
  project.sh(
    "echo RULE hidden > .env; echo RULE linked > ../linked.md; ln -s ../linked.md link.md",
  );
  const { texts: [text] } = await played(project, []);
  expect([text.match(/(?<=RULE )\w+/g), text.match(/not imported/g).length]).toEqual([[
    "user",
    "imported",
    "1",
    "2",
    "3",
    "4",
  ], 4]);
});

test.concurrent("skills come from three places, the project's first, and the user's can be read unasked", async () => {
  const skill = (name, description) =>
    `---\nname: ${name}\ndescription: ${description}\n---\nBody of ${name}`;
  using project = tempProject({
    ".claude/skills/one/SKILL.md": skill("one", `${"word ".repeat(150)}Use when: deploying`),
    "../home/.agents/skills/one/SKILL.md": skill("one", "loses"),
    "../home/.agents/skills/two/SKILL.md": skill("two", "mine"),
  });
  const path = `${project.home}/.agents/skills/two/SKILL.md`;
  const { texts } = await played(project, [read(path)]);
  expect(texts[0]).toContain(`Use when: deploying\n- two (${path}): mine\n`);
  expect([texts[0].includes("loses"), texts[1].includes("Body of two")]).toEqual([false, true]);
});

test.concurrent("an agent file gives a prompt and narrows a role; its model waits for trust", async () => {
  using project = tempProject({
    ".terra/agents/Docs.md":
      "\ufeff---\r\nRole: Worker\r\ndescription: Writes docs: briefly\r\nmodel: small\r\ntools: Read, Write\r\n---\r\nWrite plainly.",
    ".terra/agents/greedy.md": "---\nrole: explorer\ntools: [edit_file]\n---\nEdit.",
    "../private.md": "very private",
  });
  project.sh("ln -s ../../../private.md .terra/agents/leak.md");
  const replies = [
    call("delegate", { tasks: [{ role: "docs", task: "Write" }] }),
    write("a.md", "a"),
    say("Verdict: done"),
  ];
  const { requests: [main, sub], stderr, texts } = await played(project, replies);
  const offered = main.tools.find((tool) => tool.function.name === "delegate").function;
  expect(offered.description).toEndWith("\ndocs (worker): Writes docs: briefly");
  expect([sub.model, sub.tools.map((tool) => tool.function.name), project.read("a.md")]).toEqual([
    main.model,
    [
      "read_file",
      "write_file",
    ],
    "a",
  ]);
  expect(texts[1]).toContain("Write plainly.");
  expect(stderr).toMatch(
    /leak.md is not a plain file[^]*terra trust[^]*greedy is left out[^]*\[docs-1\] write_file/,
  );
  await project.terra("trust");
  expect((await played(project, replies)).requests[1].model).toBe("small");
});

test.concurrent.each([[0.05, 0], [0.6, 1]])(
  "an extension's context, given %d s after the session starts, reaches run",
  async (delay, step) => {
    using project = tempProject();
    install(
      project,
      "late",
      `${HELLO}send("subscribe", events=["session_start"])
send("ready")
def on(frame):
    if frame.get("event") != "session_start": return
    time.sleep(${delay})
    send("refresh_context", text="STANDING")
    open("${project.base}/sent", "w")`,
    );
    const { texts } = await played(project, [
      bash("while [ ! -e ../sent ] && ((i++ < 15)); do sleep 0.1; done; sleep 0.1"),
    ]);
    expect(texts[step]).toContain("STANDING");
  },
);

test.concurrent.each(["write", "write_file"])(
  "an interceptor that knows the tool as %s blocks it",
  async (name) => {
    using project = tempProject();
    install(
      project,
      "guard",
      `${HELLO}send("subscribe", intercept=["tool_call"])
send("ready")
def on(frame):
    if frame["type"] == "event_intercept": send("event_intercept_response", id=frame["id"], block=frame["tool_name"] == "${name}")`,
    );
    expect(await project.run([write("a", "")])).toMatchObject({
      changed: [],
      refused: [{ cage: "extension" }],
    });
  },
);
