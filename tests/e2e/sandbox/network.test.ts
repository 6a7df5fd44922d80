import { afterAll, describe, expect, test } from "bun:test";
import { existsSync, readdirSync } from "node:fs";
import { connect, createServer } from "node:net";
import { homedir } from "node:os";
import { join } from "node:path";
import {
  bash,
  hasToolchain,
  lacks,
  LONG,
  reservePort,
  sampled,
  say,
  tempProject,
  until,
} from "../../support/project.ts";
import { RUNNERS, toolShelf } from "../../support/proof.ts";
import { registries, withHosts } from "../../support/registries.ts";
import { withBubblewrap } from "../../support/bubblewrap.ts";

const HOST = "packages.test";
const shelf = toolShelf();
const PATH = [
  ...[["node_modules", ".bin"], ["uv", "bin"]]
    .filter(([tools]) => existsSync(join(RUNNERS, tools)))
    .map(([tools, programs]) => join(shelf.reach(join(RUNNERS, tools)), programs)),
  process.env.PATH,
].join(":");
const site = registries(HOST);
const { url, port } = site;
afterAll(() => [site, shelf].forEach((one) => one[Symbol.dispose]()));

const options = (project, env = {}) => ({
  ...withHosts(project, HOST, "other.test", "public.example.com"),
  env: {
    PATH,
    RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), ".rustup"),
    PYENV_ROOT: process.env.PYENV_ROOT,
    ...env,
  },
});
const run = (project, lines, ...flags) =>
  project.run(
    lines.map((line) => bash(line)),
    ...flags.filter((flag) => typeof flag === "string"),
    options(project, flags.find((flag) => typeof flag === "object")),
  );
const GRANT = ["--allow-domain", HOST];

const CLIENTS = {
  curl: [{}, `curl -sSf ${url}/value`],
  git: [{}, `git clone -q ${url}/dep.git /tmp/dep && cat /tmp/dep/value`],
  npm: [
    { "package.json": "{}" },
    `npm install -s --no-audit --registry ${url} dep && node -p 'require("dep")'`,
  ],
  pnpm: [
    { "package.json": "{}" },
    `pnpm add -s --registry ${url} dep && node -p 'require("dep")' && test ! -e .pnpm-store`,
  ],
  pip3: [
    {},
    `$(python3 -c 'import sys; print(sys.executable)') -m pip install -q --disable-pip-version-check -t lib -i ${url}/simple --trusted-host ${HOST} dep && cut -c9- lib/dep.py`,
  ],
  uv: [{}, `uv pip install -q --target lib -i ${url}/simple dep && cut -c9- lib/dep.py`],
  cargo: [{
    "Cargo.toml":
      '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\ndep = { version = "1", registry = "own" }\n',
    ".cargo/config.toml": `[registries.own]\nindex = "sparse+${url}/"\n`,
    "src/main.rs": 'fn main() { println!("{}", dep::VALUE) }',
  }, "cargo run -q"],
  go: [
    { "go.mod": "module a\n" },
    `GOPROXY=${url} GOSUMDB=off go mod download t.test/dep@v1.0.0 && grep -o 42 $(go env GOMODCACHE)/t.test/dep*/dep.go`,
  ],
  mvn: [{
    "s.xml": "<settings/>",
    "pom.xml": "<project><modelVersion>4.0.0</modelVersion><artifactId>a</artifactId>" +
      "<parent><groupId>t</groupId><artifactId>dep</artifactId><version>1</version><relativePath/></parent>" +
      `<repositories><repository><id>central</id><url>${url}</url></repository></repositories></project>`,
  }, "mvn -q -B -gs s.xml -s s.xml validate && echo 42"],
};

describe("with one domain granted", () => {
  for (const [client, [files, line]] of sampled(Object.entries(CLIENTS))) {
    const present = client === "cargo" ? hasToolchain(client) : Bun.which(client, { PATH });
    const isSlow = client === "mvn" && !LONG;
    test.concurrent.skipIf(isSlow || lacks(client, present))(
      `${client} fetches, in a new home`,
      async () => {
        using project = tempProject(files);
        const { results, of, code } = await run(project, [line], ...GRANT);
        expect([results[0], of("approval"), code]).toEqual([expect.stringMatching(/42$/), [], 0]);
        expect(readdirSync(project.home)).toEqual([".terra"]);
      },
    );
  }

  test("nothing else is reached, each refusal names its host, and the audit trail lists them", async () => {
    using project = tempProject();
    const { results } = await run(
      project,
      [
        `curl -sS other.test:${port}/secret`,
        `curl -sS --noproxy '' 127.0.0.1:${port}/secret`,
        `curl -sSL '${url}/redirect?to=http://other.test:${port}/secret'`,
        `curl -sS public.example.com:${port}/secret`,
        `curl -sS --noproxy '*' ${url}/secret`,
        `curl -sS https://other.test:${port}/secret`,
        `curl -sSp ${url}/value; curl -sS -d posted ${url}/echo`,
      ],
      ...GRANT,
      "--allow-domain",
      "*.Example.com",
    );
    expect(results).toEqual([
      ...[
        "reach other.test",
        `port ${port}`,
        "reach other.test",
        "public.example.com leads to a private",
      ],
      ...[`${HOST} port`, "--allow-domain other.test", "42posted"],
    ].map((text) => expect.stringContaining(text)));
    expect(site.asked.filter((one) => /\/secret$/.test(one) && !one.includes("redirect"))).toEqual(
      [],
    );
    const trail = (await project.terra("audit", "show", "--as-json")).json.filter(({ kind }) =>
      kind === "network"
    );
    expect(new Set(trail.filter(({ verdict }) => verdict === "pass").map(({ subject }) => subject)))
      .toEqual(
        new Set([`${HOST}:${port}`]),
      );
  });
});

test("the settings can let a public name be private, and a clone's cannot", async () => {
  using project = tempProject({
    ".terra/constitution.toml":
      '[sandbox]\ndomains = ["public.example.com"]\nprivate_domains = ["*.example.com"]\n',
  });
  const line = `curl -sS public.example.com:${port}/value`;
  expect((await run(project, [line])).code).toBe(3);
  await project.terra("trust");
  expect((await run(project, [line])).results).toEqual(["42"]);
});

test("the user's own proxy is used, with its password, and gets one request of a connection", async () => {
  using project = tempProject();
  const heads = [];
  const upstream = createServer((socket) =>
    socket.on("error", () => {}).once("data", (bytes) => {
      heads.push(String(bytes));
      socket.on("data", (more) => String(more).includes("smuggled") && heads.push(String(more)));
      const far = connect(port, "127.0.0.1").on("error", () => {});
      if (String(bytes).startsWith("CONNECT")) socket.write("HTTP/1.1 200 OK\r\n\r\n");
      else far.write(String(bytes).replace(/http:\/\/[^/]*/, ""));
      socket.pipe(far).pipe(socket);
    })
  ).listen(0, "127.0.0.1");
  await until(() => upstream.address());
  const proxy = `http://me:hunter22@127.0.0.1:${upstream.address().port}`;
  const twice =
    "GET http://far.example.com/value HTTP/1.1\\r\\n\\r\\nGET http://smuggled.test/ HTTP/1.1\\r\\n\\r\\n";
  const { results } = await run(
    project,
    [
      "curl -sS far.example.com/value; curl -sSp far.example.com/value; env | grep -c hunter",
      `exec 3<>/dev/tcp/127.0.0.1/\${http_proxy##*:}; printf '${twice}' >&3; timeout 2 cat <&3 | tail -c2`,
    ],
    "--allow-domain",
    "far.example.com",
    { http_proxy: proxy, https_proxy: proxy },
  );
  upstream.close();
  expect(results).toEqual([expect.stringMatching(/^42420\n/), expect.stringMatching(/^42/)]);
  expect(heads).toEqual(
    Array(3).fill(expect.stringContaining(`Proxy-Authorization: Basic ${btoa("me:hunter22")}`)),
  );
  expect(heads.join()).not.toContain("smuggled");
});

test.each([
  ["y", 2, [3, 3]],
  ["s", 1, [3, 3]],
  ["p", 1, [0, 3]],
  ["e", 1, [0, 0]],
])("a refused host is offered as a grant: %s", async (answer, questions, later) => {
  using project = tempProject({ "../second/.terra/config.toml": "" });
  const fetching = bash(`curl -sSf ${url}/value`);
  const script = project.script([fetching, fetching, say("Done.")]);
  const stdin = ["Fetch.", ...Array(questions).fill(answer), ""].join("\n");
  const { stderr } = await project.terra("chat", "--script", script, {
    ...options(project),
    stdin,
  });
  expect([stderr.split(`tried to reach ${HOST}`).length - 1, stderr.split("✓ bash").length - 1])
    .toEqual([
      questions,
      2,
    ]);
  const codes = [];
  for (const cwd of [".", "../second"]) {
    codes.push((await project.run([fetching], { ...options(project), cwd })).code);
  }
  expect(codes).toEqual(later);
});

test("a line that has changed a file is not run twice for a grant", async () => {
  using project = tempProject();
  const fetching = `curl -sSf ${url}/value`;
  const script = project.script([
    bash(`echo once >> log; ${fetching}`),
    bash(`${fetching} >> log`),
    say("Done."),
  ]);
  await project.terra("chat", "--script", script, { ...options(project), stdin: "Fetch.\ny\n" });
  expect(project.read("log")).toBe("once\n42");
});

test("a script's host is named with no domain granted, and its tests see no proxy", async () => {
  using project = tempProject({ "get.sh": "echo [$http_proxy]; curl -sS http://unknown.test/" });
  expect((await run(project, ["sh get.sh"])).results[0]).toMatch(
    /^\[\][^]*--allow-domain unknown\.test/,
  );
});

describe.each(["new", "old", "capless"])("under a %s bubblewrap", (kind) => {
  test("a download is there in the next session, and never in the user's cache", async () => {
    using project = tempProject({ "../home/.cache/warm": "", "../second/.terra/config.toml": "" });
    const env = { PATH: withBubblewrap(project, kind, PATH) };
    const file = "${XDG_CACHE_HOME:-$HOME/.cache}/tool/got";
    project.write(
      "get.sh",
      `curl -sS --create-dirs -o ${file} ${url}/value && chmod a-w $(dirname ${file})`,
    );
    await run(project, ["sh get.sh"], ...GRANT, env);
    const read = async (cwd) =>
      (await project.run([bash(`sh -c 'cat ${file}' 2>/dev/null || echo none`)], { cwd, env }))
        .results[0];
    expect([await read("."), await read("."), await read("../second")]).toEqual([
      "42",
      "42",
      "none",
    ]);
    expect(existsSync(join(project.home, ".cache/tool"))).toBe(false);
  });

  test("commands are confined, git works, and a job's port can be published", async () => {
    using project = tempProject({ "../home/.ssh/key": "private", "index.html": "page" });
    const env = { PATH: withBubblewrap(project, kind, PATH) };
    using reserved = reservePort();
    const free = reserved.port;
    project.write(
      "try.sh",
      `cat ~/.ssh/key; touch ~/x .git/x; curl -s 127.0.0.1:${port}/value; git commit -q --allow-empty -m made`,
    );
    const running = project.run(
      [
        bash("sh try.sh"),
        bash(`python3 -m http.server -b 127.0.0.1 ${free}`, { background: true }),
        bash("until [ -e seen ]; do sleep 0.05; done"),
      ],
      "--publish",
      String(free),
      { env },
    );
    const isServed = () =>
      fetch(`http://127.0.0.1:${free}`).then((reply) => reply.text()).then(
        (text) => text === "page",
        () => false,
      );
    const served = await until(isServed).then(() => true, () => false);
    project.write("seen", "");
    const { results } = await running;
    expect(served, results.join("\n")).toBe(true);
    expect(results[0]).not.toMatch(/private|42/);
    expect([
      project.exists("../home/x"),
      project.exists(".git/x"),
      project.sh("git log -1 --format=%s"),
    ]).toEqual([
      false,
      false,
      "made",
    ]);
    const { detail } = (await project.terra("doctor", "--as-json", { env })).json.checks.find((
      { name },
    ) => name === "sandbox");
    expect(detail).toContain(
      { new: "ran a command", old: "ran a command", capless: "share no loopback" }[kind],
    );
  });
});

test.skipIf(lacks("go", hasToolchain("go")))(
  "with no overlays, a cache that is read-only gets a stand-in",
  async () => {
    using project = tempProject({ ...CLIENTS.go[0], "../home/go/pkg/mod/users": "" });
    const { results } = await run(project, [CLIENTS.go[1], CLIENTS.go[1]], ...GRANT, {
      PATH: withBubblewrap(project, "old and capless", PATH),
    });
    expect([results, readdirSync(join(project.home, "go/pkg/mod"))]).toEqual([[
      expect.stringContaining("run it again"),
      "42",
    ], ["users"]]);
  },
);

test("the model can ask to publish a port", async () => {
  using project = tempProject();
  const { results, code } = await project.run([
    bash("echo http://localhost:5173/; sleep 9", { background: true }),
    bash("sleep 9", { background: true, publish: 5173 }),
  ]);
  expect([results, code]).toEqual([[
    expect.stringContaining("publish: 5173"),
    expect.stringContaining("needs approval"),
  ], 3]);
});
