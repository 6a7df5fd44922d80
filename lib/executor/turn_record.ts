import type { Refusal } from "../base/mod.ts";
import type { Grant } from "../config/mod.ts";
import { TEST_COMMAND } from "./targets.ts";

/** After one of these, the line's exit status is no longer the tests'. */
const HIDES_STATUS =
  /[|;\n]|(?<![&>])&(?![&>])|^\s*(echo|grep|cat|which|!)\s|--(version|help|collect-only)/;
/** How `bash` runs a command in another folder. */
const IN_FOLDER = /^cd (.*) && \{\n([^]*)\n\}$/;

/** As the agent gave it. */
export const shownCommand = (command: string): string => command.replace(IN_FOLDER, "$2 (in $1)");

function showsTests(command: string): boolean {
  const own = IN_FOLDER.exec(command)?.[2] ?? command;
  return TEST_COMMAND.test(own) && !HIDES_STATUS.test(own);
}

interface FinishedCommand {
  agent: string;
  command: string;
  passed: boolean;
  /** Absent if it came to an end of its own. */
  stopped?: "timeout" | "interrupted";
  /** The change mark that followed it. */
  mark: number;
}

const newTurn = () => ({
  refused: [] as Refusal[],
  unanswered: false,
  tainted: false,
  notUndoable: new Set<string>(),
  commands: [] as FinishedCommand[],
  grantsDue: new Map<string, readonly Grant[]>(),
});

/** What the executor has seen in the current turn. */
export class TurnRecord {
  #turn = newTurn();

  reset(): void {
    this.#turn = newTurn();
  }

  get refused(): Refusal[] {
    return [...this.#turn.refused];
  }

  /** A command or a change waited for an approval that nobody could give. */
  get unanswered(): boolean {
    return this.#turn.unanswered;
  }

  refuse(refusal: Refusal, isUnanswered = false): void {
    this.#turn.refused.push(refusal);
    this.#turn.unanswered ||= isUnanswered;
  }

  /** Text that reads like an order came back from a tool. */
  get tainted(): boolean {
    return this.#turn.tainted;
  }

  taint(): void {
    this.#turn.tainted = true;
  }

  get notUndoable(): ReadonlySet<string> {
    return this.#turn.notUndoable;
  }

  noteBeyondUndo(path: string): void {
    this.#turn.notUndoable.add(path);
  }

  get commands(): readonly FinishedCommand[] {
    return this.#turn.commands;
  }

  noteCommand(command: FinishedCommand): void {
    this.#turn.commands.push(command);
  }

  /** Grants for a command that was not run again, which go to the agent's next. */
  oweGrants(agent: string, grants: readonly Grant[]): void {
    this.#turn.grantsDue.set(agent, grants);
  }

  takeGrantsDue(agent: string): readonly Grant[] {
    const due = this.#turn.grantsDue.get(agent) ?? [];
    this.#turn.grantsDue.delete(agent);
    return due;
  }

  lastTestRun(
    checks: readonly (string | undefined)[],
    agent?: string,
  ): FinishedCommand | undefined {
    return this.commands.filter((run) => !agent || run.agent === agent)
      .findLast(({ command }) => checks.includes(command) || showsTests(command));
  }
}
