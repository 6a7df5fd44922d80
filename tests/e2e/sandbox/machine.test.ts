import { describe, expect, test } from "bun:test";
import { chmodSync, mkdtempSync, rmSync } from "node:fs";
import { withBubblewrap } from "../../support/bubblewrap.ts";
import { isSleeping, processesIn } from "../../support/processes.ts";
import { bash, isRoot, lacks, LONG, read, say, tempProject, until } from "../../support/project.ts";

const serviceAt = (unix) => Bun.serve({ unix, fetch: () => new Response("served") });

describe.each(["new", "capless"])("under a %s bubblewrap, and an outer cap", (kind) => {
  // Each would end by itself at a few times the limit, and `ulimit` holds an ordinary user below
  // that.
  test.each([
    [
      "max_processes = 60",
      "import os,time\nfor _ in range(400):\n  try: os.fork() or (time.sleep(20), os._exit(0))\n  except OSError: pass\ntime.sleep(20)",
    ],
    [
      "max_memory_mb = 100",
      "import time\nkept = []\nfor _ in range(60): kept.append(b'x' * 10**7); time.sleep(0.005)\ntime.sleep(20)",
    ],
  ])("a command past %s is stopped and named, and the session goes on", async (limit, program) => {
    using project = tempProject({
      "eat.py": program,
      ".terra/constitution.toml": `[sandbox]\n${limit}\n`,
    }, {
      unprivileged: true,
    });
    const env = { PATH: withBubblewrap(project, kind) };
    const through = ["prlimit", "--nproc=2000"];
    const { results } = await project.run([bash("python3 eat.py"), bash("echo on")], {
      env,
      through,
    });
    expect(results).toEqual([expect.stringContaining(`(sandbox.${limit.split(" ")[0]})`), "on"]);
  });
});

test("a Unix socket is named when it is missed, and reached once it is granted", async () => {
  using project = tempProject({ "../run/keep": "" }, { under: "/var/tmp" });
  const path = `${project.base}/run/.s.PGSQL.5432`;
  using _ = serviceAt(path);
  const asking = bash(`curl -sS --unix-socket ${path} localhost/`);
  expect((await project.run([asking])).results[0]).toContain(`sandbox.sockets = ["${path}"]`);
  await project.constitution(`[sandbox]\nsockets = ["${project.base}/run"]\n`);
  expect((await project.run([asking])).results).toEqual(["served"]);
});

test("a variable that a command names and does not get is reported", async () => {
  using project = tempProject();
  const env = { DATABASE: "orders", OWN: "outer" };
  const { results } = await project.run([
    bash('echo "[$DATABASE]"'),
    bash("OWN=1; echo $OWN $UNSET $HOME | wc -w"),
  ], {
    env,
  });
  expect(results).toEqual([
    expect.stringMatching(/^\[\]\n.*\$DATABASE is withheld.*sandbox\.env/),
    "2",
  ]);
});

test("an installed toolchain is read unasked, and the rest of home is not", async () => {
  const files = [
    ".pyenv/versions/3/lib/os.py",
    ".local/share/uv/python/3/os.py",
    ".config/tool/settings.xml",
    "notes.txt",
  ];
  using project = tempProject(Object.fromEntries(files.map((path) => [`../home/${path}`, "text"])));
  const { results } = await project.run(files.map((path) => read(`~/${path}`)));
  expect(results.map((text) => text === "1\ttext")).toEqual([true, true, false, false]);
});

test.skipIf(lacks("root, to be two users", isRoot))(
  "another user's socket in a closed folder stops nothing",
  async () => {
    const folder = mkdtempSync("/var/tmp/terra-test-");
    try {
      using _ = serviceAt(`${folder}/theirs.sock`);
      using ordinary = tempProject({}, { unprivileged: true });
      expect((await ordinary.run([bash("echo confined")])).results).toEqual(["confined"]);
      Bun.spawnSync(["chown", "65534:65534", folder]);
      chmodSync(folder, 0o700);
      using root = tempProject();
      expect((await root.run([bash("echo confined")])).results).toEqual(["confined"]);
    } finally {
      rmSync(folder, { recursive: true });
    }
  },
);

describe.each(["run/s.sock", "run"])("when %s goes just as a sandbox starts", (gone) => {
  test.each([["the first trial", "*--norc*"], ["a command", "*--chdir?/var/*"], [
    "its git",
    "*/core/git*",
  ]])(
    "for %s, the command runs once, and no file is left",
    async (_what, start) => {
      using project = tempProject({ "../run/keep": "" }, { under: "/var/tmp" });
      using _ = serviceAt(`${project.base}/run/s.sock`);
      const removal = `case "$*" in ${start}) rm -rf ${project.base}/${gone} ;; esac`;
      const env = { PATH: withBubblewrap(project, removal) };
      const { results } = await project.run(
        [bash("echo once >> log; git add log; git show :log")],
        { env },
      );
      expect([results, project.exists(`../${gone}`)]).toEqual([["once"], false]);
    },
  );
});

test("a command that only prints what bubblewrap would is not run again", async () => {
  using project = tempProject();
  const line = "bwrap: Can't find source path /absent";
  const { results } = await project.run([bash(`echo once >> log; echo "${line}" >&2; exit 1`)]);
  expect([results, project.read("log")]).toEqual([[expect.stringContaining(line)], "once\n"]);
});

test("a Terra that is killed while its sandbox starts leaves no process", async () => {
  using project = tempProject();
  const script = project.script([bash("sleep 99"), say("Done.")]);
  const left = () => processesIn(project, /bwrap|^sleep/).map(({ line }) => line).join("\n");
  for (let round = 0; round < (LONG ? 60 : 6); round++) {
    const terra = project.spawn(["run", "Go.", "--script", script]);
    // Each round lets it start one more program, and looks without a pause so as to miss few.
    const seen = new Set();
    while (seen.size <= round % 6 && !isSleeping(project)) {
      for (const { pid, line } of processesIn(project, /bwrap/)) seen.add(`${pid} ${line}`);
      await new Promise(setImmediate);
      if (terra.exitCode !== null) throw new Error(await terra.stderr.text());
    }
    terra.kill("SIGKILL");
    await terra.exited;
    await until(() => !left(), left);
  }
  expect(left()).toBe("");
});
