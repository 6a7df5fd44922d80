import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { hash } from "node:crypto";
import { statSync } from "node:fs";
import { mockEndpoint, textOf } from "../support/mock.ts";
import { call, jsonLines, say, tempProject, TERRA, until, write } from "../support/project.ts";

const remember = (content, more = {}) => call("remember", { content, ...more });
const keys = async (project, query) =>
  (await project.terra("memory", "query", query, "--as-json")).json.map(({ key }) => key);
const importing = (project, records) =>
  project.terra("memory", "import", "-", {
    stdin: records.map((record) => JSON.stringify(record)).join("\n"),
  });
async function firstRequest(project, task) {
  using mock = mockEndpoint([say("ok")]);
  await project.terra("run", task, { env: mock.env });
  return textOf(mock.requests[0]);
}

test("who writes each level, and which are collected", async () => {
  using project = tempProject();
  const levels = ["L0", "L1", "L2", "L3", "L4", "L5", "L6"];
  const { results, refused } = await project.run(
    levels.map((level) => remember("fact", { level, key: `agent-${level}` })),
  );
  expect(results.map((text) => text.startsWith("Remembered"))).toEqual([
    false,
    false,
    true,
    false,
    true,
    true,
    true,
  ]);
  expect(refused.map(({ cage }) => cage)).toEqual(["memory", "memory", "memory"]);
  expect((await project.terra("memory", "add", "x", "--level", "L0")).code).toBe(2);
  expect((await project.terra("memory", "forget", "soul:main")).code).toBe(2);
  await project.terra("memory", "add", "the user's", "--key", "mine");
  await project.run([write("a", "")], "--check", "true");
  expect([await keys(project, '@scope["task"]'), (await keys(project, "@L3[*]")).length]).toEqual([[
    "agent-L2",
  ], 1]);
  expect((await project.run([remember("x", { key: "mine" })])).refused.length).toBe(1);
  expect((await project.terra("memory", "gc", "--keep", "0", "--as-json")).json.removed.length)
    .toBe(5);
  expect([await keys(project, "@top(9)"), await keys(project, "@L0[*]")]).toEqual([
    ["mine"],
    expect.arrayContaining(["soul:main"]),
  ]);
});

test("a fact reaches the next process's first request, and goes stale with the code that it quotes", async () => {
  using project = tempProject({
    "net.ts": "const RETRIES = 3;\n",
    "README.md": "It retries twice.",
  });
  const claim = (content, path, quote) =>
    remember(content, { key: "retries", evidence: { path, quote } });
  const { results } = await project.run([
    claim("Uploads retry three times", "net.ts", "RETRIES = 3"),
    claim("Twice", "README.md", "twice"),
    write("own.ts", "RETRIES = 9"),
    claim("Nine", "own.ts", "RETRIES = 9"),
    remember("A guess"),
  ]);
  expect(results).toEqual(
    [/\(code\)/, /knowledge cage.*rests on code/, /Created/, /this on assumption/, /no evidence/]
      .map((text) => expect.stringMatching(text)),
  );
  expect(await firstRequest(project, "Why do uploads retry?")).toContain(
    "[L2, retries, code, today, net.ts] Uploads retry three times",
  );
  project.write("net.ts", "const RETRIES = 5;\n");
  expect(await firstRequest(project, "Why do uploads retry?")).toContain("STALE");
  expect((await project.run([claim("Twice", "README.md", "twice")])).refused).toEqual([]);
});

test("global memory follows the user, and knowledge.md counts once trusted", async () => {
  using project = tempProject({
    ".terra/knowledge.md":
      "\ufeff# Notes\r\n\r\n- Deploys need\r\n  the VPN\r\n* 数据库是只读的\r\n",
  });
  using other = tempProject();
  await other.terra("memory", "add", "I prefer tabs", "--scope", "Global", {
    env: { HOME: project.home },
  });
  const untrusted = await firstRequest(project, "deploy");
  expect([untrusted.includes("I prefer tabs"), untrusted.includes("VPN")]).toEqual([true, false]);
  await project.terra("trust");
  expect(await firstRequest(project, "deploy")).toMatch(/Deploys need the VPN[^]*数据库是只读的/);
});

test("an export imports to the same store; queries do not count as access; a bad line imports nothing", async () => {
  using project = tempProject();
  using copy = tempProject();
  const dates = [
    "2024-03-25",
    "2024/3/25 00:00",
    "25.03.2024",
    "March 25, 2024",
    1711324800,
    "2024-03-25T02:00:00+02:00",
  ];
  await importing(
    project,
    dates.map((created_at, at) => ({
      key: `k${at}`,
      content: `auth bug ${at}`,
      level: "l4",
      created_at,
    })),
  );
  const { stdout } = await project.terra("memory", "query", "-", {
    stdin: 'auth\n@mem["k1"]\n@search("nothing", 2)\n',
  });
  expect(jsonLines(stdout).map(({ length }) => length)).toEqual([6, 1, 0]);
  expect(Object.keys(jsonLines(stdout)[0][0]).join()).toBe("key,level,scope,summary,salience");
  const exported = jsonLines((await project.terra("memory", "export")).stdout);
  expect(exported).toMatchObject(
    dates.map(() => ({ created_at: "2024-03-25T00:00:00.000Z", access_count: 0 })),
  );
  await importing(copy, exported);
  expect(
    await importing(copy, [{ key: "a", content: "x" }, {
      key: "b",
      content: "x",
      created_at: "01/02/2024",
    }]),
  )
    .toMatchObject({ code: 2, stderr: expect.stringMatching(/stdin:2: created_at.*swapped/) });
  expect(
    (await importing(copy, [{ key: "k1", content: "older", created_at: "2020-01-01" }])).stderr,
  ).toContain(
    'newer "k1"',
  );
  expect(jsonLines((await copy.terra("memory", "export")).stdout)).toEqual(exported);
});

test("four processes lose no write, and a stale version is refused", async () => {
  using project = tempProject();
  project.sh(
    `for p in 1 2 3 4; do (for i in 1 2 3 4 5; do ${TERRA} memory add x --key k$p$i; ${TERRA} memory add $p --key shared; done) & done; wait`,
  );
  expect([
    (await keys(project, "@L1[*]")).length,
    (await project.terra("memory", "get", "shared", "--as-json")).json.version,
  ]).toEqual([21, 20]);
  expect(await project.terra("memory", "add", "y", "--key", "shared", "--if-version", "19"))
    .toMatchObject({
      code: 1,
      stderr: expect.stringContaining("version 20"),
    });
});

test("a kill during an import leaves none of it", async () => {
  using project = tempProject({
    "big.jsonl": Array.from(
      { length: 100_000 },
      (_, at) => `{"key":"k${at}","content":"entry number ${at}"}`,
    ).join(
      "\n",
    ),
  }, { git: false });
  const child = project.spawn(["memory", "import", "big.jsonl"]);
  await until(() =>
    statSync(project.path(".terra/memory.db-wal"), { throwIfNoEntry: false })?.size > 500_000
  );
  child.kill("SIGKILL");
  await child.exited;
  expect(await project.terra("memory", "export")).toMatchObject({ code: 0, stdout: "" });
});

test("damaged pointers are rebuilt; a newer or damaged store is reported and left untouched", async () => {
  using project = tempProject();
  await project.terra("memory", "add", "fact", "--key", "k");
  const pointers = project.read(".terra/pointers.toml");
  expect(Bun.TOML.parse(pointers).pointers).toMatchObject([{
    key: "k",
    level: "L1",
    scope: "project",
    summary: "fact",
    access: 0,
  }]);
  project.write(".terra/pointers.toml", pointers.slice(0, -9));
  await keys(project, "fact");
  expect(project.read(".terra/pointers.toml")).toBe(pointers);
  for (
    const [damage, message] of [[
      () =>
        new Database(project.path(".terra/memory.db")).run(
          "PRAGMA user_version = 99; PRAGMA wal_checkpoint(TRUNCATE)",
        ),
      "Upgrade Terra",
    ], [() => project.sh("rm .terra/memory.db*; seq 9999 > .terra/memory.db"), "damaged"]]
  ) {
    damage();
    const before = project.sh("sha256sum .terra/memory.db");
    expect((await project.terra("memory", "add", "x")).stderr).toContain(message);
    const run = await project.run([remember("x")]);
    expect([run.code, run.of("notice")[0].text, run.results[0]]).toEqual([
      0,
      expect.stringContaining(message),
      expect.stringContaining(message),
    ]);
    expect(project.sh("sha256sum .terra/memory.db")).toBe(before);
  }
});

test("model pull checks the sums, and the model then finds by meaning", async () => {
  const header = Buffer.from(
    JSON.stringify({ embeddings: { dtype: "F32", shape: [4, 2], data_offsets: [0, 32] } }),
  );
  const files = {
    "model.safetensors": Buffer.concat([
      Buffer.from(BigUint64Array.of(BigInt(header.length)).buffer),
      header,
      Buffer.from(Float32Array.of(0, 0, 1, 0, 0.9, 0.1, 0, 1).buffer),
    ]),
    "tokenizer.json": Buffer.from(
      JSON.stringify({ model: { vocab: { "[UNK]": 0, car: 1, vehicle: 2, soup: 3 } } }),
    ),
  };
  let corrupt = true;
  using hub = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch({ url }) {
      const name = url.split("/").at(-1);
      if (url.includes("/storage/")) return new Response(corrupt ? "junk" : files[name]);
      const sum = name.endsWith("json")
        ? hash("sha1", `blob ${files[name].length}\0${files[name]}`)
        : hash("sha256", files[name]);
      return new Response(null, {
        status: 302,
        headers: { location: `/storage/${name}`, "x-linked-etag": `"${sum}"` },
      });
    },
  });
  using project = tempProject();
  await importing(project, [{ key: "1", content: "car" }, { key: "2", content: "soup" }]);
  const env = { HF_ENDPOINT: `http://127.0.0.1:${hub.port}` };
  expect(await project.terra("model", "pull", { env })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("checksum"),
  });
  expect(await keys(project, "vehicle")).toEqual([]);
  corrupt = false;
  // The hub's address refuses connections, so only the proxy can have answered.
  const proxied = { HF_ENDPOINT: "http://127.0.0.1:9", HTTP_PROXY: env.HF_ENDPOINT };
  expect(await project.terra("model", "pull", { env: proxied })).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("[####"),
  });
  project.sh("mv ~/.terra/models/embedding ../copy");
  await project.terra("model", "pull", "--from", "../copy");
  expect((await project.terra("memory", "query", "vehicle", "--explain", "--as-json")).json)
    .toMatchObject([{
      key: "1",
      signals: { keyword: 0, semantic: 1 },
    }]);
});

test("sleep proposes the user's corrections, and one can become a rule", async () => {
  using project = tempProject();
  const failing = call("bash", { command: "make missing" });
  await project.chat(["go", "No, never run `git push` here", "/sleep", "/sleep"], [
    failing,
    failing,
    say("ok"),
    say("ok"),
  ]);
  const candidates = (await project.terra("memory", "review", "--as-json")).json;
  const keyOf = (text) => candidates.find(({ content }) => content.includes(text)).key;
  expect([candidates.length, (await keys(project, "@L4[*]")).length]).toEqual([2, 1]);
  const ruled = await project.terra("memory", "review", "--rule", keyOf("git push"));
  expect([ruled.stderr, (await keys(project, "@L6[*]")).length]).toEqual(["", 1]);
  expect((await project.terra("cage", "check", "git push")).stdout).toStartWith("block");
  await project.chat(["/review-memory", "abort", "/review-memory", "e", "There is no such target"]);
  expect((await project.terra("memory", "get", keyOf("make"), "--as-json")).json).toMatchObject({
    level: "L1",
    owner: "user",
    content: "There is no such target",
  });
});

test("a rule that is made in a chat holds there at once", async () => {
  using project = tempProject();
  const typed = ["go", "No, never run `touch` here", "/sleep", "/review-memory", "b", "again"];
  await project.chat(typed, [
    say("ok"),
    say("ok"),
    call("bash", { command: "touch a" }),
    say("ok"),
  ]);
  expect([project.sh("ls"), (await project.terra("cage", "check", "touch a")).stdout])
    .toEqual(["", expect.stringMatching(/^block/)]);
});

test("what only an explorer or the index has shown still comes in full when it matters", async () => {
  using project = tempProject();
  const long = `Deploys need the vpn. ${"It is a long story. ".repeat(12)}Ask for THE-END.`;
  await importing(project, [{ key: "vpn", level: "L1", content: long }]);
  using mock = mockEndpoint([
    call("delegate", { tasks: [{ role: "explorer", task: "Look" }] }),
    call("recall", { query: "vpn" }),
    ...Array(3).fill(say("ok")),
  ]);
  await project.terra("chat", { env: mock.env, stdin: "Hello\nWhy do deploys need the vpn?\n" });
  const [first, , explorer, , last] = mock.requests.map((request) =>
    textOf(request).includes("THE-END")
  );
  expect([first, explorer, last]).toEqual([false, true, true]);
});

test("sleep names a command however it was given, and takes no refusal for a failure", async () => {
  using project = tempProject();
  const [failing, refused] = [
    call("bash", { cmd: "make missing" }),
    call("bash", { command: "touch .terra/x" }),
  ];
  await project.chat(["go", "/sleep"], [failing, refused, failing, refused, say("ok")]);
  const { json } = await project.terra("memory", "review", "--as-json");
  expect(json.map(({ content }) => content)).toEqual([
    "`make missing` keeps failing in this project.",
  ]);
});
