import { afterAll, expect, test } from "bun:test";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { pathsBelow, stat } from "../../lib/base/disk/files.ts";
import { narrowingTo } from "../../lib/proof/probes/narrowing.ts";
import { GOING_ON } from "../../lib/proof/runners/runner.ts";
import { runnersFor } from "../../lib/proof/runners/table.ts";
import { Instruments } from "../../lib/proof/runs/instruments.ts";
import { layOut } from "../../lib/proof/runs/mixture.ts";
import { checkDefinition } from "../../lib/proof/split/definition.ts";
import { writeGuards, writeShim } from "../../lib/sandbox/git/scripts.ts";
import { mountedAfter } from "../../lib/sandbox/linux/overlays.ts";
import { MKTEMP } from "../../lib/sandbox/macos/seatbelt.ts";
import { lacks, tempProject } from "../support/project.ts";

const project = tempProject({}, { git: false });
afterAll(() => project[Symbol.dispose]());
const { base } = project;

/** Writes one of each script that Terra can write, and returns their paths. */
function everyScript() {
  const folder = `${base}/scripts`;
  const git = Bun.which("git");
  const execPath = () => project.sh("git --exec-path");
  const programs = { git, execPath, helper: ["/a b/terra", "__helper"], seen: `${folder}/git` };
  writeShim(programs.seen, programs);
  writeGuards(programs.seen, programs);

  const overlays = ["--overlay-src", "/a b", "--tmp-overlay", "/a b"];
  const lasting = ["--overlay-src", "/a", "--overlay-src", "/b", "--overlay", "/u", "/w", "/t"];
  const ofRunners = runnersFor([]).flat().flatMap(({ files = {} }) => Object.entries(files));
  const texts = {
    ...Object.fromEntries([...ofRunners, ...Object.entries(GOING_ON)]),
    "mktemp": MKTEMP,
    // shellcheck takes a folder that is opened and named for a file that is read and written.
    "overlays": `#!/bin/sh\n# shellcheck disable=SC2094\n${
      mountedAfter([...overlays, ...lasting], "/spill").script
    }`,
    "check": `#!/bin/sh\n${checkScript(`${folder}/run`, EVERY_RUNNER)}\n`,
  };
  for (const [name, text] of Object.entries(texts)) {
    project.write(`../scripts/${name}`, text, 0o755);
  }
  // These lines write scripts of their own, whose variables are not to be expanded yet.
  for (const runner of ["pytest", "go test", "mvn test", "cargo test", "ctest", "jest"]) {
    const path = `${folder}/narrow-${runner.split(" ")[0]}`;
    const lines = narrowingTo(["Suite › it's one"], [runner]);
    writeFileSync(
      path,
      `#!/bin/sh\n# shellcheck disable=SC2016\nterra=${folder}\n: "$terra"\n${lines}\n`,
    );
    project.sh(`sh ${path}`);
  }
  return pathsBelow(folder).map((path) => `${folder}/${path}`)
    .filter((path) => stat(path).isFile() && /^#!.*sh\n/.test(readFileSync(path, "utf8")));
}

const EVERY_RUNNER = [
  "node --test; jest; vitest run; mocha; ava; bun test; deno test; pytest; python -m unittest",
  "go test ./...; cargo test; cargo nextest run; ctest; mvn test; gradle test; rspec; phpunit",
  "rake test; npm test",
].join("; ");

function checkScript(own, command) {
  const manifest = JSON.stringify({ scripts: { test: "false && echo second" } });
  const read = (path) => path.endsWith("/package.json") ? manifest : undefined;
  const instruments = new Instruments({ own, seen: own }, {
    junit: ["reports/*.xml"],
    definition: checkDefinition({ command, folder: "." }, project.dir, read),
    goesOn: true,
    followsScripts: true,
  });
  const files = new Map([["new/file", { mode: 0o644, content: Buffer.from("laid out") }]]);
  const mixture = { files, newFolders: ["gone"], touched: ["kept"] };
  return instruments.script({
    command,
    root: project.dir,
    cwd: project.dir,
    prepare: layOut(mixture, ["ignored"], own, instruments.stamp),
    setup: { command: "true", cwd: project.dir },
    notWatching: ["build"],
  });
}

const SCRIPTS = everyScript();
const hasDash = !lacks("dash", Bun.which("dash"));
const dash = (args, env = {}) =>
  Bun.spawnSync(["dash", ...args], { cwd: project.dir, env: { ...project.env, ...env } });

test.skipIf(lacks("shellcheck", Bun.which("shellcheck")))(
  "shellcheck passes every script as POSIX sh",
  () => {
    expect(SCRIPTS.length).toBeGreaterThan(12);
    const { stdout, exitCode } = Bun.spawnSync(["shellcheck", "-s", "sh", "-f", "gcc", ...SCRIPTS]);
    expect([String(stdout), exitCode]).toEqual(["", 0]);
  },
);

test.skipIf(!hasDash)("every script names /bin/sh, and dash reads it", () => {
  const isSound = (path) =>
    readFileSync(path, "utf8").startsWith("#!/bin/sh\n") && dash(["-n", path]).success;
  expect(SCRIPTS.filter((path) => !isSound(path))).toEqual([]);
});

test.skipIf(!hasDash)("under dash, each stand-in hands its words to the real program", () => {
  const standIns = SCRIPTS.filter((path) => dirname(path) === `${base}/scripts/bin`);
  expect(standIns.length).toBeGreaterThan(2);
  mkdirSync(`${base}/scripts/reports`);
  for (const path of standIns) {
    project.write(`../real/${basename(path)}`, '#!/bin/sh\nprintf "[%s]" "$@"\n', 0o755);
    const PATH = `${dirname(path)}:${base}/real:/usr/bin:/bin`;
    const { stdout, stderr } = dash([path, "test", "a b"], { PATH });
    expect([path, String(stderr), String(stdout)]).toEqual([
      path,
      "",
      expect.stringContaining("[a b]"),
    ]);
  }
});

test.skipIf(!hasDash)(
  "under dash, a check is laid out and run, and the user's line is still bash",
  () => {
    const script = checkScript(`${base}/own`, "[[ -n $BASH ]] && cat new/file && exit 7");
    const { stdout, stderr, exitCode } = dash(["-c", script]);
    expect([String(stdout), String(stderr), exitCode]).toEqual(["laid out", "", 7]);
    const steps = dash([`${base}/scripts/run/steps.sh`, "-c", "false && echo second"]);
    expect([String(steps.stdout), steps.exitCode]).toEqual(["second\n", 1]);
  },
);

test.skipIf(!hasDash)(
  "under dash, git's scripts pass a read to git, and an absent hook over",
  () => {
    project.sh("git init -q");
    expect(String(dash([`${base}/scripts/git/bin/git`, "rev-parse", "--git-dir"]).stdout)).toBe(
      ".git\n",
    );
    expect(dash([`${base}/scripts/git/hooks/pre-commit`]).exitCode).toBe(0);
    const env = { TERRA_GIT_FOLDERS: `/none\n${project.dir}/.git` };
    expect(String(dash([`${base}/scripts/git/core/git`, "--version"], env).stdout)).toStartWith(
      "git",
    );
  },
);

test.skipIf(!hasDash).each([
  [[], /\/tmp\/tmp\.\w{10}$/],
  [["-d"], /\/tmp\/tmp\.\w{10}$/],
  [["-dt", "own"], /\/tmp\/own\.\w{10}$/],
  [["-t", "own.XXXX"], /\/tmp\/own\.\w{4}$/],
  [["here.XXXX"], /^here\.\w{4}$/],
])("under dash, mktemp %j stays where a command can write", (args, expected) => {
  const made = String(dash([`${base}/scripts/mktemp`, ...args]).stdout).trim();
  expect(made).toMatch(expected);
  expect(stat(resolve(project.dir, made)).isDirectory()).toBe(/^-d/.test(args[0]));
});
