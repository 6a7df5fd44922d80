import { type EventBus, type Masker, messageOf, notify } from "../base/mod.ts";
import { describeGrant, type Grant } from "../config/mod.ts";
import type { Audit, SessionLog } from "../log/mod.ts";
import type { Sandbox } from "../sandbox/mod.ts";
import type { Interceptor } from "./interception.ts";
import type { Answer, ApprovalRequest, Approver } from "./question.ts";

export interface ApprovalParts {
  /** The main agent's log, which holds the user's approvals for every agent. */
  log: SessionLog;
  approver: Approver;
  audit: Audit;
  bus: EventBus;
  masker: Masker;
  intercept: Interceptor;
  sandbox: Pick<Sandbox, "grant">;
  /** Writes a grant to the constitution, or to the user's own settings. */
  saveGrant(grant: Grant, everywhere: boolean): void;
}

/** Puts questions to the user one at a time, and keeps what lasts of the answers. */
export class Approvals {
  #queue: Promise<unknown> = Promise.resolve();

  constructor(private readonly parts: ApprovalParts) {}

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
    if (
      answer.kind === "project" || answer.kind === "everywhere" ||
      (answer.kind === "always" && standing.length === 0)
    ) {
      for (const grant of grants) this.#keep(grant, answer.kind);
    }
    return answer;
  }

  #keep(grant: Grant, scope: Answer["kind"]): void {
    this.parts.sandbox.grant(grant);
    try {
      if (scope !== "always") this.parts.saveGrant(grant, scope === "everywhere");
    } catch (error) {
      notify(this.parts.bus, "warn", `Granted for this session only. ${messageOf(error)}`);
    }
  }
}

export const isYes = ({ kind }: Answer): boolean => kind !== "no" && kind !== "nobody";
