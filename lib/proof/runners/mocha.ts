import { ADD_PRELOAD, NODE_FILES } from "./node.ts";
import { NO_TESTS, readOwnReports, type Runner } from "./runner.ts";

/** It listens beside the project's own reporter. A Mocha that a test starts is not the check's. */
const LISTENER = String.raw`
const { realpathSync, writeFileSync } = require("node:fs");
const { createRequire } = require("node:module");
const { join, relative } = require("node:path");

const STATUSES = { pass: "passed", fail: "failed", pending: "skipped" };

function listen({ Runner }) {
  const path = join(__dirname, "reports", "mocha-" + process.pid);
  const report = { tests: [], unloaded: [] };
  const nameOf = (node, file) => [relative(".", file ?? "."), node.fullTitle()].filter(Boolean).join(" › ");
  const { emit } = Runner.prototype;
  let outermost;
  writeFileSync(path, "");
  Runner.prototype.emit = function (event, test) {
    if (event === "start") outermost ??= this;
    if (this === outermost && Object.hasOwn(STATUSES, event)) {
      if (test.type === "hook") report.unloaded.push(nameOf(test.parent, test.file));
      else report.tests.push({ name: nameOf(test, test.file), status: STATUSES[event] });
    }
    if (this === outermost && event === "end") writeFileSync(path, JSON.stringify(report));
    return emit.apply(this, arguments);
  };
}

if (process.env.MOCHA_WORKER_ID === undefined) {
  const mocha = createRequire(realpathSync(process.env.TERRA_RUNNER))("..");
  listen(mocha.default ?? mocha);
}
`;

export const mocha: Runner = {
  name: "Mocha",
  command: /(^|[ /])_?mocha(\.js)?( |$)/,
  files: { ...NODE_FILES, "mocha.cjs": LISTENER },
  before: (lines) => lines.length > 0 ? ADD_PRELOAD : "",
  read: ({ reports, output }) =>
    /^Error: No test files found/m.test(output) ? NO_TESTS : readOwnReports(reports("mocha-")),
};
