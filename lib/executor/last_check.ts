import type { Receipt } from "../base/mod.ts";
import type { Executor } from "./executor.ts";

const TEST_COMMAND =
  /(^|[\s;&(/])((npm|pnpm|yarn|bun|deno|cargo|go|make|mvn|gradlew?|dotnet)( run)? (test|check)|node --test|pytest|unittest|jest|vitest|mocha|rspec|tox)\b/;
/** After one of these, the line's exit status is no longer the tests'. */
const HIDES_STATUS = /[|;\n]|(?<![&>])&(?![&>])|^\s*(echo|grep|cat|which|!)\s|--(version|help|collect-only)/;

/** The last run of the tests by `agent` (or by anyone), if no file has changed since. */
export function lastCheck(
  executor: Executor,
  checks: readonly (string | undefined)[],
  agent?: string,
): Receipt["check"] {
  const run = executor.record.commands.findLast(({ command, agent: by }) =>
    (!agent || by === agent) &&
    (checks.includes(command) || (TEST_COMMAND.test(command) && !HIDES_STATUS.test(command)))
  );
  return run && run.mark === executor.changeMark() ? { command: run.command, passed: run.passed } : null;
}
