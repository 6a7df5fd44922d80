import type { Goal } from "../base/mod.ts";
import type { Caller, Executor } from "../executor/mod.ts";

interface CheckRun {
  passed: boolean;
  /** How it ended, in a few words. */
  ending: string;
  output: string;
}

/** Runs the goal's check, as Terra's own act. Only a clean exit 0 is a pass. */
export async function runCheck(
  check: NonNullable<Goal["check"]>,
  timeoutSeconds: number,
  executor: Executor,
  { log }: Caller,
  signal: AbortSignal,
): Promise<CheckRun> {
  const { audit, bus, sandbox, sources } = executor.parts;
  const header = { agent: "main", id: "check", tool: "check", subject: check.command };
  const caller: Caller = { actor: { name: "check", role: "main" }, log, tools: [] };
  await executor.commands.stopJobs();
  bus.emit({ type: "tool_call", ...header, arguments: check });
  audit.append({
    kind: "action",
    session: log.id,
    agent: "terra",
    tool: "check",
    subject: check.command,
    verdict: "pass",
  });
  const reasons = ["No sandbox can start here, so the check would run unconfined."];
  const permitted = (await sandbox.state()).kind !== "unavailable" ||
    (await executor.approvals.ask({ ...header, reasons, needsPerson: true, standing: [], grants: [] }, signal)).kind ===
      "yes";
  const readOnly = sources.approval === "read-only" || sources.unsafeWorkspace;
  // `npm test | tail` would pass whatever the tests did. In `… | grep -q x` the last word is meant to decide.
  const pipefail = /\|&?\s*(tail|head|tee|cat)\b/.test(check.command) ? "set -o pipefail; " : "";
  const launch = { command: pipefail + check.command, cwd: check.cwd, timeoutSeconds, readOnly };
  const { end, output = "", notes = [] } = permitted ? await executor.commands.run(launch, caller, signal) : {};
  signal.throwIfAborted();
  const passed = end?.kind === "exit" && end.code === 0;
  const ending = !end
    ? "not run: no sandbox (--sandbox off)"
    : passed
    ? "passed"
    : end.kind === "exit"
    ? `failed with exit ${end.code}`
    : `timed out after ${timeoutSeconds} s`;
  const text = [output.trimEnd(), ...notes.map((note) => `[${note}]`)].join("\n");
  audit.append({ kind: "outcome", session: log.id, agent: "terra", tool: "check", ok: passed, summary: ending });
  executor.record.commands.push({ agent: "check", command: check.command, passed, mark: executor.changeMark() });
  bus.emit({ type: "tool_result", ...header, ok: passed, summary: ending, text });
  return { passed, ending, output: text };
}
