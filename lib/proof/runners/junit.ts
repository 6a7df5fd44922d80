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

function statusOf({ attributes }: Element, notes: Element[]): TestResult["status"] {
  const has = (...names: string[]) => notes.some(({ name }) => names.includes(name));
  if (has("failure", "error") || /^fail/i.test(attributes.status ?? "")) return "failed";
  return has("skipped") || /^(notrun|disabled|skipped)$/i.test(attributes.status ?? "")
    ? "skipped"
    : "passed";
}

function readJUnit(xml: Buffer): TestReport {
  const root = Bun.XML.parse(xml, { compact: false }) as Element;
  if (!/^testsuites?$/.test(root.name)) throw new Error(`it is <${root.name}>, not JUnit XML`);
  const report: TestReport = { tests: [], unloaded: [] };
  for (const test of testCases(root)) {
    const { classname = "", name = "" } = test.attributes;
    const notes = elementsIn(test);
    const status = statusOf(test, notes);
    // pytest, Surefire and Gradle report a module or a class that cannot be set up as a test.
    const isModule = notes.some(({ attributes }) => attributes.message === "collection failure");
    const isClass = ["", classname, "initializationError", "classMethod"].includes(name);
    if (status === "failed" && isClass && classname) report.unloaded.push(classname);
    else if (isModule) report.unloaded.push([classname, name].filter(Boolean).join("."));
    else report.tests.push({ name: [classname, name].filter(Boolean).join(" › "), status });
  }
  return report;
}

export const readJUnitFiles = (files: Buffer[]): TestReport | undefined =>
  joinReports(files.map(readJUnit));

/**
 * Shell lines that take the files which `listing` prints as reports, if this run wrote them. A view
 * is soon gone.
 */
export const collecting = (prefix: string, listing: string): string =>
  `n=0; while IFS= read -r file; do
    n=$((n + 1))
    [[ -f $file && ! $file -ot $terra/ready ]] && cat -- "$file" > "$terra/reports/${prefix}-$n"
  done < <(${listing})`;

/** The JUnit XML that the user's rules name. It is owed: without it there is no pass. */
export const junitAt = (patterns: readonly string[]): Runner => ({
  name: `rules.junit (${patterns.join(", ")})`,
  command: /^/,
  after: () => {
    const listing = patterns.map((pattern) => `compgen -G ${quote(pattern.replace(/^\//, ""))}`)
      .join("; ");
    return collecting("junit", `shopt -s globstar 2>/dev/null; ${listing}`);
  },
  read({ reports }) {
    const report = readJUnitFiles(reports("junit-"));
    if (!report) throw new Error("this run wrote no such file");
    return report;
  },
});
