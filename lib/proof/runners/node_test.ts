import { NODE_FILES } from "./node.ts";
import { readOwnReports, type Runner } from "./runner.ts";

const REPORTER = String.raw`
import { writeFileSync } from "node:fs";
import { relative, resolve } from "node:path";

export default async function* (events) {
  const path = new URL("reports/node-" + process.pid, import.meta.url);
  const report = { tests: [], unloaded: [] };
  const parents = [];
  writeFileSync(path, "");
  for await (const { type, data } of events) {
    if (type === "test:start") parents[data.nesting] = data.name;
    if (type !== "test:pass" && type !== "test:fail") continue;
    const file = relative(".", (data.file ?? "").replace(/^file:\/\//, ""));
    // A file that declares no test, or cannot be loaded, is reported as a test of its own name.
    const isFile = data.nesting === 0 && resolve(data.name) === resolve(file);
    const name = isFile ? file : [file, ...parents.slice(0, data.nesting), data.name].join(" › ");
    const isGroup = isFile || data.details?.type === "suite";
    if (data.skip || data.todo) report.tests.push({ name, status: "skipped" });
    else if (type === "test:pass" && (isFile || !isGroup)) report.tests.push({ name, status: "passed" });
    else if (!isGroup) report.tests.push({ name, status: "failed" });
    else if (type === "test:fail" && data.details.error?.failureType !== "subtestsFailed") report.unloaded.push(name);
  }
  writeFileSync(path, JSON.stringify(report));
}
`;

export const nodeTest: Runner = {
  name: "node:test",
  command: /^\S*(node|tsx) (\S+ )*--test( |$)/,
  files: { ...NODE_FILES, "node_test.mjs": REPORTER },
  read: ({ reports }) => readOwnReports(reports("node-")),
};
