import * as z from "zod";
import { parseJson } from "../../base/mod.ts";
import type { TestReport, TestResult } from "../../log/mod.ts";
import { joinReports, type Runner, standIn } from "./runner.ts";

/** Turns the events back into what `go test` would have printed. */
const RENDER = String.raw`
!/^\{/ { print; next }
match($0, /"Output":"([^"\\]|\\.)*"/) {
  text = substr($0, RSTART + 10, RLENGTH - 11)
  gsub(/\\\\/, "\001", text); gsub(/\\n/, "\n", text); gsub(/\\t/, "\t", text); gsub(/\\"/, "\"", text)
  gsub(/\\u003c/, "<", text); gsub(/\\u003e/, ">", text); gsub(/\\u0026/, "\\&", text); gsub(/\001/, "\\", text)
  if (verbose || !match($0, /"Test":"([^"\\]|\\.)*"/)) { if (verbose || text != "PASS\n") printf "%s", text }
  else if (text !~ /^=== /) held[substr($0, RSTART, RLENGTH)] = held[substr($0, RSTART, RLENGTH)] text
}
/"Action":"(pass|skip|fail)"/ && match($0, /"Test":"([^"\\]|\\.)*"/) {
  test = substr($0, RSTART, RLENGTH)
  if (/"Action":"fail"/) printf "%s", held[test]
  delete held[test]
}
END { for (test in held) printf "%s", held[test] }
`;

/**
 * GOFLAGS would reach every `go` that a test starts. `-count=1` keeps a cached result from standing
 * for a run.
 */
const GO = String.raw`
[ "$1" = test ] || exec "$real" "$@"
export PATH="$plain"
shift
if [ "$1" = -C ]; then cd "$2" || exit; shift 2; fi
show() { awk -v verbose="$verbose" -f "$terra/go.awk"; }
verbose=0
for word; do
  shift
  case $word in -v) verbose=1 ;; -json) show() { cat; } ;; -failfast) [ ! -e "$terra/go-on" ] || continue ;; esac
  set -- "$@" "$word"
done
{ "$real" test -json -count=1 "$@"; echo $? > "$terra/reports/status-$$"; } | tee "$terra/reports/go-$$" | show
if [ -e "$terra/go-on" ] && grep -q '"Action":"fail"' "$terra/reports/go-$$"; then exit 0; fi
exit "$(cat "$terra/reports/status-$$")"
`;

const event = z.object({ Action: z.string(), Package: z.string(), Test: z.string().optional() });
const STATUSES: Record<string, TestResult["status"]> = {
  pass: "passed",
  fail: "failed",
  skip: "skipped",
};

function readEvents(text: string): TestReport {
  const lines = text.split("\n").filter((line) => !line.includes('"Action":"output"'));
  const events = lines.flatMap((line) => event.safeParse(parseJson(line)).data ?? []);
  // Before Go 1.24, this is no event.
  const unbuilt = [...text.matchAll(/^FAIL\t(\S+) \[\w+ failed\]/gm)].map(([, name]) =>
    `${name} ›`
  );
  const report: TestReport = { tests: [], unloaded: unbuilt };
  for (const [name, own] of Map.groupBy(events, ({ Package }) => Package)) {
    const ending = own.findLast(({ Action, Test }) => !Test && STATUSES[Action]);
    if (!ending) throw new Error(`${name} stopped before its end`);
    const tests = new Map<string, TestResult["status"]>();
    for (const { Action, Test } of own) {
      // A test that began and never ended was cut short by a panic or a timeout.
      const status = Action === "run" ? "failed" : STATUSES[Action];
      if (Test && status && !Test.startsWith("Benchmark")) tests.set(Test, status);
    }
    for (const [test, status] of tests) report.tests.push({ name: `${name} › ${test}`, status });
    if (ending.Action === "fail" && !new Set(tests.values()).has("failed")) {
      report.unloaded.push(`${name} ›`);
    }
  }
  return report;
}

export const go: Runner = {
  name: "go test",
  command: /^\S*go test\b/,
  files: { "go.awk": RENDER, ...standIn("go", GO) },
  goesOn: true,
  read: ({ reports }) => joinReports(reports("go-").map((file) => readEvents(file.toString()))),
};
