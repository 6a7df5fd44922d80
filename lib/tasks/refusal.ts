import type { Proof } from "../log/mod.ts";

/** Why a task was not merged or accepted. Nothing has changed. */
export class NotMerged extends Error {
  constructor(
    /** `unverified` is for a verdict, and `needs_input` for what the user must mend in git. */
    readonly status: "unverified" | "needs_input" | "invalid" | "failed",
    message: string,
    readonly proof?: Proof,
    /** Bringing the task up to date may help. */
    readonly isBehind = false,
  ) {
    super(message);
  }
}
