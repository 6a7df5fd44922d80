export { Audit, type AuditEntry } from "./audit.ts";
export { verifyExport } from "./chain.ts";
