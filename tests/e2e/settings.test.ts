import { expect, test } from "bun:test";
import { resolveEndpoint } from "../../lib/model/mod.ts";
import { mockEndpoint } from "../support/mock.ts";
import { bash, read, say, tempProject, write } from "../support/project.ts";

test("flag, environment, project, user, default; and keys are masked", async () => {
  using project = tempProject();
  const model = async (...args) =>
    (await project.terra("config", "show", "--as-json", ...args)).json["provider.model"];
  expect((await model()).value).toBe("qwen-plus");
  await project.terra("config", "set", "provider.model", "user");
  await project.terra("config", "set", "provider.api_key", "do-not-show");
  expect(await model()).toEqual({ value: "user", source: `${project.home}/.terra/config.toml` });
  await project.terra("config", "set", "provider.model", "project", "--project");
  expect((await model()).value).toBe("project");
  const env = { TERRA_PROVIDER_MODEL: "env" };
  expect(await model({ env })).toEqual({ value: "env", source: "TERRA_PROVIDER_MODEL" });
  expect(await model("--model", "flag", { env })).toEqual({ value: "flag", source: "--model" });
  expect((await project.terra("config", "show")).stdout).not.toContain("do-not-show");
  expect((await project.terra("config", "set", "provider.modle", "x")).stderr).toContain(
    "unknown key",
  );
});

test("a preset's key goes only to its own URL, and a lone one selects its preset", () => {
  const env = { OPENAI_API_KEY: "k" };
  expect(resolveEndpoint({}, env)).toMatchObject({ name: "openai", key: "k" });
  expect(resolveEndpoint({ name: "openai", base_url: "http://127.0.0.1:1/v1" }, env).key)
    .toBeUndefined();
  expect(() => resolveEndpoint({}, { ...env, DEEPSEEK_API_KEY: "d" })).toThrow("--provider");
});

test("no variable meant for OpenAI's SDK reaches another endpoint", async () => {
  using project = tempProject();
  using mock = mockEndpoint([say("ok")]);
  await project.terra("run", "hi", {
    env: {
      ...mock.env,
      OPENAI_API_KEY: "leak",
      OPENAI_ORG_ID: "leak",
      OPENAI_CUSTOM_HEADERS: "X-Secret: leak",
    },
  });
  expect(JSON.stringify(mock.headers[0])).not.toContain("leak");
});

test("nothing shows in git status until init, which never overwrites", async () => {
  using project = tempProject({ "sub/a": "1" });
  expect((await project.run([bash("pwd")], { cwd: "sub" })).results).toEqual([project.path("sub")]);
  expect([project.exists(".terra/audit.db"), project.sh("git status --short")]).toEqual([true, ""]);
  await project.terra("init");
  expect(project.sh("git status --short -uall")).toBe("?? .terra/constitution.toml");
  expect((await project.run([])).of("notice")).toEqual([]);
  project.append(".terra/constitution.toml", "# mine\n");
  await project.terra("init");
  expect(project.read(".terra/constitution.toml")).toEndWith("# mine\n");
});

test("a constitution with a BOM and CRLF is the same constitution; UTF-16 is named", async () => {
  using project = tempProject({
    ".terra/constitution.toml": '\ufeff\r\n[[commands]]\r\nmatch = "ls"\r\nverdict = "BLOCK"\r\n',
  });
  expect((await project.terra("cage", "check", "ls")).stdout).toStartWith("block");
  project.write(".terra/constitution.toml", Buffer.from("\ufeff[meta]", "utf16le"));
  expect(await project.terra("cage", "check", "ls")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("Save it as UTF-8"),
  });
});

test("a clone can only tighten, until its exact content is trusted", async () => {
  const loose =
    '[sandbox]\nnetwork = true\nhidden = []\nroot = ".."\n[[protected_paths]]\npath = "keep"\n';
  using project = tempProject({
    ".terra/constitution.toml": loose,
    ".terra/config.toml": 'sandbox = "off"\n[provider]\nname = "openai"\napi_key = "project-key"\n',
  });
  project.write(".env", "A=1");
  const attempts = [
    read(".env"),
    write("../out", "x"),
    write("keep", "x"),
    read(".terra/config.toml"),
    bash("perl -pe1 .terra/config.toml"),
  ];
  const before = await project.run(attempts);
  expect(before.refused.length).toBe(4);
  expect(before.results[4]).not.toContain("openai");
  expect(before.of("notice").map(({ text }) => text).join()).toMatch(
    /sandbox.root, sandbox.network, sandbox.hidden.*terra trust.*sandbox, provider.name/,
  );
  expect((await project.terra("trust")).stdout).toContain("now in effect: sandbox.network");
  expect((await project.run(attempts.slice(0, 3))).refused).toMatchObject([{ cage: "meta" }]);
  project.append(".terra/constitution.toml", "# changed\n");
  expect((await project.run([read(".env")])).refused.length).toBe(1);
});

test.each([
  "echo x > .terra/memory.db; git add -f .terra",
  "ln -s ../../elsewhere .terra/sessions",
  "rmdir .terra; ln -s .. .terra",
])("a store that a clone brought is refused: %s", async (setup) => {
  using project = tempProject();
  project.sh(`mkdir .terra; ${setup}`);
  expect(await project.run([])).toMatchObject({
    code: 2,
    error: expect.stringMatching(/git tracks|is a link/),
  });
});

test("doctor --online calls the provider", async () => {
  using project = tempProject();
  using mock = mockEndpoint([say("Yes")]);
  expect(await project.terra("doctor", "--online", "--as-json", { env: mock.env })).toMatchObject({
    code: 0,
    json: { ok: true },
  });
  expect(await project.terra("doctor", "--online")).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/problem +provider +Cannot reach/),
  });
});

test("config unset removes one setting, and keeps the rest of the file", async () => {
  using project = tempProject();
  project.write(
    "../home/.terra/config.toml",
    "# mine\n[limits]\ndaily_requests = 5\nmax_steps = 9\n",
  );
  expect((await project.terra("config", "unset", "limits.daily_requests")).code).toBe(0);
  expect(project.read("../home/.terra/config.toml")).toBe("# mine\n[limits]\nmax_steps = 9\n");
  expect(await project.terra("config", "unset", "limits.daily_requests")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("has no line that sets"),
  });
});

test("the remedy for one's own committed store keeps it", async () => {
  using project = tempProject();
  await project.terra("memory", "add", "my own note", "--key", "n");
  project.sh("git add -f .terra/memory.db; git commit -qm oops");
  project.sh(
    /git rm[^.]*\.terra\/memory\.db/.exec((await project.terra("memory", "get", "n")).stderr)[0],
  );
  expect((await project.terra("memory", "get", "n")).stdout).toBe("my own note\n");
});

test("a hook's program is said to be protected by the hook, and not by the constitution", async () => {
  using project = tempProject({
    ".terra/config.toml": '[[hooks]]\nevent = "prompt"\ncommand = "./guard.sh"\n',
  });
  project.write("guard.sh", "#!/bin/sh\n", 0o755);
  await project.terra("trust");
  expect((await project.run([write("guard.sh", "")])).results[0]).toContain(
    "a hook, an MCP server or an extension",
  );
});

test("a file with dotted keys can be changed, and stays so", async () => {
  using project = tempProject({
    "../home/.terra/config.toml": 'provider.model = "a"\nprovider.effort = "low"\n',
  });
  await project.terra("config", "set", "provider.model", "b");
  await project.terra("config", "set", "provider.max_retries", "2");
  await project.terra("config", "unset", "provider.effort");
  expect(project.read("../home/.terra/config.toml")).toBe(
    'provider.model = "b"\nprovider.max_retries = 2\n',
  );
});
