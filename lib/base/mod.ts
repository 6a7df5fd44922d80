export { BASH_ALIASES, PATH_ALIASES, renaming } from "./aliases.ts";
export { channelBus, collectorBus, type EventBus, notify, nullBus } from "./bus.ts";
export { Database, openDatabase, StoreError } from "./disk/database.ts";
export {
  foldersAbove,
  hashOf,
  isWithin,
  pathsBelow,
  readJson,
  readText,
  removeTree,
  stat,
  tempSibling,
  writeAtomic,
} from "./disk/files.ts";
export { awaitLock, type Lock, tryLock } from "./disk/lock.ts";
export { findProgram, trustedPath } from "./disk/programs.ts";
export { hasRoom, NO_ROOM, Room } from "./disk/room.ts";
export { checked, httpUrl, jsonLines, oneOf, someText, timerSeconds } from "./disk/validate.ts";
export { codeOf, invalid, isRecord, messageOf, parseJson, statusOf, TerraError } from "./errors.ts";
export { imageFrom, imageTypeOf } from "./image.ts";
export { isLoopback, isLoopbackHost, proxyChoice } from "./loopback.ts";
export { unifiedDiff } from "./text/diff.ts";
export { age, byteSize, clip, count, listed, plain, tokenCount } from "./text/display.ts";
export { frontMatter, listItems } from "./text/markdown.ts";
export { Masker } from "./text/secrets.ts";
export { asFinallyShown } from "./text/terminal.ts";
export { estimateTokens } from "./text/tokens.ts";
export type { Action, ShellAction } from "./types/action.ts";
export { type Actor, MAIN, type Role, ROLES } from "./types/actor.ts";
export {
  type Answer,
  APPROVAL_MODES,
  type ApprovalMode,
  type ApprovalRequest,
  type Approver,
  areHosts,
  describeGrant,
  type Grant,
  nobodyThere,
  personalQuestion,
} from "./types/approval.ts";
export type { TerraEvent } from "./types/events.ts";
export {
  type CommandFact,
  type CommandRule,
  type Facts,
  type GoalFacts,
  type Guard,
  isVisible,
  type PathFact,
} from "./types/facts.ts";
export { type FlatMessage, type FlatReply, flattened, inBlocks } from "./types/flat_message.ts";
export {
  type Check,
  type Goal,
  type GoalOptions,
  type PlanStep,
  type ProofOptions,
  type Spec,
  STEP_STATUSES,
} from "./types/goal.ts";
export type { Interception, Interceptor, Moment } from "./types/interception.ts";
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
  type AssistantMessage,
  blocksOfType,
  type Image,
  type Message,
  reasoningBlocks,
  reasoningOf,
  textBlocks,
  textOf,
  type ToolCall,
  type ToolSchema,
  unsealed,
  withoutImages,
  withText,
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
  type CheckRun,
  type Findings,
  isPass,
  type Proof,
  type TestCounts,
  type TestReport,
  type TestResult,
} from "./types/proof.ts";
export {
  type AnyTool,
  type CommandOutcome,
  defineCompoundTool,
  defineEditingTool,
  defineTool,
  type Edit,
  type EditingTool,
  type JudgedFile,
  type PartialCall,
  type SeenPart,
  type Tool,
  type ToolOutput,
} from "./types/tool.ts";
export { addUsage, noUsage, type Usage, usageSince } from "./types/usage.ts";
export { type Ask, ask, block, type Cage, pass, type Verdict, warn } from "./types/verdict.ts";
