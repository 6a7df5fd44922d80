import { describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { frameLines } from "../../lib/plugins/terva/wire/mod.ts";
import { install } from "../support/extension.ts";
import { mockEndpoint, textOf } from "../support/mock.ts";
import { bash, jsonLines, sampled, say, tempProject, until, write } from "../support/project.ts";

/** `terra connect`, with the template's HTTP chat on the other side. */
async function connected(project, token, env) {
  const child = project.spawn(["connect", "web", "--as-json", "--approval", "ask"], { env });
  const lines = frameLines(child.stdout);
  const heard = [];
  const chat = {
    heard,
    child,
    async reconnected() {
      const { value } = await lines.next();
      if (!value) throw new Error(await child.stderr.text());
      Object.assign(chat, JSON.parse(value));
    },
    http: (body?) =>
      fetch(chat.bot, {
        method: body ? "POST" : "GET",
        body: JSON.stringify(body),
        headers: { authorization: `Bearer ${token}` },
      }),
    async next(fits) {
      await until(
        async () => (heard.push(...await (await chat.http()).json()), heard.some(fits)),
        () => JSON.stringify(heard),
      );
      return heard.splice(heard.findIndex(fits), 1)[0];
    },
    exchange: async (
      body,
    ) => (await chat.http(body), (await chat.next(({ type }) => type === "send")).text),
    [Symbol.asyncDispose]: () => (child.kill("SIGINT"), child.exited),
  };
  await chat.reconnected();
  return chat;
}

async function setUp(project, tunnel) {
  await project.terra("ext", "new", "../web", "--connector");
  await project.terra("ext", "add", "../web", ...tunnel ? ["--tunnel"] : []);
  expect((await project.terra("connect", "web", "--provider", "dry-run")).stderr).toMatch(
    /terra (connect web setup|config set extensions.web.token)/,
  );
  if (!tunnel) {
    return /token is (\S+)\./.exec(
      (await project.terra("connect", "web", "setup", { env: { PORT: "0" } })).stdout,
    )[1];
  }
  await project.terra("config", "set", "extensions.web.port", "0");
  await project.terra("config", "set", "extensions.web.token", "a-long-token");
  return "a-long-token";
}

describe.each(sampled([["standalone", false], ["tunnelled", true]]))(
  "the template connector, %s",
  (_, tunnel) => {
    test("carries a task and an approval there and back, and a stranger does nothing", async () => {
      using project = tempProject();
      const token = await setUp(project, tunnel);
      using endpoint = mockEndpoint([
        write("a.txt", "A"),
        say("Wrote it."),
        write("b.txt", "B"),
        say("Left it."),
        say("In the group."),
        say("After the crash."),
        say("Next day."),
      ]);
      {
        await using chat = await connected(project, token, endpoint.env);
        for (
          const body of [{ text: "/start" }, { text: "/start WRONGCODE2" }, {
            text: chat.code,
            group: "g",
          }]
        ) {
          await chat.http({ user: "eve", ...body });
        }
        expect(await chat.exchange({ user: "ann", text: `/start ${chat.code.toLowerCase()}` }))
          .toStartWith("Paired");
        for (
          const body of [{ text: `/start ${chat.code}` }, { text: "eve's task" }, {
            text: "/approve all",
            group: "g",
          }]
        ) await chat.http({ user: "eve", ...body });

        await chat.http({ user: "ann", text: "write a" });
        const ask = await chat.next(({ type }) => type === "ask");
        expect(ask).toMatchObject({
          chat_id: "ann",
          restrict_to: ["ann"],
          text: expect.stringMatching(/write_file a.txt[^]*\+A/),
        });
        await chat.http({ user: "eve", ask: ask.id, key: "approve" });
        expect([await chat.exchange({ user: "ann", text: "/status" }), project.exists("a.txt")])
          .toEqual([
            expect.stringMatching(/^Working/),
            false,
          ]);
        expect(await chat.exchange({ user: "ann", ask: ask.id, key: "approve" })).toMatch(
          /^Wrote it.\n\nChanged: a.txt/,
        );
        expect(await chat.next(({ type }) => type === "ask_close")).toMatchObject({
          ask_id: ask.id,
          outcome: "Approve",
        });

        await chat.http({ user: "ann", text: "write b" });
        expect(
          await chat.exchange({
            user: "ann",
            ask: (await chat.next(({ type }) => type === "ask")).id,
            key: "deny",
          }),
        )
          .toBe("Left it.");
        expect([project.read("a.txt"), project.exists("b.txt")]).toEqual(["A", false]);

        await chat.http({ user: "ann", group: "g", text: "too early" });
        await chat.exchange({ user: "ann", group: "g", text: "/approve all" });
        await chat.http({ user: "eve", group: "g", text: "eve's task" });
        expect(await chat.exchange({ user: "ann", group: "g", text: "hello" })).toBe(
          "In the group.",
        );
        expect(textOf(endpoint.requests.at(-1))).not.toMatch(/write a|too early/);
        expect(chat.heard.filter(({ type }) => type === "send")).toEqual([]);

        project.sh(`pkill -KILL -P ${chat.child.pid} -f mjs`);
        await chat.reconnected();
        expect(await chat.exchange({ user: "ann", text: "still there?" })).toBe("After the crash.");
        expect(await chat.exchange({ user: "ann", text: "/undo" })).toBe("removed: a.txt");
      }
      await using chat = await connected(project, token, endpoint.env);
      expect([chat.owner, chat.code, await chat.exchange({ user: "ann", text: "morning" })])
        .toEqual([
          "ann",
          null,
          "Next day.",
        ]);
      expect(textOf(endpoint.requests.at(-1))).toContain("write a");
      expect(endpoint.requests.map(textOf).join()).not.toContain("eve's");
      expect((await project.terra("connect", "web", "unpair")).stderr).toContain("Another Terra");
    });
  },
);

test("the template's token is sealed, masked in status, and kept when the code is removed", async () => {
  using project = tempProject();
  const token = await setUp(project, false);
  const state = () => readFileSync(join(project.home, ".terra/connectors/web/config.json"), "utf8");
  expect([state().includes(token), (await project.terra("connect", "status")).stdout]).toEqual([
    false,
    expect.stringMatching(/^Not paired[^]*"\*+"/),
  ]);
  await project.terra("ext", "remove", "web");
  expect(state()).toContain("enc:age:v2:");
  expect((await project.terra("connect")).stderr).toContain("No connector is installed");
});

const connector = (project, body) =>
  join(
    install(project, "old", `if sys.argv[-1] != "run": sys.exit(0)\n${body}`, {
      under: project.base,
      kind: "connector",
    }),
    "connector.json",
  );

test("a version 1 connector gets numbered text, split by bytes, and its attachments are taken over", async () => {
  using project = tempProject({ "mine.txt": "not an attachment" });
  project.write(
    "../home/.terra/connectors/old/pairing.json",
    '{"version":1,"owner":{"user":"u","chat":"c"}}',
  );
  const manifest = connector(
    project,
    `send("hello", name="old", protocol_min=1, protocol_max=1, capabilities={"max_text_len": 40, "typing_refresh_ms": 5000, "features": ["asks"]})
def on(frame):
    print(json.dumps(frame), file=sys.stderr, flush=True)
    if frame["type"] == "connect":
        send("connected")
        path = ack["data_dir"] + "/in.txt"
        open(path, "w").write("attached words")
        send("message", chat_id="c", user_id="u", reply_to="m1", text="go", attachments=[{"mime_type": "text/plain", "path": at} for at in [path, "${
      project.path("mine.txt")
    }"]])
    if frame["type"] == "send":
        send("result", id=frame["id"])
        if frame["text"].endswith("Deny"): time.sleep(0.05), send("message", chat_id="c", user_id="u", text="1")`,
  );
  using endpoint = mockEndpoint([bash("touch made"), say("中".repeat(20))]);
  const child = project.spawn(["connect", "--connector-manifest", manifest, "--approval", "ask"], {
    env: endpoint.env,
  });
  const log = "../home/.terra/logs/connector-old.log";
  await until(() => project.exists(log) && project.read(log).includes("takes it back"));
  child.kill("SIGTERM");
  expect([
    await child.exited,
    project.exists("made"),
    project.exists("mine.txt"),
    project.exists("../home/.terra/connectors/old/data/in.txt"),
  ]).toEqual([0, true, true, false]);
  const frames = jsonLines(project.read(log));
  expect([frames[0].protocol, frames[0].capabilities, frames[2].type]).toEqual([
    1,
    undefined,
    "typing",
  ]);
  expect(frames.find(({ reply_to }) => reply_to)).toMatchObject({
    reply_to: "m1",
    text: "中".repeat(13),
  });
  expect(textOf(endpoint.requests[0])).toMatch(/attached words[^]*Not shown/);
});

test.each([
  [
    "keeps crashing",
    "sys.exit(1)",
    1,
    /Starting it again[^]*Starting it again[^]*3 times in a minute/,
  ],
  ["is too new", 'send("hello", name="x", protocol_min=3, protocol_max=4)', 2, /protocols 3 to 4/],
  [
    "cannot sign in",
    'send("hello", name="x", protocol_min=1, protocol_max=9)\ndef on(frame):\n    if frame["type"] == "connect": send("connect_error", error="bad token")',
    2,
    /^terra: .*bad token/,
  ],
])("Terra gives up on a connector that %s", async (_, body, code, message) => {
  using project = tempProject();
  expect(
    await project.terra(
      "connect",
      "--connector-manifest",
      connector(project, body),
      "--provider",
      "dry-run",
    ),
  )
    .toMatchObject({ code, stderr: expect.stringMatching(message) });
});

test("commands match whole words, an old button approves nothing new, and a stop is told to the chat", async () => {
  using project = tempProject();
  const token = await setUp(project, false);
  using endpoint = mockEndpoint([
    say("A task."),
    write("a.txt", "A"),
    write("b.txt", "B"),
    say("What is nice?"),
  ]);
  let old;
  {
    await using chat = await connected(project, token, endpoint.env);
    await chat.exchange({ user: "ann", text: chat.code });
    expect(await chat.exchange({ user: "ann", text: "/clear-cache is broken" })).toBe("A task.");
    await chat.http({ user: "ann", text: "write a" });
    old = await chat.next(({ type }) => type === "ask");
    await chat.http({ user: "ann", text: "and then more" });
    await chat.exchange({ user: "ann", text: "/status" });
    chat.child.kill("SIGTERM");
    expect(await chat.child.stderr.text()).toContain(
      "Not started, as Terra is stopping: and then more",
    );
  }
  await using chat = await connected(project, token, endpoint.env);
  await chat.exchange({ user: "ann", text: "/help" });
  await chat.exchange({ user: "ann", text: "/help" });
  await chat.http({ user: "ann", text: "write b" });
  expect((await chat.next(({ type }) => type === "ask")).id).not.toBe(old.id);
  await chat.http({ user: "ann", ask: old.id, key: "approve" });
  expect([await chat.exchange({ user: "ann", text: "/stop" }), project.exists("b.txt")]).toEqual([
    "Interrupted.",
    false,
  ]);
  expect(await chat.exchange({ user: "ann", text: "/goal@bot make it nice" })).toContain(
    "/check COMMAND",
  );
  expect(await chat.exchange({ user: "ann", text: "/check true" })).toContain("Check: true");
});

test("the agent cannot change the connector that it is reached through", async () => {
  using project = tempProject();
  project.write(
    "../home/.terra/connectors/old/pairing.json",
    '{"version":1,"owner":{"user":"u","chat":"c"}}',
  );
  install(
    project,
    "old",
    `if sys.argv[-1] != "run": sys.exit(0)
send("hello", name="old", protocol_min=2, protocol_max=2)
def on(frame):
    if frame["type"] == "connect": send("connected"), send("message", chat_id="c", user_id="u", text="go")
    if frame["type"] == "send": send("result", id=frame["id"]), open(os.environ["HOME"] + "/replied", "w")`,
    { under: project.dir, kind: "connector" },
  );
  const child = project.spawn([
    "connect",
    "--connector-manifest",
    "old/connector.json",
    "--script",
    project.script([bash("echo planted > old/main.py"), say("Done.")]),
  ]);
  await until(() => project.exists("../home/replied"));
  child.kill("SIGTERM");
  expect([await child.stderr.text(), project.read("old/main.py")]).toEqual([
    expect.stringContaining("meta cage"),
    expect.stringContaining("import json"),
  ]);
});
