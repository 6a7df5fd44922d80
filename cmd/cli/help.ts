// The help: commands grouped by job, and for each command only the common flags that it heeds.
import type { Command, CommandUnknownOpts, Option } from "@commander-js/extra-typings";

const JOBS = {
  "Every day:": "chat run diff undo redo verify",
  "The backlog:": "tasks work",
  "Getting set up:": "demo doctor init config trust completions help",
  "Looking back:": "sessions memory insights audit cage eval",
  "Other programs:": "mcp ext acp serve connect model",
};
const IN_ORDER = Object.values(JOBS).join(" ").split(" ");

const CALL_A_MODEL = "chat, run, work, serve, acp, connect, eval run, eval smoke, " +
  "tasks add, tasks retry, tasks update, tasks merge, tasks review, tasks open, tasks sync";
const RUN_COMMANDS = `${CALL_A_MODEL}, verify, tasks accept, eval mine, eval check, cage check`;

/** By flag, the commands that heed it. A flag that is not here is for those that call a model. */
const HEEDED_BY: Record<string, string> = {
  "--provider": `${CALL_A_MODEL}, verify, doctor`,
  "--model": `${CALL_A_MODEL}, verify, doctor`,
  "--allow-domain": RUN_COMMANDS,
  "--sandbox": `${RUN_COMMANDS}, demo, doctor`,
  "--propose": "chat, run",
  "--publish": "chat, run",
  "--continue": "chat, run",
  "--resume": "chat, run, undo, redo, diff",
};
const PRINT_NO_JSON = "chat, acp, completions, tasks review, tasks open";

const pathOf = (command: CommandUnknownOpts): string =>
  command.parent ? `${pathOf(command.parent)} ${command.name()}`.trim() : "";

function heeds(command: CommandUnknownOpts, { long }: Option): boolean {
  const isAmong = (paths: string) => paths.split(", ").includes(pathOf(command));
  if (!long) return true;
  if (long === "--as-json") return !isAmong(PRINT_NO_JSON);
  return long !== "--version" && isAmong(HEEDED_BY[long] ?? CALL_A_MODEL);
}

/** Call it before any subcommand is declared, since each takes over its parent's settings. */
export function configureHelp(terra: Command): void {
  const plainHelp = terra.createHelp();
  const rank = (command: CommandUnknownOpts) =>
    command.parent === terra ? IN_ORDER.indexOf(command.name()) : 0;
  const isAlwaysShown = ({ long = "" }: Option) => /^(|--version|--help)$/.test(long);
  terra.configureHelp({
    showGlobalOptions: true,
    visibleGlobalOptions: (command) =>
      command.parent ? terra.options.filter((option) => heeds(command, option)) : [],
    visibleOptions: (command) =>
      plainHelp.visibleOptions(command).filter((option) => command.parent || isAlwaysShown(option)),
    visibleCommands: (command) =>
      plainHelp.visibleCommands(command).toSorted((a, b) => rank(a) - rank(b)),
    groupItems: (_declared, visible, groupOf) => Map.groupBy(visible, groupOf),
  });
}

export function groupCommands(terra: Command): void {
  for (const [job, names] of Object.entries(JOBS)) {
    for (const command of terra.commands) {
      if (names.split(" ").includes(command.name())) command.helpGroup(job);
    }
  }
}
