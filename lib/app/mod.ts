export { openJudge } from "./judge.ts";
export { diagnose } from "./doctor.ts";
export { openProject, type Project } from "./project.ts";
export { type SendOptions, Session, type SessionOptions } from "./session.ts";
export { trustItems } from "./trust.ts";
export type { FileChange, UndoReport } from "./history.ts";
export { lastChangingTurn, openAudit, withHistory } from "./stores.ts";
export { workspaceTools } from "./toolset.ts";
export { age } from "./agent_memory.ts";
export { isStale, openMemory } from "./memory_stores.ts";
export { decide, forbiddenCommand } from "./sleep.ts";
export { customCommands } from "./custom_commands.ts";
export { commit, draftCommit, planDiscard, reviewChanges } from "./git_commands.ts";
export {
  attachments,
  clearHistory,
  finishGoal,
  rememberForUser,
  sleepOn,
  switchModel,
  tellOfUndo,
} from "./session_commands.ts";
export { TaskQueue } from "./task_queue.ts";
