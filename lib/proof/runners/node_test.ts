import { NODE_FILES } from "./node.ts";
import { readOwnReports, type Runner } from "./runner.ts";

const REPORTER = String.raw`
import { existsSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { resolve } from "node:path";

export default async function* (events) {
  const path = new URL("reports/node-" + process.pid, import.meta.url);
  const report = { tests: [], unloaded: [] };
  const parents = [];
  writeFileSync(path, "");
  for await (const { type, data } of events) {
    if (type === "test:start") parents[data.nesting] = data.name;
    if (type !== "test:pass" && type !== "test:fail") continue;
    const file = data.file?.startsWith("file:") ? fileURLToPath(data.file) : data.file ?? "";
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
  const hasFailures = report.unloaded.length > 0 || report.tests.some(({ status }) => status === "failed");
  if (hasFailures && existsSync(new URL("go-on", import.meta.url))) process.on("exit", () => process.exitCode = 0);
}
`;

export const nodeTest: Runner = {
  name: "node:test",
  command: /^\S*(node|tsx) (\S+ )*--test( |$)/,
  files: { ...NODE_FILES, "node_test.mjs": REPORTER },
  goesOn: true,
  read: ({ reports, root }) => readOwnReports(reports("node-"), root),
};
