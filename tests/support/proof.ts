import { homedir } from "node:os";
import { join } from "node:path";
import { bash, edit, say } from "./project.ts";

/** Where `scripts/install_runners.sh` puts them. */
export const RUNNERS = join(import.meta.dir, "../../dist/runners");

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
