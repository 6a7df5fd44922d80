import type { Grant } from "../config/mod.ts";

export interface ApprovalRequest {
  agent: string;
  tool: string;
  /** The whole command, or the path. */
  subject: string;
  reasons: string[];
  diff?: string;
  /** `--yes` must not answer this. */
  needsPerson: boolean;
  /** What "always" would cover. Empty when it is not on offer. */
  standing: string[];
  /** What "project" would write to the constitution. Empty when it is not on offer. */
  grants: Grant[];
}

/** `everywhere` is for hosts alone. */
export type Answer = { kind: "yes" | "always" | "project" | "everywhere" } | {
  kind: "no";
  reason?: string;
} | {
  kind: "nobody";
};

/** How a frontend puts a question to its user. `nobody` means that there was no one to ask. */
export type Approver = (request: ApprovalRequest, signal: AbortSignal) => Promise<Answer>;

export const nobodyThere: Approver = () => Promise.resolve({ kind: "nobody" });

/** A question that only a person can answer, and only for once. */
export const personalQuestion = (
  question: Pick<ApprovalRequest, "tool" | "subject" | "reasons" | "diff">,
): ApprovalRequest => ({ agent: "main", ...question, needsPerson: true, standing: [], grants: [] });
