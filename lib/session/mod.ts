export { customCommands } from "./custom_commands.ts";
export { diagnose } from "./doctor.ts";
export { openMemory } from "./fixed_memory.ts";
export { commit, draftCommit, planDiscard, reviewChanges } from "./git_commands.ts";
export { openJudge } from "./judge.ts";
export { openProject, type Project } from "./project.ts";
export { type SendOptions, Session } from "./session.ts";
export {
  attachments,
  clearHistory,
  finishGoal,
  rememberForUser,
  sleepOn,
  switchModel,
  tellOfUndo,
} from "./session_commands.ts";
export { lastChangingTurn, openAudit, withHistory } from "./stores.ts";
export { workspaceTools } from "./toolset.ts";
export type { SessionOptions, Wiring } from "./wiring.ts";
