import { collecting, readJUnitFiles } from "./junit.ts";
import type { Runner } from "./runner.ts";

/** A script may start the build tool in ways that cannot be followed, so its build file is a sign. */
const ifUsed = (lines: readonly string[], buildFiles: string, script: string) =>
  lines.length > 0 ? script : `set -- ${buildFiles}; if [ -e "$1" ]; then ${script}\nfi`;

const IGNORE_FAILURES =
  'if [ -e "$terra/go-on" ]; then export MAVEN_OPTS="$MAVEN_OPTS -Dmaven.test.failure.ignore=true"; fi';

export const maven: Runner = {
  name: "Maven",
  command: /^\S*mvnw? (.* )?(test|verify|package|install)\b/,
  before: () => IGNORE_FAILURES,
  after: (lines) => ifUsed(lines, "pom.xml", collecting("maven", ["*/*-reports/TEST-*.xml"])),
  goesOn: true,
  read: ({ reports }) => readJUnitFiles(reports("maven-")),
};

const GRADLE_REPORTS = "*build/test-results/*/TEST-*.xml";

/** With its last results in place or in its cache, Gradle runs no test. */
const AFRESH =
  `find . -name node_modules -prune -o -type f -path '${GRADLE_REPORTS}' -exec rm -f {} +
export GRADLE_OPTS="$GRADLE_OPTS -Dorg.gradle.caching=false"
if [ -e "$terra/go-on" ]; then GRADLE_OPTS="$GRADLE_OPTS -Dorg.gradle.continue=true"; fi`;

export const gradle: Runner = {
  name: "Gradle",
  command: /^\S*gradlew? (.* )?\S*([tT]est|check|build)\b/,
  before: (lines) => ifUsed(lines, "./*.gradle*", AFRESH),
  after: (lines) => ifUsed(lines, "./*.gradle*", collecting("gradle", [GRADLE_REPORTS])),
  read: ({ reports }) => readJUnitFiles(reports("gradle-")),
};
