export { Approvals } from "./approvals.ts";
export { validate } from "./arguments.ts";
export type { Caller } from "./call.ts";
export { type Access, succeeded } from "./command.ts";
export { commitConfined } from "./commit.ts";
export { Executor, type ExecutorParts, type ReviewedCall, type Reviewer } from "./executor.ts";
export { factsOfNewSession } from "./facts.ts";
export type { Interception, Interceptor, Moment } from "./interception.ts";
export type { OutputWatcher } from "./processes.ts";
export { type Answer, type ApprovalRequest, type Approver, personalQuestion } from "./question.ts";
export { TEST_COMMAND } from "./targets.ts";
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
  STRAYS_STOPPED,
  type Tool,
  type ToolOutput,
} from "./tool.ts";
