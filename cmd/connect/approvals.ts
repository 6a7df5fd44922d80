import type { Answer, ApprovalRequest } from "../../lib/executor/mod.ts";
import type { ChatLink } from "../../lib/plugins/terva/host/mod.ts";
import type { Pairing } from "./pairing.ts";

const PATIENCE_MS = 10 * 60_000;
const LONGEST_DIFF = 3000;
const YES = { key: "approve", label: "Approve", style: "affirm" };
const NO = { key: "deny", label: "Deny", style: "deny" };

/** Puts approvals to the owner, in their direct chat. No answer is a refusal. */
export class ChatApprovals {
  /** Set while a question waits for a typed answer. */
  #onTyped: ((answer: Answer) => void) | undefined;

  constructor(private readonly pairing: Pairing) {}

  async ask(link: ChatLink, request: ApprovalRequest, interrupt: AbortSignal): Promise<Answer> {
    const { agent, tool, subject, reasons, diff, standing } = request;
    const { ownersChat: chat_id, owner = "" } = this.pairing;
    const signal = AbortSignal.any([interrupt, AbortSignal.timeout(PATIENCE_MS)]);
    const change = diff && diff.length > LONGEST_DIFF
      ? `${diff.slice(0, LONGEST_DIFF)}\n(The diff goes on.)`
      : diff;
    const text = [
      `${agent === "main" ? "Terra" : agent} asks: ${tool} ${subject}`,
      change,
      ...reasons,
    ].filter(Boolean)
      .join("\n");
    if (!link.has("asks")) {
      await link.say(chat_id, `${text}\n1. Approve\n2. Deny`);
      return new Promise<Answer>((resolve) => {
        this.#onTyped = resolve;
        if (signal.aborted) resolve({ kind: "nobody" });
        signal.addEventListener("abort", () => resolve({ kind: "nobody" }));
      }).finally(() => this.#onTyped = undefined);
    }
    const options = [YES, ...standing.length > 0 ? [{ key: "always", label: "Always" }] : [], NO];
    const answer = await link.ask(
      { chat_id, text, options, expires_ms: PATIENCE_MS },
      owner,
      signal,
    );
    if (!answer || answer.key === NO.key) return { kind: answer ? "no" : "nobody" };
    // A lasting grant needs the platform's word for who pressed the button.
    return {
      kind: answer.key === "always" && answer.attestation === "attested" ? "always" : "yes",
    };
  }

  /** Returns whether the owner's message was the answer to an open question. */
  takeTyped(text: string): boolean {
    const kind = /^(1|y|yes|approve)\.?$/i.test(text)
      ? "yes"
      : /^(2|n|no|deny)\.?$/i.test(text)
      ? "no"
      : undefined;
    if (!kind || !this.#onTyped) return false;
    this.#onTyped({ kind });
    return true;
  }
}
