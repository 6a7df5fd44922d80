import { dirname } from "node:path";
import { isRecord } from "../../base/mod.ts";
import { quote } from "../../caging/mod.ts";
import type { TestReport, TestResult } from "../../log/mod.ts";
import { joinReports, type Runner } from "./runner.ts";

interface Element {
  name: string;
  attributes: Record<string, string | undefined>;
  children: unknown[];
}

const elementsIn = ({ children }: Element) =>
  children.filter((child): child is Element => isRecord(child) && "children" in child);

function testCases(element: Element): Element[] {
  return element.name === "testcase" ? [element] : elementsIn(element).flatMap(testCases);
}

function detailsOf(notes: Element[]): Partial<TestResult> {
  const failures = notes.filter(({ name }) => name === "failure");
  const says = ({ attributes, children }: Element) =>
    `${attributes.message ?? ""}${children[0] ?? ""}`;
  if (failures.length > 1) return { parts: failures.map((_, at) => `(failure ${at + 1})`) };
  return failures.some((failure) =>
      /^(\[XPASS\(strict\)\]|(Failed: )?Unexpected success)/.test(says(failure))
    )
    ? { surprise: true }
    : {};
}

function statusOf({ attributes }: Element, notes: Element[]): TestResult["status"] {
  const has = (...names: string[]) => notes.some(({ name }) => names.includes(name));
  if (has("failure", "error") || /^fail/i.test(attributes.status ?? "")) return "failed";
  return has("skipped") || /^(notrun|disabled|skipped)$/i.test(attributes.status ?? "")
    ? "skipped"
    : "passed";
}

/** Runners copy a test's output into the report, colour codes too, though XML forbids them. */
const FORBIDDEN =
  // deno-lint-ignore no-control-regex
  /[\x01-\x08\x0b\x0c\x0e-\x1f]|&#(x0*1[\da-f]|x0*[0-8bcef]|0*([0-8]|1[124-9]|2\d|3[01]));/gi;

/** Unlike pytest's `test_more` in the module `test_more`, which is a test. */
const CLASS_NAME = /^(?:[\w$]+\.)*[A-Z][\w$]*$/;

function readJUnit(bytes: Buffer): TestReport {
  const xml = Buffer.from(bytes.toString("latin1").replace(FORBIDDEN, ""), "latin1");
  const root = Bun.XML.parse(xml, { compact: false }) as Element;
  if (!/^testsuites?$/.test(root.name)) throw new Error(`it is <${root.name}>, not JUnit XML`);
  const report: TestReport = { tests: [], unloaded: [] };
  for (const test of testCases(root)) {
    const { classname = "", name = "" } = test.attributes;
    const notes = elementsIn(test);
    const status = statusOf(test, notes);
    // pytest, Surefire and Gradle report a module or a class that cannot be set up as a test.
    const isModule = notes.some(({ attributes }) => attributes.message === "collection failure");
    const isClass = ["", "initializationError", "classMethod"].includes(name) ||
      (name === classname && CLASS_NAME.test(name));
    if (status === "failed" && isClass && classname) report.unloaded.push(classname);
    else if (isModule) report.unloaded.push([classname, name].filter(Boolean).join("."));
    else {report.tests.push({
        name: [classname, name].filter(Boolean).join(" › "),
        status,
        ...detailsOf(notes),
      });}
  }
  return report;
}

export const readJUnitFiles = (files: Buffer[]): TestReport | undefined =>
  joinReports(files.map(readJUnit));

/** Shell lines that take the files at these paths as reports, if this run wrote them. */
export function collecting(prefix: string, patterns: readonly string[]): string {
  return patterns.map((pattern, at) => {
    const path = /^\.?\//.test(pattern) ? pattern : `./${pattern}`;
    const folder = dirname(path.replace(/[*?[].*/s, "x"));
    return `find ${quote(folder)} -name node_modules -prune -o -type f -path ${
      quote(path.replaceAll("**/", "*"))
    } -newer "$terra/stamp" -print 2>/dev/null | sort | {
  n=0
  while IFS= read -r file; do n=$((n + 1)); cat -- "$file" > "$terra/reports/${prefix}-${at}-$n"; done
}`;
  }).join("\n");
}

/** The JUnit XML that the user's rules name. It is owed: without it there is no pass. */
export const junitAt = (patterns: readonly string[]): Runner => ({
  name: `rules.junit (${patterns.join(", ")})`,
  command: /^/,
  after: () => collecting("junit", patterns.map((pattern) => pattern.replace(/^\//, ""))),
  read({ reports }) {
    const report = readJUnitFiles(reports("junit-"));
    if (!report) throw new Error("this run wrote no such file");
    return report;
  },
});
