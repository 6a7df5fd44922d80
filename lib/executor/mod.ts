export { validate } from "./calls.ts";
export type { Caller, Door, ReviewedCall, Reviewer } from "./door.ts";
export { Executor, type ExecutorParts } from "./executor.ts";
export { factSources, openJudge } from "./fact_sources.ts";
export type { Interception, Interceptor, Moment } from "./interception.ts";
export type { Launch } from "./launch.ts";
export type { OutputWatcher } from "./processes.ts";
export {
  type Answer,
  type ApprovalRequest,
  type Approver,
  nobodyThere,
  personalQuestion,
} from "./question.ts";
export {
  type AnyTool,
  type CommandOutcome,
  defineCompoundTool,
  defineEditingTool,
  defineTool,
  type EditingTool,
  type JudgedFile,
  type PartialCall,
  type SeenPart,
  type Tool,
  type ToolOutput,
} from "./tool.ts";
