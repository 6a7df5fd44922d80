export { Artifacts, OUTPUT_LIMIT } from "./artifacts.ts";
export type { Entry, HistoryMessage, SessionState } from "./fold.ts";
export { listSessions, readEntries, sessionFile, type SessionSummary } from "./listing.ts";
export { SessionLog } from "./log.ts";
export { unfinished } from "./fold.ts";
