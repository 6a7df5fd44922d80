import type { TestReport, TestResult } from "../../log/mod.ts";
import { checkTotal, joinReports, type Runner, standIn } from "./runner.ts";

/** Told to be quiet, it prints dots in place of names. */
const CARGO = String.raw`
case " $* " in
  *" nextest run "*) verb=run failure='^ *Summary .* failed' ;;
  *" test "*) verb=test failure='^(test result: FAILED|error: test failed)' ;;
  *) exec "$real" "$@" ;;
esac
more=''
[ ! -e "$terra/go-on" ] || more=--no-fail-fast
for word; do
  shift
  case $word in -q|--quiet|--fail-fast|"$more") ;; *) set -- "$@" "$word" ;; esac
  if [ "$word" = "$verb" ]; then verb='' && set -- "$@" @{more:+"$more"}; fi
done
export PATH="$plain" CARGO_TERM_QUIET=false
[ -n "$more" ] || exec "$real" "$@"
{ "$real" "$@" 2>&1; echo $? > "$terra/reports/status-$$"; } | tee "$terra/reports/said-$$"
grep -Eq "$failure" "$terra/reports/said-$$" || exit "$(cat "$terra/reports/status-$$")"
`;

const TARGET = /^ +(?:Running (?:unittests )?(\S+)|(Doc-tests)).*/gm;
/** One test prints a line like Cargo's for each file that it compiles. */
const TRYBUILD_CASE = /\.rs( \[should [a-z ]+\])?$/;

/** A doctest's name has its line, which any edit above it moves. */
const steadyName = (name: string) =>
  name.replace(/ - (should panic|compile fail|compile)$| \[should [a-z ]+\]$/, "").replace(
    / ?\(line \d+\)$/,
    "",
  );

function readTarget(target: string, text: string): TestReport {
  const announced = Number(/^running (\d+) tests?$/m.exec(text)?.[1]);
  const [results = "", ...failures] = text.split(/^failures:$/m);
  if (!/^test result: /m.test(text)) throw new Error(`${target} stopped before its end`);
  // With --nocapture a test's own output comes before its "ok", so failures are taken from the list
  // at the end.
  const failed = new Set(failures.at(-1)?.match(/(?<=^ {4})\S.*/gm));
  const said = [...results.matchAll(/test (\S.*?) \.\.\. (ignored|mismatch|error|wip)?/g)];
  // A harness of a target's own may name its tests by their files too, but then it counts them.
  const isCase = (name = "") => said.length > announced && TRYBUILD_CASE.test(name);
  const tests = said.map(([, name = "", word]): TestResult => {
    const didFail = isCase(name)
      ? word !== undefined
      : failed.has(name) || failed.has(name.replace(/ - [a-z ]+$/, ""));
    const ranAs = didFail ? "failed" : "passed";
    return {
      name: `${target} › ${steadyName(name)}`,
      status: word === "ignored" ? "skipped" : ranAs,
    };
  });
  checkTotal(said.filter(([, name]) => !isCase(name)).length, announced);
  return { tests, unloaded: [] };
}

/** A target with no harness is a program whose exit status is one test. */
function readProgram(target: string, section: string): TestReport[] {
  if (!/^ +Running \S+\.rs \(/.test(section)) return [];
  const status = /^error: test failed/m.test(section) ? "failed" : "passed";
  return [{ tests: [{ name: target, status }], unloaded: [] }];
}

export const cargo: Runner = {
  name: "cargo test",
  command: /^\S*cargo (\+\S+ )?test\b/,
  files: standIn("cargo", CARGO),
  goesOn: true,
  read({ output }) {
    const headings = [...output.matchAll(TARGET)];
    return joinReports(headings.flatMap(({ 1: file, 2: docs, index }, at) => {
      const section = output.slice(index, headings[at + 1]?.index);
      // Doctests can come in two batches.
      const batches = section.split(/^(?=running \d+ tests?$)/m).slice(1);
      if (file && batches.length === 0) return readProgram(file, section);
      return batches.map((batch) => readTarget(file ?? docs ?? "", batch));
    }));
  },
};
