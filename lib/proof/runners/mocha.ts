import { NODE_FILES, preloading } from "./node.ts";
import { NO_TESTS, readOwnReports, type Runner } from "./runner.ts";

/** It listens beside the project's own reporter. A Mocha that a test starts is not the check's. */
const LISTENER = String.raw`
const { realpathSync, writeFileSync } = require("node:fs");
const { resolve } = require("node:path");
const STATUSES = { pass: "passed", fail: "failed", pending: "skipped" };

module.exports = (script, path, goesOn, stepAside) => {
  const home = /^(.*)\/(bin|lib\/cli)\/[^/]+$/.exec(realpathSync(script))?.[1];
  if (!home) return;
  const loaded = require(home);
  const Mocha = loaded.default ?? loaded;
  const report = { tests: [], unloaded: [] };
  const nameOf = (node, file) => [file && resolve(file), node.fullTitle()].filter(Boolean).join(" › ");
  // Its first process may only start a second, so the way is left open until tests are loaded.
  for (const name of ["loadFiles", "loadFilesAsync", "run"]) {
    const original = Mocha.prototype[name];
    if (original) Mocha.prototype[name] = function () {
      stepAside();
      if (goesOn) this.bail(false), this.options.bail = false;
      return original.apply(this, arguments);
    };
  }
  const { emit } = Mocha.Runner.prototype;
  let outermost;
  Mocha.Runner.prototype.emit = function (event, test) {
    if (event === "start" && !outermost) outermost = this, writeFileSync(path, "");
    if (this === outermost && Object.hasOwn(STATUSES, event)) {
      if (test.type === "hook") report.unloaded.push(nameOf(test.parent, test.file));
      else report.tests.push({ name: nameOf(test, test.file), status: STATUSES[event] });
    }
    if (this === outermost && event === "end") writeFileSync(path, JSON.stringify(report));
    return emit.apply(this, arguments);
  };
};
`;

export const mocha: Runner = {
  name: "Mocha",
  command: /(^|[ /])_?mocha(\.js)?( |$)/,
  files: { ...NODE_FILES, "mocha.cjs": LISTENER },
  before: preloading,
  goesOn: true,
  read: ({ reports, output, root }) =>
    readOwnReports(reports("mocha-"), root) ??
      (/^Error: No test files found/m.test(output) ? NO_TESTS : undefined),
};
