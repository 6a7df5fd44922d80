import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

export const TERRA = process.env.TERRA_BINARY ?? join(import.meta.dir, "../../dist/terra");
export const DATASETS = process.env.TERRA_DATASETS;
/** `npm run test:long` sets this, for long counts and for the slow tests that need it. */
export const LONG = Boolean(process.env.TERRA_TEST_LONG);
/** Of a table that is slow to play through the binary, `npm test` takes every second row. */
export const sampled = (rows) => rows.filter((_, at) => LONG || at % 2 === 0);
export const isRoot = process.getuid() === 0;

export const call = (name, args = {}) => ({ tool_calls: [{ name, arguments: args }] });
export const say = (text) => ({ text });
export const bash = (command, options = {}) => call("bash", { command, ...options });
export const read = (path) => call("read_file", { path });
export const write = (path, content) => call("write_file", { path, content });
export const edit = (path, old_text, new_text) => call("edit_file", { path, old_text, new_text });
export const together = (...replies) => ({
  tool_calls: replies.flatMap((reply) => reply.tool_calls),
});
export const jsonLines = (text) => text.split("\n").filter(Boolean).map((line) => JSON.parse(line));

/** True, with a line that says so, where `what` is not available. */
export function lacks(what, present) {
  if (!present) console.log(`Skipped: ${what} is not available.`);
  return !present;
}

/** Being on the PATH is not enough: rustup's `cargo` is there even with no toolchain. */
export const hasToolchain = (tool) =>
  Bun.which(tool) && Bun.spawnSync([tool, tool === "go" ? "version" : "--version"]).success;

export async function until(condition, what = condition) {
  for (const deadline = Date.now() + 20_000; !await condition(); await Bun.sleep(10)) {
    if (Date.now() > deadline) {
      throw new Error(
        `Never happened: ${typeof what === "function" && what !== condition ? what() : what}`,
      );
    }
  }
}

/**
 * For a program that must be told its port. The kernel hands out none this low, and holding the
 * number on a second loopback address keeps other tests from it.
 */
export function reservePort() {
  const sockets = fs.readFileSync("/proc/net/tcp", "utf8");
  for (let port = 10_000;; port++) {
    if (sockets.includes(`:${port.toString(16).toUpperCase()} `)) continue;
    try {
      const claim = Bun.listen({ hostname: "127.0.0.2", port, socket: { data() {} } });
      return { port, [Symbol.dispose]: () => claim.stop(true) };
    } catch (error) {
      if (error.code !== "EADDRINUSE") throw error;
    }
  }
}

/** Sample hooks and git's housekeeping would cost more than the commit. */
const FIRST_COMMIT = `git init -q -b main --template=; mkdir .git/hooks .git/info; git add -A
  git -c maintenance.auto=false commit -qm start --allow-empty`;

/** A temporary workspace with a temporary HOME, and the compiled binary to run in it. */
export function tempProject(
  files = {},
  { git = true, folder = "work", unprivileged = false, under = tmpdir() } = {},
) {
  const base = fs.realpathSync(fs.mkdtempSync(join(under, "terra-test-")));
  const dir = join(base, folder);
  const home = join(base, "home");
  for (const path of [dir, home, join(base, "tmp")]) fs.mkdirSync(path, { recursive: true });
  const dropsRoot = unprivileged && isRoot;
  const env = {
    PATH: dropsRoot ? "/usr/local/bin:/usr/bin:/bin" : process.env.PATH,
    HOME: home,
    TMPDIR: join(base, "tmp"),
    LANG: "C.UTF-8",
    // Never a real host, whatever a test forgets.
    TERRA_PROVIDER_BASE_URL: "http://127.0.0.1:9/v1",
    ...Object.fromEntries(
      ["AUTHOR", "COMMITTER"].flatMap((
        who,
      ) => [[`GIT_${who}_NAME`, "Test"], [`GIT_${who}_EMAIL`, "test@example.invalid"]]),
    ),
  };
  let scripts = 0;
  const project = {
    base,
    dir,
    home,
    env,
    program: TERRA,
    path: (name) => join(dir, name),
    read: (name) => fs.readFileSync(join(dir, name), "utf8"),
    exists: (name) => fs.lstatSync(join(dir, name), { throwIfNoEntry: false }) !== undefined,
    append: (name, text) => fs.appendFileSync(join(dir, name), text),
    write(name, content, mode?) {
      fs.mkdirSync(dirname(join(dir, name)), { recursive: true });
      fs.writeFileSync(join(dir, name), content);
      if (mode) fs.chmodSync(join(dir, name), mode);
    },
    /** The user's own shell. */
    sh(command) {
      const { stdout, stderr, exitCode } = Bun.spawnSync(["bash", "-ec", command], {
        cwd: dir,
        env,
      });
      if (exitCode !== 0) throw new Error(`${command}: ${stderr}`);
      return stdout.toString().trimEnd();
    },
    script(replies) {
      const file = join(base, `script-${scripts++}.jsonl`);
      fs.writeFileSync(file, replies.map((reply) => JSON.stringify(reply)).join("\n"));
      return file;
    },
    spawn(args, options = {}) {
      const asNobody = dropsRoot
        ? ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", join(base, "terra")]
        : [project.program];
      if (dropsRoot) {
        Bun.spawnSync([
          "bash",
          "-c",
          'cp -n "$0" "$1/terra"; chown -R 65534:65534 "$1"',
          TERRA,
          base,
        ]);
      }
      const stdin = typeof options.stdin === "string" && options.stdin !== "pipe"
        ? Buffer.from(options.stdin)
        : options.stdin ?? "ignore";
      return Bun.spawn([...options.through ?? [], ...asNobody, ...args], {
        cwd: join(dir, options.cwd ?? ""),
        env: { ...env, ...options.env },
        stdin,
        stdout: "pipe",
        stderr: "pipe",
      });
    },
    async finish(child) {
      const [stdout, stderr, code] = await Promise.all([
        child.stdout.text(),
        child.stderr.text(),
        child.exited,
      ]);
      return {
        stdout,
        stderr,
        code,
        get json() {
          return JSON.parse(stdout);
        },
      };
    },
    terra: (...args) =>
      project.finish(
        project.spawn(
          args.filter((arg) => typeof arg === "string"),
          args.find((arg) => typeof arg === "object"),
        ),
      ),
    /**
     * Plays `replies` and a closing word through `terra run`. `results` are what the model was
     * told.
     */
    async run(replies, ...args) {
      const task = args.includes("--task") ? [] : ["--task", "Do the task."];
      const { code, stdout, stderr } = await project.terra(
        "run",
        "--events",
        ...task,
        "--script",
        project.script([...replies, say("Done.")]),
        ...args,
      );
      const events = jsonLines(stdout);
      const of = (type) => events.filter((event) => event.type === type);
      return {
        ...events.at(-1)?.result,
        code,
        stderr,
        events,
        of,
        results: of("tool_result").map(({ text }) => text),
        receipt: of("receipt")[0]?.receipt,
      };
    },
    /** Types `lines` into `terra chat` through a pipe. */
    chat: (lines, replies = [], ...args) =>
      project.terra("chat", "--script", project.script(replies), ...args, {
        stdin: lines.join("\n") + "\n",
      }),
    async constitution(text) {
      project.write(".terra/constitution.toml", text);
      await project.terra("trust");
    },
    [Symbol.dispose]() {
      try {
        fs.rmSync(base, { recursive: true, force: true });
      } catch {
        // Some tests close a folder, and Go does that to its modules.
        Bun.spawnSync(["bash", "-c", 'chmod -R u+rwx "$0"; rm -rf "$0"', base]);
      }
    },
  };
  for (const [name, content] of Object.entries(files)) project.write(name, content);
  if (git) project.sh(FIRST_COMMIT);
  return project;
}

/** A small project whose one test fails until `a - b` becomes `a + b`. */
export const CALC = {
  "calc.js": "exports.add = (a, b) => a - b;\n",
  "calc.test.js":
    'const { test } = require("node:test");\nconst assert = require("node:assert");\nconst { add } = require("./calc.js");\n\n' +
    'test("adds", () => {\n  assert.equal(add(2, 3), 5);\n});\n',
  "package.json": '{\n  "name": "calc",\n  "scripts": { "test": "node --test" }\n}\n',
};
/** With no package.json it has no gate of its own, so no test waits for npm to start. */
export const BARE_CALC = { "calc.js": CALC["calc.js"], "calc.test.js": CALC["calc.test.js"] };
export const FIX = edit("calc.js", "a - b", "a + b");

/**
 * Fills the project's own Go cache from one that the tests share, or each would compile the
 * standard library.
 */
export function warmGoCache(project) {
  const shared = join(import.meta.dir, "../../dist/go-cache");
  project.sh(
    `GOCACHE=${shared} go test -vet=off ./... >/dev/null || true; mkdir -p ~/.cache/go-build
    cp -al ${shared}/. ~/.cache/go-build 2>/dev/null || cp -rf ${shared}/. ~/.cache/go-build`,
  );
}
