import { collecting, readJUnitFiles } from "./junit.ts";
import type { Runner } from "./runner.ts";

/**
 * pytest expands variables in the report's path, and leaves an unset one as it is. So each process
 * has its own file, and a pytest that a test starts writes to another folder, which is not read.
 */
const REPORT = "pytest\\$PYTEST_CURRENT_TEST/\\$TERRA_PYTHON_PID.xml";

/** A --junitxml on the check's own line wins over Terra's. */
const ownReports = (lines: readonly string[]) =>
  lines.flatMap((line) => /--junit-?xml[= ](\S+)/.exec(line)?.[1] ?? []);

export const pytest: Runner = {
  name: "pytest",
  command: /(^|-m )\S*py\.?test\b/,
  before: () => `export PYTEST_ADDOPTS="$PYTEST_ADDOPTS --junitxml='$terra/reports/${REPORT}'"`,
  after: (lines) => collecting("own-pytest", ownReports(lines)),
  // `sitecustomize.py`, which unittest needs, sees to that.
  goesOn: true,
  read: ({ reports }) =>
    readJUnitFiles(reports("pytest$PYTEST_CURRENT_TEST/")) ??
      readJUnitFiles(reports("own-pytest-")),
};
