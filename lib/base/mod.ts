export { channelBus, collectorBus, type EventBus, nullBus } from "./bus.ts";
export { type Database, openDatabase } from "./disk/database.ts";
export { hashOf, readJson, readText, stat, tempSibling, writeAtomic } from "./disk/files.ts";
export { type Lock, tryLock } from "./disk/lock.ts";
export { findProgram } from "./disk/programs.ts";
export { checked, jsonLines, oneOf } from "./disk/validate.ts";
export { codeOf, invalid, isRecord, messageOf, parseJson, TerraError } from "./errors.ts";
export { unifiedDiff } from "./text/diff.ts";
export { byteSize, clip, count, listed, plain } from "./text/display.ts";
export { listItems, splitFrontMatter } from "./text/markdown.ts";
export { Masker } from "./text/secrets.ts";
export { estimateTokens } from "./text/tokens.ts";
export { type Action, type Actor, MAIN, type Role, ROLES, type ShellAction } from "./types/action.ts";
export {
  type Answer,
  APPROVAL_MODES,
  type ApprovalRequest,
  type Approver,
  describeGrant,
  type Grant,
  unattended,
} from "./types/approval.ts";
export type { TerraEvent } from "./types/events.ts";
export type { CommandFact, CommandRule, Facts, GoalFacts, Guard, PathFact } from "./types/facts.ts";
export { type Goal, type PlanStep, type Spec, STEP_STATUSES } from "./types/goal.ts";
export {
  AUTHORITIES,
  type Level,
  LEVELS,
  type MemoryEntry,
  type MemoryFacts,
  READS,
  type Scope,
  SCOPES,
  WRITES,
} from "./types/memory.ts";
export {
  addUsage,
  type AssistantMessage,
  type Message,
  noUsage,
  type ToolCall,
  type ToolSchema,
  type Usage,
} from "./types/message.ts";
export {
  EXIT_CODES,
  failure,
  type Receipt,
  type Refusal,
  type Result,
  type Status,
  type Verification,
} from "./types/outcome.ts";
export {
  type CommandOutcome,
  defineTool,
  type Interception,
  type Interceptor,
  type JudgedFile,
  type Moment,
  type Tool,
  type ToolContext,
  type ToolOutput,
} from "./types/tool.ts";
export { type Ask, ask, block, type Cage, pass, type Reviewer, type Verdict, warn } from "./types/verdict.ts";
