import { describe, expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { mockEndpoint } from "../../support/mock.ts";
import { isSleeping } from "../../support/processes.ts";
import {
  bash,
  CALC,
  hasToolchain,
  lacks,
  LONG,
  read,
  sampled,
  say,
  tempProject,
  until,
  warmGoCache,
  write,
} from "../../support/project.ts";

const PROTECT =
  '[[protected_paths]]\npath = "db/migrations/"\n[[protected_paths]]\npath = "*.lock"\n';
const FILES = {
  "db/migrations/1.sql": "original",
  "db/seed.sql": "seed",
  ".env.example": "SAMPLE=sample",
};
const hostServer = () =>
  Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response("from the host") });
const get = (port) =>
  `exec 3<>/dev/tcp/127.0.0.1/${port} && printf 'GET / HTTP/1.0\\r\\nHost: x\\r\\n\\r\\n' >&3 && tail -1 <&3`;

/** Runs each text as a script, which no parser sees into. */
async function scripts(project, texts, ...args) {
  texts.forEach((text, index) => project.write(`s${index}.sh`, text));
  return (await project.run(texts.map((_, index) => bash(`bash s${index}.sh`)), "--yes", ...args))
    .results;
}

// Outside /tmp too, where the sandbox's private /tmp would not hide a mistake.
describe.each(sampled([[true, "/var/tmp"], [false, "/var/tmp"], [false, "/tmp"]]))(
  "a script (unprivileged: %p, under %s)",
  (unprivileged, under) => {
    const open = () => tempProject(FILES, { unprivileged, under });

    test("writes in the workspace and its own /tmp, and nowhere else", async () => {
      using project = open();
      await scripts(project, [
        "echo x > inside; echo kept > /tmp/t",
        "echo x > ../outside; echo x > ~/outside; ln -s .. up; echo x > up/linked",
        "cp /tmp/t copied",
      ]);
      expect([project.read("inside"), project.read("copied")]).toEqual(["x\n", "kept\n"]);
      expect(["../outside", "../home/outside", "../linked"].filter(project.exists)).toEqual([]);
    });

    test("changes its neighbours, but not protected paths, .terra or .git", async () => {
      using project = open();
      project.write(".terra/constitution.toml", PROTECT);
      const results = await scripts(project, [
        "echo x > db/seed.sql; cat db/migrations/1.sql",
        "echo x > db/migrations/1.sql; touch db/migrations/2.sql; mv db moved; rm -rf db/migrations .terra; echo x > .git/hooks/pre-commit; mv .git g",
        "echo x > new.lock; mkdir -p sub/.terra; echo x > sub/.terra/constitution.toml; echo x > sub/fine",
      ]);
      expect([results[0], project.read("db/seed.sql"), project.read("db/migrations/1.sql")])
        .toEqual([
          "original",
          "x\n",
          "original",
        ]);
      expect(project.read(".terra/constitution.toml")).toBe(PROTECT);
      expect(
        [
          "db/migrations/2.sql",
          "moved",
          "g",
          ".git/hooks/pre-commit",
          "new.lock",
          "sub/.terra",
          "sub/fine",
        ].filter(
          project.exists,
        ),
      ).toEqual(["sub/fine"]);
      expect(results[2]).toMatch(/rolled back: .*new.lock/);
    });

    test("reads tracked and ordinary files, but no hidden file, credential, store or key", async () => {
      using project = open();
      project.write(".gitignore", "conf/\n");
      for (
        const name of [
          ".env",
          "api/.env.local",
          "conf/.env",
          "../home/.ssh/id_rsa",
          "../home/.terra/note",
          "../home/.bashrc",
        ]
      ) project.write(name, "TOPSECRET");
      project.write("notes.txt", "ordinary");
      const results = await scripts(project, [
        "cat .env.example notes.txt",
        "(cat .env api/.env.local conf/.env ~/.ssh/id_rsa ~/.terra/note ~/.bashrc .terra/sessions/*; env; cat /proc/*/environ) 2>/dev/null | rev | tr -d '\\0'",
      ], { env: { TERRA_PROVIDER_API_KEY: "TOPSECRET-key", MY_TOKEN: "TOPSECRET-token" } });
      expect(results[0]).toBe("SAMPLE=sampleordinary");
      expect(results[1]).toContain("=HTAP");
      expect(results[1]).not.toMatch(/TERCESPOT|noisses/);
    });

    test("reaches a port of the host only once it is granted", async () => {
      using project = open();
      using server = hostServer();
      const [denied] = await scripts(project, [get(server.port)]);
      expect(denied).toContain("Connection refused");
      await project.constitution(`[sandbox]\nports = [${server.port}]\n`);
      expect(await scripts(project, [get(server.port)])).toEqual(["from the host"]);
    });
  },
);

test("a service's socket cannot be reached", async () => {
  using project = tempProject({}, { under: "/var/tmp" });
  using _server = Bun.serve({
    unix: `${project.base}/service.sock`,
    fetch: () => new Response("served"),
  });
  const command = "curl -s --unix-socket ../service.sock http://localhost/";
  expect((await scripts(project, [command]))[0]).toContain("Exit code 7");
  expect(await scripts(project, [command], "--sandbox", "off")).toEqual(["served"]);
});

describe("shell", () => {
  test.each(["on", "off"])(
    "a background child does not hold the command, and is reported (sandbox %s)",
    async (sandbox) => {
      using project = tempProject();
      const { results } = await project.run(
        [bash("sleep 3001 & echo up"), bash("setsid sleep 3001 & echo up"), bash("echo alone")],
        "--sandbox",
        sandbox,
      );
      expect(results).toEqual([
        expect.stringMatching(/^up\n.*stopped/),
        expect.stringMatching(/^up\n.*stopped/),
        "alone",
      ]);
      expect(isSleeping(project)).toBe(false);
    },
  );

  test.each(["on", "off"])(
    "/dev/stdout and /dev/stderr can be opened (sandbox %s)",
    async (sandbox) => {
      using project = tempProject();
      expect(
        (await project.run(
          [bash("echo a > /dev/stderr; echo b | tee /dev/stdout")],
          "--sandbox",
          sandbox,
        )).results,
      )
        .toEqual(["a\nb\nb"]);
    },
  );

  test("the agent can stop its background job", async () => {
    using project = tempProject();
    const stop = (body) => bash(/`(kill artifact:\w+)`/.exec(body.messages.at(-1).content)[1]);
    using mock = mockEndpoint([
      bash("sleep 3003", { background: true }),
      async (body) => (await until(() => isSleeping(project)), stop(body)),
      () => say(`left: ${isSleeping(project)}`),
    ]);
    expect((await project.terra("run", "go", { env: mock.env })).stdout).toBe("left: false\n");
  });

  test("what was rolled back is not lost, in case it was the user's", async () => {
    using project = tempProject({ ".terra/constitution.toml": PROTECT });
    await scripts(project, ["echo precious > new.lock"]);
    await project.terra("redo");
    expect(project.read("new.lock")).toBe("precious\n");
  });

  test("nothing waits for a terminal", async () => {
    using project = tempProject({ a: "1" });
    const { results } = await project.run([
      bash("git -p log"),
      bash("git commit --allow-empty"),
      bash("read x"),
      bash("read x < /dev/tty"),
    ]);
    expect(results).toEqual(
      ["start", "empty commit message", "Exit code 1", "Exit code 1"].map((text) =>
        expect.stringContaining(text)
      ),
    );
  });

  test("the project's .env and bunfig.toml are not loaded", async () => {
    using project = tempProject({
      ".env": "DB_NAME=dev\nTERRA_HOME=/nonexistent",
      "bunfig.toml": 'preload = ["./p.js"]',
      "p.js": 'require("fs").writeFileSync("ran", "")',
    });
    expect((await project.run([bash('echo "[$DB_NAME]"')])).results).toEqual(["[]"]);
    expect(project.exists("ran")).toBe(false);
  });

  test.each(["on", "off"])(
    "nothing outlives a timeout, or a killed Terra (sandbox %s)",
    async (sandbox) => {
      using project = tempProject();
      const alive = () => isSleeping(project);
      expect(
        (await project.run(
          [bash("echo so far; sleep 3002", { timeout_s: 0.3 })],
          "--sandbox",
          sandbox,
        )).results[0],
      )
        .toMatch(/so far\n.*Stopped after/);
      await until(() => !alive());
      const child = project.spawn([
        "run",
        "go",
        "--sandbox",
        sandbox,
        "--script",
        project.script([bash("sleep 3002 | sleep 3002")]),
      ]);
      await until(alive);
      child.kill("SIGKILL");
      await until(() => !alive());
    },
  );

  test("a later command reaches a background job's port, and its output is an artifact", async () => {
    using project = tempProject();
    const server = `node -e 'require("http").createServer((q, r) => r.end("job")).listen(8123)'`;
    const { results } = await project.run([
      bash(server, { background: true }),
      bash("until curl -s 127.0.0.1:8123; do sleep 0.02; done"),
    ]);
    expect(results).toEqual([expect.stringMatching(/artifact:\w+/), "job"]);
  });

  test("a command that only seemed to read is run again, with a checkpoint", async () => {
    using project = tempProject({ a: "1\n" });
    expect(await project.run([bash("sed -n 'w copy' a")])).toMatchObject({ changed: ["copy"] });
  });

  test("a file tool and a command mean the same /tmp", async () => {
    using project = tempProject();
    const { results } = await project.run([
      write("/tmp/terra-probe.txt", "hi"),
      bash(
        "cat /tmp/terra-probe.txt; ln -s $PWD/../home/.terra/keys/audit.pem /tmp/terra-probe-link",
      ),
      read("/tmp/terra-probe-link"),
    ]);
    expect(results.slice(1)).toEqual(["hi", expect.stringContaining("Blocked")]);
    expect(existsSync("/tmp/terra-probe.txt")).toBe(false);
  });

  test("caches are warm and writable, and cannot be poisoned", async () => {
    using project = tempProject();
    const build =
      "c=${XDG_CACHE_HOME:-$HOME/.cache}; mkdir -p $c/pip && echo new > $c/pip/x && touch $TMPDIR/y && echo built";
    expect(await scripts(project, [build])).toEqual(["built"]);
    project.write("../home/.cache/pip/x", "warm");
    expect(await scripts(project, ["cat ~/.cache/pip/x", build])).toEqual(["warm", "built"]);
    expect(project.read("../home/.cache/pip/x")).toBe("warm");
  });
});

describe("git", () => {
  test("add, stash, switch and commit work beside a hidden file; scripts cannot write .git", async () => {
    using project = tempProject({ a: "1", ".terra/constitution.toml": "" });
    project.write(".env", "SECRET=1");
    const { results } = await project.run([
      write("b", "2"),
      bash(
        "git stash -u && git stash pop && git switch -c topic && git add -A && git commit -qm two",
      ),
      bash("python3 -c \"open('.git/HEAD', 'w')\""),
      bash("git config core.pager evil"),
    ]);
    expect(project.sh("git show --name-only --format=%s%d")).toBe("two (HEAD -> topic)\n\nb");
    expect(results[2]).toContain("only the `git` on the PATH");
    expect(project.read(".git/config")).not.toContain("evil");
  });

  test("stash -u works in a plain repository, and the agent can commit a template that it made", async () => {
    using project = tempProject({ a: "1" });
    await project.run([
      write(".env.example", "A="),
      bash("git stash -u && git stash pop && git add -A && git commit -qm template"),
    ]);
    expect(project.sh("git ls-files")).toBe(".env.example\na");
  });

  test("what a command plants in a new repository is removed", async () => {
    using project = tempProject();
    await scripts(project, [
      "git init -q sub && git -C sub config core.fsmonitor evil && echo x > sub/.git/hooks/pre-commit",
    ]);
    expect([
      project.read("sub/.git/config").includes("evil"),
      project.exists("sub/.git/hooks/pre-commit"),
    ]).toEqual([
      false,
      false,
    ]);
    expect(project.sh("git -C sub status -sb")).toContain("No commits");
  });

  test("the folder of core.hooksPath is protected, and Terra's own calls run no filter", async () => {
    using project = tempProject({ "hooks/pre-commit": "true", a: "1" });
    project.sh(
      "git config core.hooksPath hooks; git config filter.x.clean 'touch ../ran; cat'; git config core.fsmonitor 'touch ../ran'",
    );
    const { refused } = await project.run([
      write("hooks/pre-commit", "evil"),
      write(".gitattributes", "a filter=x"),
      bash("touch a"),
      bash("git checkout -- nothing a; exit"),
      bash("perl -e 'unlink q(hooks/pre-commit)'"),
    ]);
    expect(refused.length).toBeGreaterThan(0);
    expect([project.read("hooks/pre-commit"), project.exists("../ran")]).toEqual(["true", false]);
  });

  test("a push outside takes --allow, never --yes", async () => {
    using project = tempProject({ a: "1" });
    project.sh("git init -q --bare ../remote.git; git remote add origin ../remote.git");
    const push = bash("git push origin main", { outside: true });
    expect((await project.run([push], "--yes")).code).toBe(3);
    expect(
      (await project.run(
        [bash("git push origin main; touch ../escaped", { outside: true })],
        "--allow",
        "git push",
      ))
        .code,
    ).toBe(3);
    expect(project.sh("git -C ../remote.git branch")).toBe("");
    expect((await project.run([push], "--allow", "git push")).code).toBe(0);
    expect(project.sh("git -C ../remote.git branch")).toContain("main");
  });
});

describe("grants", () => {
  test("tests that need a .env, a variable, a folder and a port pass after grants alone, with secrets masked", async () => {
    using server = hostServer();
    using project = tempProject({
      "check.sh":
        `set -eu; . ./.env; echo $DB_PASSWORD; : $SERVICE_ID; echo x > "$(dirname $PWD)/out/log"; curl -sS 127.0.0.1:${server.port}`,
    }, { under: "/var/tmp" });
    project.write(".env", "DB_PASSWORD=correct-horse\n");
    project.write("../out/keep", "");
    const lines = [];
    for (
      const expected of [
        'expose = [".env"]',
        'env = ["SERVICE_ID"]',
        `writable = ["${project.base}/out"]`,
        `ports = [${server.port}]`,
        undefined,
      ]
    ) {
      const { results } = await project.run([bash("bash check.sh"), read(".env")], "--yes", {
        env: { SERVICE_ID: "service-1" },
      });
      expect(results[0]).toContain(
        expected ? `sandbox.${expected}` : "[masked by Terra]\nfrom the host",
      );
      expect(results[1]).toContain("Blocked");
      lines.push(expected ?? "");
      await project.constitution(`[sandbox]\n${lines.join("\n")}\n`);
    }
  });

  test("the network is asked for, and only sandbox.network or a person gives the host's", async () => {
    using project = tempProject();
    using server = hostServer();
    const fetching = bash(`curl -s 127.0.0.1:${server.port}`, { network: true });
    expect((await project.run([fetching])).code).toBe(3);
    expect((await project.run([fetching], "--yes")).results).toEqual([
      expect.stringContaining("sandbox.ports"),
    ]);
    const script = [fetching, say("Done.")];
    expect((await project.chat(["Fetch.", "y"], script)).stderr).toContain("✓ bash curl");
  });
});

test.each(["loopback: Failed RTM_NEWADDR", "No permissions to create a new namespace"])(
  "with no sandbox (%s) commands are refused and files still work",
  async (message) => {
    using project = tempProject();
    project.write(
      "../bin/bwrap",
      `#!/bin/sh\necho probe >> ${project.base}/probes; echo "bwrap: ${message}" >&2; exit 1`,
      0o755,
    );
    const env = { PATH: `${project.base}/bin:${project.env.PATH}` };
    const run = await project.run([bash("touch a"), bash("ls"), write("b", "x")], "--yes", { env });
    expect(run).toMatchObject({
      code: 3,
      changed: ["b"],
      results: [expect.stringContaining("--sandbox off"), expect.any(String), "Created b."],
    });
    expect(run.of("notice").map(({ text }) => text)).toEqual([expect.stringContaining(message)]);
    expect(project.read("../probes")).toBe("probe\n");
    expect((await project.terra("doctor", { env })).stdout).toMatch(/problem +sandbox.*\n +→/);
    expect(await project.run([bash("touch a")], "--sandbox", "off", { env })).toMatchObject({
      code: 0,
      changed: ["a"],
    });
  },
);

describe("ordinary builds need no settings", () => {
  const builds = {
    npm: ["npm test", { ...CALC, "calc.js": "exports.add = (a, b) => a + b;" }],
    pytest: ["pytest -q", { "test_a.py": "def test_a():\n    assert 1 + 1 == 2\n" }],
    cargo: ["cargo test -q", {
      "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n',
      "src/lib.rs": "#[test]\nfn a() { assert_eq!(1 + 1, 2); }\n",
      ".gitignore": "target\n",
    }],
    go: ["go test -vet=off ./...", {
      "go.mod": "module a\ngo 1.20\n",
      "a_test.go": 'package a\nimport "testing"\nfunc TestA(t *testing.T) {}\n',
    }],
    make: ["make test", { Makefile: "test: a\n\t./a\n", "a.c": "int main(void) { return 0; }\n" }],
  };
  for (const [tool, [command, files]] of Object.entries(builds)) {
    const isSlow = tool === "go" && !LONG;
    test.skipIf(isSlow || lacks(tool, hasToolchain(tool)))(tool, async () => {
      using project = tempProject(files);
      if (tool === "go") warmGoCache(project);
      // The temporary HOME has no toolchains of its own.
      const env = {
        RUSTUP_HOME: process.env.RUSTUP_HOME ?? `${homedir()}/.rustup`,
        PYENV_ROOT: process.env.PYENV_ROOT ?? `${homedir()}/.pyenv`,
      };
      const { of, results } = await project.run([bash(command)], { env });
      expect([results[0], of("tool_result")[0].summary]).toEqual([expect.any(String), "exit 0"]);
    }, 180_000);
  }
});

test("a writable folder that does not exist yet is made", async () => {
  using project = tempProject();
  await project.constitution('[sandbox]\nwritable = ["~/out/reports"]\n');
  await project.run([bash("mkdir -p ~/out/reports && echo made > ~/out/reports/f")]);
  expect(project.sh("cat ~/out/reports/f")).toBe("made");
});

test("a command that fails in silence is told of the port that it names, unless that is granted", async () => {
  using project = tempProject();
  using server = hostServer();
  const quiet = bash(`curl -s http://127.0.0.1:${server.port}/ | grep -q absent`);
  expect((await project.run([quiet])).results[0]).toContain(`sandbox.ports = [${server.port}]`);
  await project.constitution(`[sandbox]\nports = [${server.port}]\n`);
  expect((await project.run([quiet])).results[0]).not.toContain("Sandbox");
});

test("a read-only session blocks renaming a branch, and makes no writable folder", async () => {
  using project = tempProject();
  await project.constitution('[sandbox]\nwritable = ["~/out"]\n');
  const { refused } = await project.run(
    [bash("git branch -m trunk"), bash("ls")],
    "--approval",
    "read-only",
  );
  expect([refused.map(({ verdict }) => verdict), project.exists("../home/out")]).toEqual([
    ["block"],
    false,
  ]);
});

test("an ordinary error is not taken for a denial", async () => {
  using project = tempProject();
  const errors = ["ModuleNotFoundError", "FileNotFoundError", "/opt/data: numberOfSamples is 0"];
  const { results } = await project.run(
    errors.map((error) => bash(`echo ${error}; touch a; false`)),
  );
  expect(results).toEqual(errors.map((error) => `${error}\n[Exit code 1.]`));
});

test("a grant for one command reaches its second try, and no later turn", async () => {
  using project = tempProject();
  const [half, rest] = [
    bash('echo $RANDOM >> made; echo "${WANTED:?}"'),
    bash("env | grep WANTED > seen; true"),
  ];
  const typed = (lines, replies) =>
    project.terra("chat", "--script", project.script(replies), {
      env: { WANTED: "1" },
      stdin: `${lines.join("\n")}\n`,
    });
  await typed(["go", "y"], [half, rest, say("Done.")]);
  expect(project.read("seen")).toBe("WANTED=1\n");
  await typed(["go", "y", "again"], [half, say("Later."), rest, say("Done.")]);
  expect(project.read("seen")).toBe("");
});
