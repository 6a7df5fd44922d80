import { collecting, readJUnitFiles } from "./junit.ts";
import type { Runner } from "./runner.ts";

const reportsAt = (pattern: string) =>
  `find . -name node_modules -prune -o -type f -path '${pattern}'`;

const SUREFIRE = reportsAt("*/*-reports/TEST-*.xml");
const GRADLE = reportsAt("*/build/test-results/*/TEST-*.xml");

/**
 * A script may start the build tool in ways that cannot be followed, so its build file counts as a
 * sign too.
 */
const ifUsed = (lines: readonly string[], buildFile: string, script: string) =>
  lines.length > 0 ? script : `if compgen -G '${buildFile}' >/dev/null; then ${script}; fi`;

export const maven: Runner = {
  name: "Maven",
  command: /^\S*mvnw? (.* )?(test|verify|package|install)\b/,
  after: (lines) => ifUsed(lines, "pom.xml", collecting("maven", `${SUREFIRE} -print`)),
  read: ({ reports }) => readJUnitFiles(reports("maven-")),
};

export const gradle: Runner = {
  name: "Gradle",
  command: /^\S*gradlew? (.* )?\S*([tT]est|check|build)\b/,
  // With its last results in place, Gradle calls the tests up to date, and runs none.
  before: (lines) => lines.length > 0 ? `${GRADLE} -exec rm -f {} +` : "",
  after: (lines) => ifUsed(lines, "*.gradle*", collecting("gradle", `${GRADLE} -print`)),
  read: ({ reports }) => readJUnitFiles(reports("gradle-")),
};
