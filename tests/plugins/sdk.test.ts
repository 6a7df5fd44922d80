import { describe, expect, test } from "bun:test";
import { join } from "node:path";
import { frameLines } from "../../lib/plugins/terva/wire/mod.ts";
import { tempProject, until } from "../support/project.ts";

const ROOT = join(import.meta.dir, "../..");
const RUNTIMES = [["Bun", [process.execPath]], ["Deno", [
  `${ROOT}/node_modules/.bin/deno`,
  "run",
  "-A",
  "--config",
  `${ROOT}/deno.json`,
]]];

/** Plays the host to a program that uses the SDK. */
function host(project, runtime, program, ...args) {
  project.write(
    "main.mjs",
    `import { Extension, runConnector } from "${ROOT}/lib/plugins/terva/sdk/mod.ts";\n${program}`,
  );
  const child = Bun.spawn([...runtime, "main.mjs", ...args], {
    cwd: project.dir,
    env: { ...project.env, DENO_NO_UPDATE_CHECK: "1" },
    stdin: "pipe",
    stderr: "ignore",
  });
  const frames = [];
  const reading = (async () => {
    for await (const line of frameLines(child.stdout)) frames.push(JSON.parse(line));
  })();
  const send = (...all) =>
    child.stdin.write(all.map((frame) => `${JSON.stringify(frame)}\r\n`).join(""));
  const see = async (
    fits,
  ) => (await until(() => frames.some(fits), () => JSON.stringify(frames)), frames.find(fits));
  return { frames, send, see, end: async () => (child.stdin.end(), await reading, child.exited) };
}

describe.each(RUNTIMES)("under %s", (_, runtime) => {
  test("the jail follows the session, and each call is answered once", async () => {
    using project = tempProject({ "one/a": "", "two/b": "", "two-more/c": "" }, { git: false });
    project.sh("ln -s ../one/a two/link; ln -s ../one/none two/dangling");
    const { send, see, end, frames } = host(
      project,
      runtime,
      `
      const extension = new Extension({ name: "x", version: "1" });
      extension.tool({ name: "real", schema: {} }, ({ path, create }) => extension.jail(path, { create }));
      extension.tool({ name: "data", schema: {} }, () => ({ count: 3 }));
      extension.tool({ name: "huge", schema: {} }, () => "x".repeat(5e6));
      extension.tool({ name: "secret", schema: {} }, () => extension.request("secret_get", { key: "k" }));
      extension.tool({ name: "nested", schema: {} }, () => extension.request("host_tool_call", { name: "read", args: {} }));
      await extension.run();`,
    );
    let calls = 0;
    const call = async (name, args = {}) => {
      const id = `c${calls++}`;
      send({ type: "tool_call", id, name, args });
      return (await see((frame) => frame.id === id)).content[0].text.replace(project.dir, "");
    };
    expect(await call("real", { path: project.path("one/a") })).toContain("outside");
    send({ type: "hello_ack", protocol_version: 5, cwd: project.path("one") });
    expect(await call("real", { path: "a" })).toBe("/one/a");
    send({ type: "event", event: "session_start", cwd: project.path("two") }, {
      type: "event",
      event: "session_start",
    });
    for (
      const [path, create, outcome] of [
        ["b", false, "/two/b"],
        ["a", false, "not found"],
        ["link", true, "outside"],
        ["../two-more/c", false, "outside"],
        ["new", true, "/two/new"],
        ["dangling", true, "not found"],
        ["../new", true, "outside"],
      ]
    ) {
      expect(await call("real", { path, create })).toEndWith(
        outcome === "outside" ? "extension's folders" : outcome,
      );
    }
    expect([await call("huge"), await call("none"), await call("secret"), await call("real", [])])
      .toEqual(
        ["over 4 MiB", 'no "none"', "protocol 6", "tool_call.args"].map((text) =>
          expect.stringContaining(text)
        ),
      );
    expect(await call("data")).toBe('{"count":3}');
    const nested = call("nested");
    send({
      type: "host_tool_result",
      id: (await see(({ type }) => type === "host_tool_call")).id,
      content: [{ type: "text", text: "inner" }],
    });
    expect(await nested).toBe("inner");
    send({ type: "shutdown" });
    expect([
      await end(),
      frames.at(-1).type,
      frames.filter(({ type }) => type === "tool_result").length,
    ]).toEqual([
      0,
      "shutdown_ack",
      calls,
    ]);
  });

  test("a connector answers each command exactly once, and speaks version 1 to an old host", async () => {
    using project = tempProject({}, { git: false });
    const { send, see, end, frames } = host(
      project,
      runtime,
      `
      await runConnector({
        name: "x",
        connect: (host) => host.emit({ type: "message", id: "m1", chat_id: "c", user_id: "u" }),
        commands: { send: ({ text }) => ({ message_id: text }), edit() { throw new Error("rate limited"); } },
      });`,
      "run",
    );
    const to = { chat_id: "c", message_id: "m", text: "hi" };
    send({ type: "hello_ack", protocol: 1 }, { type: "connect" }, "junk", {
      type: "typing",
      chat_id: "c",
    });
    send(...["send", "edit", "delete", "teleport"].map((type) => ({ type, id: type, ...to })), {
      type: "send",
      id: "bad",
    }, { type: "ask_close", id: "close", ask_id: "none" });
    await see(() => frames.length === 9);
    expect(await end()).toBe(0);
    expect(frames[1]).toEqual({ type: "message", chat_id: "c", user_id: "u", reply_to: "m1" });
    expect(
      frames.filter(({ type }) => type === "result").map(({ id, error, message_id }) =>
        `${id}: ${error?.split(":")[0] ?? message_id}`
      ).sort(),
    ).toEqual([
      "bad: send.chat_id",
      "close: undefined",
      "delete: delete is not supported",
      "edit: rate limited",
      "send: hi",
      'teleport: unknown type "teleport"',
    ]);
  });
});
