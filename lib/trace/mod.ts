export { Audit, type AuditEntry } from "./audit.ts";
export { type AuditExport, type AuditReport, verifyExport } from "./chain.ts";
