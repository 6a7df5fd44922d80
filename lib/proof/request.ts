import { changeKind, type FileChange, unifiedDiff } from "../base/mod.ts";
import type { PathPolicy } from "../config/mod.ts";
import type { Gate, ProofOptions } from "../log/mod.ts";
import type { ChangedFile } from "../workspace/mod.ts";
import type { ChangeSource } from "./change.ts";

export interface FileQuestion {
  path: string;
  reasons: string[];
  diff: string;
}

/** What is to be proved, and who is there to ask. */
export interface ProofRequest {
  gate: Gate;
  options: ProofOptions;
  change: ChangeSource;
  /** The user's words. Data that they name is work. */
  words: string;
  /** By path, the content that a person has accepted. */
  accepted: Readonly<Record<string, string>>;
  /** Installed packages that changed after this time are the change's doing. */
  since?: number;
  /** `hash` is what to keep in `accepted` on a yes. */
  askAboutFile?(question: FileQuestion, hash: string): Promise<boolean>;
  askAboutOldFailures?(names: string[]): Promise<boolean>;
  /** A second opinion on a passing change. */
  objection?(files: FileChange[]): Promise<string | undefined>;
}

export function diffOf(
  { path, old, now }: ChangedFile,
  policy: PathPolicy,
  context?: number,
): FileChange {
  const secret = ["hidden", "exposed"].includes(policy.guardOf(path) ?? "");
  const diff = secret ? "(hidden file)" : unifiedDiff(old?.content, now?.content, context);
  return { path, change: changeKind(Boolean(old), Boolean(now)), diff };
}
