import {
  type CommandFact,
  type Facts,
  fetchesByName,
  type ShellAction,
  unapprovedForNetwork,
} from "../caging/mod.ts";
import type { Confinement } from "../sandbox/mod.ts";
import type { Targets } from "../undo/mod.ts";
import type { Clearance } from "./passage.ts";

/** A command that has passed the cages, and how it is to be confined. */
export interface Launch extends Omit<Confinement, "guarded"> {
  command: string;
  /** The tool that it runs for. */
  tool: string;
  timeoutSeconds: number;
  background?: boolean;
  /** What really runs: the command, with what Terra puts around it. */
  script?: string;
  /** Gives a listener for all of the output. It is called again if the command is. */
  tap?(): (bytes: Uint8Array) => void;
  /**
   * It runs on a view or a copy, so there is nothing to checkpoint, and it says nothing of the
   * files as they are.
   */
  throwaway?: boolean;
  /** It seems only to read. It runs on a read-only mount, so a wrong guess loses nothing. */
  seemsReadOnly?: boolean;
  targets?: Targets;
  /**
   * What the cages and the user saw of an agent's command. Only such a command can ask for git
   * writes.
   */
  judged?: readonly CommandFact[];
}

export const sessionOnlyReads = ({ approval, unsafeWorkspace }: Facts): boolean =>
  approval === "read-only" || unsafeWorkspace;

/** The confinement that the facts about an agent's command call for. */
export function confinementOf(
  action: ShellAction,
  { facts, grants }: Clearance,
): Omit<Launch, "cwd" | "tool" | "timeoutSeconds"> {
  const { commands = [], unparsed, actor, goal } = facts;
  const roleOnlyReads = actor.role === "explorer" || actor.role === "monitor";
  const waitsForAnswer = Boolean(goal?.requireSpec && goal.openQuestions.length > 0);
  const fetches = commands.some(({ needsNetwork }) => needsNetwork);
  const hasWholeNetwork = grants.some(({ setting }) => setting === "network") ||
    unapprovedForNetwork(facts).length === 0;
  const byName = fetches && fetchesByName(action, facts) && !hasWholeNetwork;
  return {
    command: action.command,
    outside: action.outside,
    background: action.background,
    network: action.network || (fetches && !byName),
    byName,
    onlyFetches: byName &&
      commands.every(({ needsNetwork, readOnly }) => needsNetwork || readOnly) &&
      !/localhost|127\.0/.test(action.command),
    grants,
    judged: commands,
    readOnly: roleOnlyReads || waitsForAnswer || sessionOnlyReads(facts),
    seemsReadOnly: !unparsed && commands.every(({ readOnly }) => readOnly),
    targets: {
      writes: commands.flatMap(({ writes }) => writes).map(({ real }) => real),
      removes: commands.flatMap(({ removes }) => removes).map(({ real }) => real),
    },
  };
}
