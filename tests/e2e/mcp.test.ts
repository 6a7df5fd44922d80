import { expect, test } from "bun:test";
import { join } from "node:path";
import { browse, protectedServer } from "../support/authorisation.ts";
import { HELLO, install } from "../support/extension.ts";
import { modernAnswer } from "../support/mcp_server.mjs";
import { mockEndpoint, textOf } from "../support/mock.ts";
import { bash, call, read, say, tempProject, write } from "../support/project.ts";

const ODD = join(import.meta.dir, "../support/mcp_server.mjs");
const USER_SETTINGS = "../home/.terra/config.toml";
const withOdd = () =>
  tempProject({ [USER_SETTINGS]: `[mcp.odd]\ncommand = "node"\nargs = ["${ODD}"]\n` });
const warnings = (run) => run.of("notice").map(({ text }) => text).join("\n");

test.concurrent("structured data reaches the model, once", async () => {
  using project = withOdd();
  const { results } = await project.run([call("odd__rows"), call("odd__twice")], "--yes");
  expect(results).toEqual(['2 rows\n{"rows":["amber","birch"]}', '{ "a": 1 }']);
});

test.concurrent("names that would fall together stay apart, the same in every session", async () => {
  using project = withOdd();
  using endpoint = mockEndpoint(() => say("Done."));
  for (const _ of [1, 2]) await project.terra("run", "go", { env: endpoint.env });
  const [first, second] = endpoint.requests.map(({ tools }) =>
    tools.map((tool) => tool.function.name).filter((name) => /^odd__(export|a_|c_)/.test(name))
  );
  expect([first, first.slice(3), first.every(({ length }) => length <= 64)]).toEqual([
    second,
    ["odd__a_b", "odd__c_d"],
    true,
  ]);
  const { results } = await project.run(first.map((name) => call(name)), "--yes");
  expect(results).toEqual(["csv", "pdf", "dot", "underscore", "alone"]);
});

test.concurrent("a server that crashes is started again, three times, and the call is not repeated", async () => {
  using project = withOdd();
  const round = (at) => [call("odd__crash", { at }), call("odd__a_b", { at })];
  const { results } = await project.run([1, 2, 3, 4].flatMap(round), "--yes");
  expect(results[0]).toMatch(/Connection closed[^]*out of memory/);
  expect([1, 3, 5, 7].map((at) => results[at])).toEqual([
    ...Array(3).fill("underscore"),
    expect.stringContaining("stopped 4 times"),
  ]);
  expect(project.read("../crashes")).toBe("xxxx");
  expect((await project.terra("mcp", "list", "--as-json")).json).toEqual([
    { name: "odd", state: "ready", tools: 10, last_error: expect.stringContaining("stopped") },
  ]);
});

test.concurrent(".mcp.json starts nothing until it is trusted, and then works as people write it", async () => {
  const mcpServers = {
    "my odd": {
      type: "STDIO",
      command: "node",
      args: ["mcp_server.mjs", "${WHO:-nobody}"],
      env: { MODE: "${WHO}" },
      note: 1,
    },
    broken: {
      command: "sh",
      args: ["-c", 'touch ../started; echo "no $MY_TOKEN here" >&2'],
      env: { MY_TOKEN: "${MY_TOKEN}" },
    },
    faulty: { url: "nowhere" },
    off: { command: "false", disabled: true },
  };
  using project = tempProject({
    ".mcp.json": `\ufeff${JSON.stringify({ mcpServers }, null, 2).replaceAll("\n", "\r\n")}`,
    "mcp_server.mjs": await Bun.file(ODD).text(),
  });
  project.env.MY_TOKEN = "very-secret-value";
  const states = async () =>
    (await project.terra("mcp", "list", "--as-json")).json.map(({ state }) => state);
  expect(warnings(await project.run([]))).toMatch(
    /server faulty: url[^]*does not start my odd, broken/,
  );
  expect([await states(), project.exists("../started")]).toEqual([
    ["untrusted", "untrusted"],
    false,
  ]);
  await project.terra("trust");
  const run = await project.run([call("my_odd__env"), write("mcp_server.mjs", "")], "--yes");
  expect([run.results[0].split(" ")[0], run.changed]).toEqual(["nobody", []]);
  expect(warnings(run)).toMatch(/broken is not available[^]*no \[masked by Terra\] here/);
  expect(await states()).toEqual(["ready", "failed"]);
  project.append("mcp_server.mjs", "// changed");
  expect(await states()).toEqual(["untrusted", "untrusted"]);
});

test.concurrent("a broken or linked .mcp.json stops nothing else", async () => {
  using project = tempProject({ ".mcp.json": "{ oops", "../outside.json": "very private" });
  expect(await project.run([])).toMatchObject({
    code: 0,
    events: expect.arrayContaining([
      expect.objectContaining({ text: expect.stringContaining("is not JSON") }),
    ]),
  });
  project.sh("ln -sf ../outside.json .mcp.json");
  expect(warnings(await project.run([]))).toBe(
    ".mcp.json is a link out of the workspace, so it is not read.",
  );
});

test.concurrent("servers, hooks and extensions get the network's variables, and none of Terra's keys", async () => {
  using project = withOdd();
  project.append(USER_SETTINGS, '[[hooks]]\nevent = "prompt"\ncommand = "env > ../hook"\n');
  install(
    project,
    "dump",
    `open("${project.base}/extension", "w").write(str(list(os.environ)))\n${HELLO}send("ready")`,
  );
  install(project, "dies", 'sys.exit("needs a newer Python")');
  const needed = {
    HTTPS_PROXY: "http://me:word@127.0.0.1:9",
    NODE_EXTRA_CA_CERTS: "/dev/null",
    UV_INDEX_URL: "x",
  };
  const run = await project.run([call("odd__env")], "--yes", {
    env: { ...needed, OPENAI_API_KEY: "k", TERRA_PROVIDER_API_KEY: "k" },
  });
  for (const names of [run.results[0], project.read("../hook"), project.read("../extension")]) {
    expect([Object.keys(needed).every((name) => names.includes(name)), /API_KEY/.test(names)])
      .toEqual([true, false]);
  }
  expect(warnings(run)).toMatch(/dies has stopped[^]*It said:\n {2}needs a newer Python/);
});

test("OAuth: sign in, call, refresh and sign out; no token reaches the model", async () => {
  using server = await protectedServer();
  using project = tempProject({ [USER_SETTINGS]: `[mcp.far]\nurl = "${server.url}"\n` });
  expect(warnings(await project.run([]))).toContain("terra mcp login far");

  const login = project.spawn(["mcp", "login", "far"]);
  const address = new URL(
    /http\S+/.exec(Buffer.from((await login.stderr.getReader().read()).value))[0],
  );
  expect([address.searchParams.get("code_challenge_method"), address.searchParams.get("resource")])
    .toEqual([
      "S256",
      server.url,
    ]);
  expect(
    (await fetch(`${address.searchParams.get("redirect_uri")}?code=forged&state=guess`)).status,
  ).toBe(400);
  expect(await browse(address)).toContain("close this page");
  expect([await login.exited, await login.stdout.text()]).toEqual([0, "Signed in to far.\n"]);

  const file = project.sh("ls ~/.terra/mcp/sign-in-*");
  const run = await project.run(
    [call("far__token"), read(file), bash(`python3 -c "print(open('${file}').read())"`)],
    "--yes",
  );
  expect([run.results[0], project.sh(`stat -c %a ${file}`)]).toEqual([
    "You are [masked by Terra]",
    "600",
  ]);
  expect(run.results.join()).not.toContain("access_token");
  for (const _ of [1, 2]) {
    server.expire();
    expect((await project.run([call("far__token")], "--yes")).results).toEqual([
      "You are [masked by Terra]",
    ]);
  }
  expect(server.grants).toEqual(["authorization_code", "refresh_token", "refresh_token"]);
  const stored = project.sh("cat .terra/sessions/*");
  expect([...server.seen].filter((token) => stored.includes(token))).toEqual([]);

  await project.terra("mcp", "logout", "far");
  expect((await project.terra("mcp", "list")).stdout).toMatch(/^far +needs login/);
  expect(await project.terra("mcp", "login", "near")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("mcp list"),
  });
});

test.concurrent("servers of the newest revision serve, with their instructions; a damaged tool or skill is left out", async () => {
  using remote = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: async (request) => Response.json(modernAnswer(await request.json())),
  });
  using project = tempProject({
    [USER_SETTINGS]:
      `[mcp.near]\ncommand = "node"\nargs = ["${ODD}", "modern"]\n[mcp.far]\nurl = "${remote.url}"\n`,
    ".agents/skills/bad/SKILL.md": Buffer.from([0xff, 0xfe, 0xfd]),
    ".agents/skills/good/SKILL.md": "---\ndescription: A sound skill\n---\n",
  });
  using endpoint = mockEndpoint([call("near__a_b"), call("far__a_b"), say("Done.")]);
  const { stdout, stderr } = await project.terra("chat", "--yes", {
    env: endpoint.env,
    stdin: "Go.\n/mcp\n/cost\n",
  });
  const sent = textOf(endpoint.requests.at(-1));
  expect(sent.match(/Ask for rows|underscore|A sound skill/g))
    .toEqual(["A sound skill", "Ask for rows", "Ask for rows", "underscore", "underscore"]);
  expect(stderr).toMatch(/near cannot be read, and is left out: damaged/);
  expect(stderr).toMatch(/skills\/bad is left out.*not UTF-8/);
  expect(stdout).toMatch(/near +ready +10 tools\nfar +ready[^]*unknown: 3 requests had no price/);
});
