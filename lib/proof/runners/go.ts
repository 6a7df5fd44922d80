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
[[ $1 == test ]] || exec "$real" "$@"
export PATH=$plain
lead=1; [[ $2 == -C ]] && lead=3
show=(awk -f "$terra/go.awk")
[[ " $* " == *" -v "* ]] && show=(awk -v verbose=1 -f "$terra/go.awk")
[[ " $* " == *" -json "* ]] && show=(cat)
"$real" "@{@:1:lead}" -json -count=1 "@{@:lead+1}" | tee "$terra/reports/go-$$" | "@{show[@]}"
exit "@{PIPESTATUS[0]}"
`.replaceAll("@{", "${");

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
  read: ({ reports }) => joinReports(reports("go-").map((file) => readEvents(file.toString()))),
};
