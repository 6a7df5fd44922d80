export const APPROVAL_MODES = ["auto", "ask", "read-only"] as const;
export type ApprovalMode = typeof APPROVAL_MODES[number];
