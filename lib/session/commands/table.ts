import type { Frontend } from "../frontend.ts";
import type { SessionParts } from "../parts.ts";
import { diffCommand, discardCommand, redoCommand, undoCommand } from "./changes.ts";
import type { SlashCommand } from "./command.ts";
import { commitCommand } from "./commit.ts";
import {
  clearCommand,
  compactCommand,
  quitCommand,
  resumeCommand,
  sessionsCommand,
} from "./conversation.ts";
import { customCommands } from "./custom.ts";
import { extensionCommands, panelCommand } from "./extension.ts";
import {
  abandonCommand,
  answerCommand,
  checkCommand,
  doneCommand,
  goalCommand,
  planCommand,
} from "./goal.ts";
import { helpCommand } from "./help.ts";
import { initCommand } from "./init.ts";
import { jobsCommand } from "./jobs.ts";
import { mcpCommand } from "./mcp.ts";
import { rememberCommand, reviewMemoryCommand, sleepCommand } from "./memory.ts";
import { effortCommand, modelCommand, thinkingCommand } from "./model.ts";
import { approvalCommand, proposeCommand } from "./propose.ts";
import { reviewCommand } from "./review.ts";
import { forkCommand, rewindCommand } from "./rewind.ts";
import { cacheCommand, costCommand, limitsCommand, statusCommand } from "./status.ts";

/** In the order of `/help`. */
const COMMANDS: readonly SlashCommand[] = [
  goalCommand,
  doneCommand,
  proposeCommand,
  planCommand,
  answerCommand,
  checkCommand,
  abandonCommand,
  statusCommand,
  diffCommand,
  undoCommand,
  redoCommand,
  rewindCommand,
  discardCommand,
  reviewCommand,
  commitCommand,
  initCommand,
  rememberCommand,
  sleepCommand,
  reviewMemoryCommand,
  sessionsCommand,
  resumeCommand,
  forkCommand,
  compactCommand,
  clearCommand,
  modelCommand,
  effortCommand,
  thinkingCommand,
  approvalCommand,
  cacheCommand,
  costCommand,
  limitsCommand,
  mcpCommand,
  jobsCommand,
  panelCommand,
  helpCommand,
  quitCommand,
];

export const builtInCommands = (local: boolean): SlashCommand[] =>
  COMMANDS.filter((command) => local || !command.local);

/** What a frontend offers. Of two with one name, the first wins. */
export function commandsFor(
  { rules, extensions }: SessionParts,
  { local, commands: own = [] }: Pick<Frontend, "local" | "commands">,
): SlashCommand[] {
  return [
    ...builtInCommands(local),
    ...own,
    ...customCommands(rules.places),
    ...local ? extensionCommands(extensions) : [],
  ];
}
