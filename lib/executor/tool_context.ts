import {
  type Action,
  type Facts,
  type Grant,
  hashOf,
  type JudgedFile,
  TerraError,
  type ToolContext,
} from "../base/mod.ts";
import { readFile } from "../workspace/mod.ts";
import type { Launch } from "./commands.ts";
import type { Executor } from "./executor.ts";
import type { Caller } from "./parts.ts";

/** An action that the cages have let through. */
interface Cleared {
  action: Action;
  facts: Facts;
  grants: Grant[];
  caller: Caller;
  signal: AbortSignal;
  /** The tool runs only to show its diff, so nothing is written. */
  preview?: boolean;
}

/** All that a tool is handed: the one file or command that was judged. */
export function toolContext(executor: Executor, cleared: Cleared): ToolContext {
  const { action, caller, signal } = cleared;
  return {
    actor: caller.actor,
    signal,
    file: () => judgedFile(executor, cleared),
    runCommand: async (timeoutSeconds) => {
      if (action.kind !== "shell") throw new TerraError("This tool's action is not a command.");
      const outcome = await executor.commands.run(
        { ...launchOf(action, cleared, executor.parts.sources.policy.settings.cwd), timeoutSeconds },
        caller,
        signal,
      );
      const { command } = action;
      const passed = outcome.end.kind === "exit" && outcome.end.code === 0;
      if (outcome.end.kind !== "running") {
        executor.record.commands.push({ agent: caller.actor.name, command, passed, mark: executor.changeMark() });
      }
      return outcome;
    },
  };
}

function launchOf(
  action: Action & { kind: "shell" },
  { facts, grants }: Cleared,
  cwd: string,
): Omit<Launch, "timeoutSeconds"> {
  const { commands = [], unparsed, actor, approval, unsafeWorkspace, goal } = facts;
  return {
    command: action.command,
    cwd,
    outside: action.outside,
    background: action.background,
    network: action.network || commands.some(({ needsNetwork }) => needsNetwork),
    readOnly: actor.role === "explorer" || actor.role === "monitor" || approval === "read-only" || unsafeWorkspace ||
      Boolean(goal?.requireSpec && goal.openQuestions.length > 0),
    seemsReadOnly: !unparsed && commands.every(({ readOnly }) => readOnly),
    gitWritable: !unparsed && commands.some(({ writesGit }) => writesGit) &&
      commands.every(({ writesGit, needsGitConfig, readOnly }) => (writesGit && !needsGitConfig) || readOnly),
    grants,
  };
}

function judgedFile(
  executor: Executor,
  { action, facts: { path }, caller: { actor, log }, preview }: Cleared,
): JudgedFile {
  if (!path) throw new TerraError("This tool's action names no file.");
  let read: Buffer | undefined;
  return {
    ...path,
    read: () => read = readFile(path.real),
    markSeen: (content) => executor.seen.mark(log, path.real, content),
    write: (content) => {
      if (action.kind !== "write") throw new TerraError("This tool's action is not a write.");
      if (preview) return;
      // An edit does not show the agent what else has changed in the file.
      const knewIt = action.wholeFile || (read && log.state.seen.get(path.real) === hashOf(read));
      executor.parts.checkpoints.write(path.real, content, actor.name);
      // Only a template: the user may fill a real `.env` with secrets later.
      const isNewTemplate = path.guard === "hidden" && /\.(example|sample|template)$/.test(path.shown);
      if (isNewTemplate) executor.parts.sources.policy.reveal(path.shown);
      if (knewIt) executor.seen.mark(log, path.real, content);
      if (path.zone === "granted") executor.record.notUndoable.add(path.shown);
    },
  };
}
