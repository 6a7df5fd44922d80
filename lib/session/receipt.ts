import type { Receipt, Usage } from "../base/mod.ts";
import { type Executor, lastCheck } from "../executor/mod.ts";
import { isTestFile } from "../workspace/mod.ts";

export function receiptOf(
  executor: Executor,
  checks: readonly (string | undefined)[],
  usage: Usage,
  tampered: string[] = [],
): Receipt {
  const { checkpoints, sources: { policy } } = executor.parts;
  const changed = checkpoints.changedInTurn().map(({ path }) => path);
  const check = lastCheck(executor, checks);
  return {
    changed,
    tests_changed: changed.filter(isTestFile),
    flagged: changed.filter((path) => policy.describe(path, policy.workspace, false).runsLater),
    not_undoable: [...executor.record.notUndoable],
    check: check?.passed && tampered.length > 0 ? { ...check, passed: false, tampered } : check,
    usage,
  };
}
