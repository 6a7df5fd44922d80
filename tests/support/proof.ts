import { existsSync, readdirSync, realpathSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, join } from "node:path";
import { bash, CALC, edit, say, tempProject, until } from "./project.ts";

/** Where `scripts/install_runners.sh` puts them. */
export const RUNNERS = join(import.meta.dir, "../../dist/runners");

/** The sandbox has a /tmp of its own, so the tools of a checkout there are linked elsewhere. */
export function toolShelf() {
  const shelf = tempProject({}, { git: false, under: "/var/tmp" });
  return {
    reach(path) {
      const real = realpathSync(path);
      if (!real.startsWith("/tmp/")) return real;
      if (!shelf.exists(basename(path))) shelf.sh(`cp -al ${real} . || cp -a ${real} .`);
      return shelf.path(basename(path));
    },
    [Symbol.dispose]: shelf[Symbol.dispose],
  };
}

/** Toolchains find themselves by these, since HOME is a temporary folder. */
export const TOOLCHAINS = {
  RUSTUP_HOME: process.env.RUSTUP_HOME ?? `${homedir()}/.rustup`,
  PYENV_ROOT: process.env.PYENV_ROOT ?? `${homedir()}/.pyenv`,
};

export const put = (path, text) =>
  bash(`mkdir -p $(dirname ${path}); cat >> ${path} <<'EOF'\n${text}\nEOF`);
export const fix = (path) => edit(path, "a - b", "a + b");

/** With the closing word of `project.run`, these are the three claims that a model is allowed. */
export const CLAIMS = [say("Done."), say("Done.")];

/** The proof's runs, by name. */
export const runsOf = ({ of }) =>
  of("tool_call").filter(({ tool }) => tool === "check").map((call) => call.arguments.run).join(
    " ",
  );

/** Passes the second time, and every other time after that. It counts in the sandbox's own /tmp. */
export const BY_LUCK = "if [ -e /tmp/once ]; then rm /tmp/once; else touch /tmp/once; false; fi";

/**
 * A file of `node:test` cases, each an expression that must be true. It may use `add` and `half`.
 */
export const suite = (cases) =>
  'const { test } = require("node:test");\nconst assert = require("node:assert");\n' +
  'const { add, half } = require("./calc.js");\n' +
  Object.entries(cases).map(([name, holds]) => `test("${name}", () => assert.ok(${holds}));\n`)
    .join("");

export const WRONG_SUM = "exports.add = (a, b) => a - b;\n";
export const RIGHT_SUM = "exports.add = (a, b) => a + b;\n";
export const NODE_TEST = ["--check", "node --test"];

export const GREEN = {
  ...CALC,
  "calc.js": WRONG_SUM,
  "calc.test.js": suite({ zero: "add(0, 0) === 0" }),
};
export const NEW_TEST = put("calc.test.js", 'test("sums", () => assert.equal(add(2, 3), 5));');
/** One test pins the bug. */
export const PINNED = { ...CALC, "calc.test.js": suite({ pinned: "add(2, 3) === -1" }) };
export const REPIN = edit("calc.test.js", "-1", "5");
/** One test fails whatever is done. */
export const RED = {
  ...CALC,
  "calc.test.js": suite({ adds: "add(2, 3) === 5", old: "false", zero: "add(0, 0) === 0" }),
};

/**
 * Lets a test act while a check runs. The check's `wait` signals in the sandbox's own /tmp, and
 * holds the run until `meanwhile` is done. Later runs do not wait.
 */
export function meetingPlace(project) {
  // A glob would throw when one of the folders goes while it looks.
  const signals = () =>
    readdirSync(project.env.TMPDIR).map((name) => join(name, "tmp/waiting"))
      .filter((path) => existsSync(join(project.env.TMPDIR, path)));
  return {
    wait: "touch /tmp/waiting && until [ -e /tmp/go ]; do sleep 0.02; done",
    async meanwhile(act, isOver = () => false) {
      await until(() => signals().length > 0 || isOver());
      if (signals().length === 0) return;
      await act();
      writeFileSync(join(project.env.TMPDIR, signals()[0], "../go"), "");
    },
  };
}
