import { type Answer, type ApprovalRequest, describeGrant, type Grant, messageOf } from "../base/mod.ts";
import type { ExecutorParts } from "./parts.ts";

/** Puts questions to the user one at a time, and keeps what lasts of the answers. */
export class Approvals {
  #queue: Promise<unknown> = Promise.resolve();

  constructor(private readonly parts: ExecutorParts) {}

  ask(request: ApprovalRequest, signal: AbortSignal): Promise<Answer> {
    const answer = this.#queue.then(() => this.#ask(request, signal));
    this.#queue = answer.catch(() => {});
    return answer;
  }

  async #ask(request: ApprovalRequest, signal: AbortSignal): Promise<Answer> {
    const { approver, audit, bus, log, masker } = this.parts;
    signal.throwIfAborted();
    this.parts.intercept({ event: "waiting", reason: "approval" }, signal).catch(() => {});
    const answer = await approver(request, signal);
    signal.throwIfAborted();
    const { agent, tool, standing, grants } = request;
    const subject = masker.mask(request.subject);
    audit.append({
      kind: "approval",
      session: log.id,
      agent,
      tool,
      subject,
      answer: answer.kind,
      grants: grants.map(describeGrant),
    });
    bus.emit({ type: "approval", agent, tool, subject, answer: answer.kind });
    if (answer.kind === "always" && standing.length > 0) log.append({ type: "approved", standing });
    if (answer.kind === "project" || (answer.kind === "always" && standing.length === 0)) {
      for (const grant of grants) this.#keep(grant, answer.kind === "project");
    }
    return answer;
  }

  #keep(grant: Grant, inProject: boolean): void {
    this.parts.sandbox.grant(grant);
    try {
      if (inProject) this.parts.saveGrant(grant);
    } catch (error) {
      this.parts.bus.emit({
        type: "notice",
        level: "warn",
        text: `Granted for this session only. ${messageOf(error)}`,
      });
    }
  }
}

export const isYes = ({ kind }: Answer): boolean => kind !== "no" && kind !== "nobody";
