export { Artifacts, type Capture, OUTPUT_LIMIT } from "./artifacts.ts";
export type { Entry, HistoryMessage, SessionState } from "./fold.ts";
export { listSessions, readEntries, type SessionSummary, sessionFile } from "./listing.ts";
export { SessionLog } from "./log.ts";
