export { Artifacts, LINE_LIMIT } from "./artifacts.ts";
export { Audit, type AuditEntry } from "./audit/audit.ts";
export { verifyExport } from "./audit/chain.ts";
export { conversationBefore, forkLog } from "./branching.ts";
export { briefly } from "./excerpt.ts";
export {
  type Entry,
  type HistoryMessage,
  lastUserWords,
  type Seen,
  type SessionState,
  unfinished,
} from "./fold.ts";
export {
  checkLogs,
  latestSession,
  listSessions,
  logsIn,
  sessionFile,
  type SessionSummary,
} from "./listing.ts";
export { SessionLog } from "./log.ts";
export { fromTerra, ranAndFailed } from "./markers.ts";
export { logPath } from "./names.ts";
export { readEntries } from "./reading.ts";
export {
  type Goal,
  type GoalOptions,
  isEnough,
  type PlanStep,
  type ProofOptions,
  type Spec,
  STEP_STATUSES,
} from "./records/goal.ts";
export {
  type CheckRun,
  type Gate,
  type GateCheck,
  isPass,
  type Proof,
  type Shortfall,
  type TestReport,
  type TestResult,
  upgradedProof,
} from "./records/proof.ts";
export { readTranscript, type TranscriptLine } from "./transcript.ts";
