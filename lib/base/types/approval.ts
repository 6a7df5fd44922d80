export const APPROVAL_MODES = ["auto", "ask", "read-only"] as const;
export type ApprovalMode = typeof APPROVAL_MODES[number];

/** One opening in the sandbox. `setting` is its key in the constitution's `[sandbox]` table. */
export type Grant =
  | { setting: "network" }
  | { setting: "ports" | "publish"; value: number }
  | { setting: "env" | "writable" | "expose" | "domains" | "sockets"; value: string };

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

/** How a front puts a question to its user. `nobody` means that there was no one to ask. */
export type Approver = (request: ApprovalRequest, signal: AbortSignal) => Promise<Answer>;

export const nobodyThere: Approver = () => Promise.resolve({ kind: "nobody" });

/** A question that only a person can answer, and only for once. */
export const personalQuestion = (
  question: Pick<ApprovalRequest, "tool" | "subject" | "reasons" | "diff">,
): ApprovalRequest => ({ agent: "main", ...question, needsPerson: true, standing: [], grants: [] });

export const describeGrant = (grant: Grant): string =>
  grant.setting === "network"
    ? "sandbox.network = true"
    : `sandbox.${grant.setting} = [${JSON.stringify(grant.value)}]`;

export const areHosts = (grants: readonly Grant[]): boolean =>
  grants.length > 0 && grants.every(({ setting }) => setting === "domains");
