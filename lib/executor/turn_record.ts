import type { Refusal } from "../base/mod.ts";
import type { Grant } from "../config/mod.ts";

/** What may stand before a runner's name: a `cd`, variables, and the programs that start it. */
const LEAD =
  /(^|&&|[({])\s*(\w+=\S*\s+|(timeout \S+|time|env|npx|bunx|(uv|poetry|pipenv) run|(pnpm|bundle) exec)\s+)*(\S*python[\d.]* -m |\S*\/)?/;
const RUNNER =
  /((npm|pnpm|yarn|bun|deno|cargo|go|make|mvnw?|gradlew?|dotnet)( -\S+)*( run)? (test|check)|node --test|pytest|unittest|jest|vitest|mocha|rspec|tox|ctest)(?![\w./])/;
const TEST_COMMAND = new RegExp(LEAD.source + RUNNER.source);
/** After one of these, the line's exit status is no longer the tests'. */
const HIDES_STATUS =
  /[|;\n]|(?<![&>])&(?![&>])|^\s*(echo|grep|cat|which|!)\s|--(version|help|collect-only)/;
/** How `bash` runs a command in another folder. */
const IN_FOLDER = /^cd .* && \{\n([^]*)\n\}$/;

function showsTests(command: string): boolean {
  const own = IN_FOLDER.exec(command)?.[1] ?? command;
  return TEST_COMMAND.test(own) && !HIDES_STATUS.test(own);
}

interface FinishedCommand {
  agent: string;
  command: string;
  passed: boolean;
  /** It came to an end of its own. */
  exited: boolean;
  /** The change mark that followed it. */
  mark: number;
}

/** What the executor has seen in the current turn. */
export class TurnRecord {
  refused: Refusal[] = [];
  /** A command or a change waited for an approval that nobody could give. */
  unanswered = false;
  /** Text that reads like an order came back from a tool. */
  tainted = false;
  notUndoable = new Set<string>();
  commands: FinishedCommand[] = [];
  /** By agent: given to a command that was not run again, and so due to its next. */
  grantsDue = new Map<string, Grant[]>();

  reset(): void {
    Object.assign(this, new TurnRecord());
  }

  lastTestRun(
    checks: readonly (string | undefined)[],
    agent?: string,
  ): FinishedCommand | undefined {
    return this.commands.filter((run) => !agent || run.agent === agent)
      .findLast(({ command }) => checks.includes(command) || showsTests(command));
  }
}
