import type { Check, CommandOutcome } from "../base/mod.ts";
import { type Executor, succeeded } from "../executor/mod.ts";

interface CheckRun {
  passed: boolean;
  /** How it ended, in a few words. */
  ending: string;
  output: string;
}

function endingOf({ end }: CommandOutcome, timeoutSeconds: number): string {
  if (end.kind !== "exit") return `timed out after ${timeoutSeconds} s`;
  return end.code === 0 ? "passed" : `failed with exit ${end.code}`;
}

/** Runs the goal's check through the door. Only a clean exit 0 is a pass. */
export async function runCheck(
  { command, cwd }: Check,
  timeoutSeconds: number,
  executor: Executor,
  signal: AbortSignal,
): Promise<CheckRun> {
  await executor.stopJobs();
  // `npm test | tail` would pass whatever the tests did. In `… | grep -q x` the last word is meant to decide.
  const pipefail = /\|&?\s*(tail|head|tee|cat)\b/.test(command);
  const { text, summary = "", error } = await executor.runCheck({
    launch: { command, cwd, timeoutSeconds, pipefail },
    describe: (outcome) => ({
      text: [outcome.output.trimEnd(), ...outcome.notes.map((note) => `[${note}]`)].join("\n"),
      summary: endingOf(outcome, timeoutSeconds),
      error: !succeeded(outcome),
    }),
  }, signal);
  signal.throwIfAborted();
  return { passed: !error, ending: summary, output: text };
}
