// Home is closed, and a project's own secrets are hidden. Every secret here is made up.
import { describe, expect, test } from "bun:test";
import { join } from "node:path";
import { withBubblewrap } from "../../support/bubblewrap.ts";
import { mockEndpoint, textOf } from "../../support/mock.ts";
import { bash, read, say, tempProject } from "../../support/project.ts";

const inHome = (files) =>
  Object.fromEntries(Object.entries(files).map(([path, text]) => [`../home/${path}`, text]));
const PRIVATE = [
  "other-project/.env",
  "Documents/taxes.txt",
  ".config/some-tool/login.json",
  ".config/BraveSoftware/Default/Cookies",
  ".cache/google-chrome/Default/Cache",
  ".cache/huggingface/token",
  ".local/share/keyrings/login.keyring",
  ".cargo/credentials.toml",
  "go/src/example.com/work/.env",
  ".bashrc",
  ".python_history",
];
const SETTINGS = {
  ".npmrc": "registry=https://mirror.example/\n//mirror.example/:_authToken=LEAK\n",
  ".m2/settings.xml":
    "<settings><url>https://mirror.example/</url>\n<password>LEAK</password></settings>",
  ".gradle/gradle.properties": "repo=https://mirror.example/\r\nrepoPassword = LEAK\r\n",
  ".config/pip/pip.conf": "[global]\nindex-url = https://me:LEAK@mirror.example/\n",
  ".gitconfig": "[include]\npath = ~/dotfiles/git\n[http]\nextraHeader = Authorization: LEAK\n",
  "dotfiles/git": '[url "https://LEAK@mirror.example/"]\ninsteadOf = x:\n',
};

describe.each(["new", "old", "capless"])("with bubblewrap %s", (kind) => {
  test.concurrent("a script finds nothing private in home, and settings without their credentials", async () => {
    using project = tempProject({
      ...inHome({ ...Object.fromEntries(PRIVATE.map((path) => [path, "LEAK"])), ...SETTINGS }),
      "look.sh": "grep -rsh . ~",
    });
    const env = { PATH: withBubblewrap(project, kind) };
    const { results: [seen] } = await project.run([bash("sh look.sh")], "--yes", { env });
    expect([seen.match(/LEAK/g), seen.match(/mirror.example\//g).length]).toEqual([null, 5]);
  });
});

test.concurrent("a miss is offered by its path, --yes does not open it, and sandbox.readable does", async () => {
  using project = tempProject({
    ...inHome({ "data/set.csv": "1,2" }),
    "test.sh": "cat ~/data/set.csv",
  });
  const steps = [bash("sh test.sh"), bash("cat ~/data/set.csv"), read("~/data/set.csv")];
  const closed = await project.run(steps, "--yes");
  expect([closed.code, closed.results]).toEqual([0, [
    expect.stringContaining(`sandbox.readable = ["${project.home}/data/set.csv"]`),
    expect.stringContaining("needs approval"),
    expect.stringContaining("needs approval"),
  ]]);
  await project.constitution('[sandbox]\nreadable = ["~/data"]');
  expect((await project.run(steps)).results).toEqual(Array(3).fill(expect.stringContaining("1,2")));
});

test.concurrent("a program that is missed is offered with its toolchain, even behind a pipe", async () => {
  using project = tempProject({
    ...inHome({ "tools/lang/lib/core": "" }),
    "test.sh": "~/tools/lang/bin/run",
  });
  project.write("../home/tools/lang/bin/run", "#!/bin/sh\n", 0o755);
  const offer = expect.stringContaining(`sandbox.readable = ["${project.home}/tools/lang"]`);
  const { results } = await project.run([bash("sh test.sh"), bash("sh test.sh 2>&1 | tail -3")]);
  expect(results).toEqual([offer, offer]);
});

test.concurrent("toolchains work from wherever their managers put them, with their variables", async () => {
  using project = tempProject(inHome({
    ".rbenv/versions/3.3/version": "rbenv",
    "apps/lang/lib/version": "prefix",
    "apps/tool-1.0/lib/version": "link",
    "elsewhere/mise/installs/version": "mise",
    "apps/notes.txt": "LEAK",
  }));
  const program = (path, line) =>
    project.write(`../home/${path}`, `#!/bin/sh\n${line}; echo`, 0o755);
  program(".rbenv/shims/one", "cat ~/.rbenv/versions/$RBENV_VERSION/version");
  program("apps/lang/bin/two", "cat ~/apps/lang/lib/version");
  program("apps/tool-1.0/bin/three", "cat ~/apps/tool-1.0/lib/version");
  program(
    ".local/bin/four",
    'cat "$MISE_DATA_DIR"/installs/version; echo "$MISE_GITHUB_TOKEN"; cat ~/apps/notes.txt 2>&-',
  );
  project.sh("cd ~; ln -s ../../apps/tool-1.0/bin/three .local/bin; ln -s apps/lang current");
  const env = {
    PATH: `${
      [".rbenv/shims", "current/bin", ".local/bin"].map((path) => `${project.home}/${path}`).join(
        ":",
      )
    }:/usr/bin:/bin`,
    RBENV_VERSION: "3.3",
    MISE_DATA_DIR: `${project.home}/elsewhere/mise`,
    MISE_GITHUB_TOKEN: "x1",
  };
  expect((await project.run([bash("one; two; three; four")], { env })).results).toEqual([
    "rbenv\nprefix\nlink\nmise",
  ]);
});

test.concurrent("a project's secrets are hidden at any depth, and whenever they appeared", async () => {
  using project = tempProject({
    ".gitignore": "private/\n",
    "test/key.pem": "tracked PRIVATE KEY",
  });
  const names = [
    "id_rsa",
    "credentials.json",
    "terraform.tfvars",
    ".envrc",
    "prod.env",
    "private/a/b/c/d/.env",
  ];
  for (const name of names) project.write(name, "LEAK");
  project.write("server.pem", "LEAK PRIVATE KEY");
  project.write("ca.pem", "a certificate");
  project.write(".npmrc", "fund=false\n//host/:_authToken=LEAK\n");
  project.sh("git remote add origin https://me:LEAK-4-1@example.invalid/a.git");
  const search = bash("grep -rsh . . --exclude-dir=.git; git remote -v");
  using model = mockEndpoint([
    bash("true"),
    () => (project.write("test/far/late.env", "LEAK"), search),
    bash("echo the agents PRIVATE KEY > own.pem"),
    bash("cat own.pem"),
    say("Done."),
  ]);
  await project.terra("run", "Look.", "--model", "m", "--no-stdin", { env: model.env });
  const told = textOf(model.requests.at(-1));
  expect(told).not.toContain("LEAK");
  for (
    const words of [
      "tracked PRIVATE",
      "a certificate",
      "fund=false",
      "the agents PRIVATE",
      "example.invalid",
    ]
  ) {
    expect(told).toContain(words);
  }
});

test.concurrent("what was ignored is not staged because .gitignore changed", async () => {
  using project = tempProject({ ".gitignore": "notes.txt\nlocal/\n" });
  project.sh("mkdir local; touch notes.txt local/a");
  await project.run([
    bash("echo dist > .gitignore; touch new"),
    bash("git add -A; git commit -qm all"),
  ]);
  expect(project.sh("git ls-files")).toBe(".gitignore\nnew");
});

test.concurrent("a socket that begins to listen in mid-session is closed", async () => {
  using project = tempProject({}, { under: "/var/tmp" });
  const path = join(project.base, "late.sock");
  using stack = new DisposableStack();
  const knock =
    `python3 -c 'import socket, os; socket.socket(socket.AF_UNIX).connect(os.path.abspath("../late.sock"))'`;
  const listen = () =>
    stack.adopt(Bun.listen({ unix: path, socket: { data() {} } }), (server) => server.stop(true));
  using model = mockEndpoint([bash("true"), () => (listen(), bash(knock)), say("Done.")]);
  await project.terra("run", "Look.", "--model", "m", "--no-stdin", { env: model.env });
  expect(model.requests.at(-1).messages.at(-1).content).toMatch(
    /Connection refused|Permission denied/,
  );
});

test.concurrent.each([["--yes"], ["--allow", "npm"]])(
  "an install under %s reaches no local service",
  async (...flags) => {
    using project = tempProject();
    let visits = 0;
    using service = Bun.serve({
      hostname: "127.0.0.1",
      port: 0,
      fetch: () => new Response(`${++visits}`),
    });
    const fetches =
      `curl -s localhost:${service.port}; curl -s --noproxy '*' localhost:${service.port}`;
    project.write("../home/bin/npm", `#!/bin/sh\necho "$https_proxy"; ${fetches}`, 0o755);
    const env = { PATH: `${project.home}/bin:${project.env.PATH}` };
    const steps = [bash("npm install"), bash("npm install", { network: true })];
    const { results } = await project.run(steps, ...flags, { env });
    expect([visits, results]).toEqual([0, Array(2).fill(expect.stringMatching(/^http:\/\/127/))]);
  },
);
