import {
  type CommandFact,
  type Facts,
  fetchesByName,
  type ShellAction,
  unapprovedForNetwork,
} from "../caging/mod.ts";
import { type Grant, opensNetwork, PUBLIC_HOSTS } from "../config/mod.ts";
import type { Confinement, View } from "../sandbox/mod.ts";
import type { CommandOutcome } from "./tool.ts";

/** What a command may do to the workspace, and so how it is run. */
export type Access =
  /** The workspace is read-only for it. */
  | { kind: "read"; commands?: readonly CommandFact[] }
  /** An agent's that seems only to read. It is tried read-only, so a wrong guess loses nothing. */
  | { kind: "probably read"; commands: readonly CommandFact[] }
  /** An agent's, between two checkpoints. `commands` are what the cages and the user saw of it. */
  | { kind: "write"; commands: readonly CommandFact[] }
  /** The user's check, in place, between two checkpoints. It can make no git write. */
  | { kind: "check" }
  /** The user's own commit, whose hooks are confined. Terra signs it afterwards. */
  | { kind: "commit" }
  /** Its writes are thrown away. With no `view` to mount, it is in a copy somewhere else. */
  | { kind: "view"; view?: View };

/** A command line that has passed the cages, and how it is to be confined. */
export interface ShellCommand extends Omit<Confinement, "guarded" | "readOnly" | "view"> {
  command: string;
  /** The tool that it runs for. */
  tool: string;
  access: Access;
  timeoutSeconds: number;
  /** What really runs: the command, with what Terra puts around it. */
  script?: string;
  /** Gives a listener for all of the output. It is called again if the command is. */
  tap?(): (bytes: Uint8Array) => void;
}

export const succeeded = ({ end }: CommandOutcome): boolean =>
  end.kind === "exit" && end.code === 0;

export const sessionOnlyReads = ({ approval, unsafeWorkspace }: Facts): boolean =>
  approval === "read-only" || unsafeWorkspace;

/** The simple commands of an agent's line. */
export const partsOfLine = ({ access }: ShellCommand): readonly CommandFact[] =>
  "commands" in access ? access.commands ?? [] : [];

function accessOf({ background }: ShellAction, facts: Facts): Access {
  const { commands = [], unparsed, actor, goal } = facts;
  const roleOnlyReads = actor.role === "explorer" || actor.role === "monitor";
  const waitsForAnswer = Boolean(goal?.requireSpec && goal.openQuestions.length > 0);
  if (roleOnlyReads || waitsForAnswer || sessionOnlyReads(facts)) return { kind: "read", commands };
  const seemsToRead = !unparsed && !background && commands.every(({ readOnly }) => readOnly);
  return { kind: seemsToRead ? "probably read" : "write", commands };
}

/** The confinement that the facts about an agent's command call for. */
export function commandOfAgent(
  action: ShellAction,
  { facts, grants }: { facts: Facts; grants: Grant[] },
): Omit<ShellCommand, "cwd" | "tool" | "timeoutSeconds"> {
  const { commands = [] } = facts;
  const fetches = commands.some(({ needsNetwork }) => needsNetwork);
  const wantsNetwork = fetches || Boolean(action.network);
  const suitsProxy = fetchesByName(action, facts);
  // "Always" was a person's answer to the same question.
  const isStanding = !suitsProxy && !facts.tainted &&
    commands.every(({ name, readOnly, needsNetwork }) =>
      facts.approved.has(`command:${name}`) || (readOnly && !needsNetwork && !action.network)
    );
  const network = wantsNetwork &&
    (facts.network || opensNetwork(grants) || isStanding || facts.sandbox !== "on");
  const byName = wantsNetwork && !network;
  const isAllowed = byName && unapprovedForNetwork(facts).length === 0;
  const startsNoServer = commands.every(({ needsNetwork, readOnly }) => needsNetwork || readOnly) &&
    !/localhost|127\.0/.test(action.command);
  return {
    command: action.command,
    access: accessOf(action, facts),
    outside: action.outside,
    background: action.background,
    network,
    byName,
    onlyFetches: byName && startsNoServer,
    grants: isAllowed ? [...grants, PUBLIC_HOSTS] : grants,
  };
}
