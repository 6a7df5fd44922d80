export { openJudge } from "./judge.ts";
export { diagnose } from "./doctor.ts";
export { History } from "./history.ts";
export { openProject, type Project, type ProjectOptions } from "./project.ts";
export { Session, type SessionOptions } from "./session.ts";
export { trustItems } from "./trust.ts";
export type { FileChange, UndoReport } from "./history.ts";
export { lastChangingTurn, openAudit, withHistory } from "./stores.ts";
export { workspaceTools } from "./toolset.ts";
