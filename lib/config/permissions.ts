import type { CommandRule } from "./constitution_schema.ts";
import type { Grant } from "./grants.ts";

export const APPROVAL_MODES = ["auto", "ask", "read-only"] as const;
export type ApprovalMode = typeof APPROVAL_MODES[number];

/** What the user has allowed or forbidden in one session, beyond the rules. All its checkouts share it. */
export class Permissions {
  #chosen: ApprovalMode;
  #isProposing = false;
  #grants: readonly Grant[] = [];
  #blocks: readonly CommandRule[] = [];

  constructor(approval: ApprovalMode) {
    this.#chosen = approval;
  }

  /** The mode that is in force. */
  get approval(): ApprovalMode {
    return this.#isProposing ? "read-only" : this.#chosen;
  }

  /** The user's own choice, which a proposal only sets aside. */
  get chosenApproval(): ApprovalMode {
    return this.#chosen;
  }

  chooseApproval(mode: ApprovalMode): void {
    this.#chosen = mode;
  }

  /** Nothing may change until what it returns is disposed. */
  whileProposing(): Disposable {
    this.#isProposing = true;
    return { [Symbol.dispose]: () => void (this.#isProposing = false) };
  }

  get grants(): readonly Grant[] {
    return this.#grants;
  }

  grant(grant: Grant): void {
    this.#grants = [...this.#grants, grant];
  }

  /** The rules that the user made after the session had read the constitution. */
  get blocks(): readonly CommandRule[] {
    return this.#blocks;
  }

  block(rule: CommandRule): void {
    this.#blocks = [...this.#blocks, rule];
  }
}
