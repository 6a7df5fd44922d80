import { type EventBus, type Masker, messageOf, notify } from "../base/mod.ts";
import { describeGrant, type Grant, type Permissions } from "../config/mod.ts";
import type { Audit, SessionLog } from "../log/mod.ts";
import type { Interceptor } from "./interception.ts";
import { type Answer, type ApprovalRequest, type Approver, nobodyThere } from "./question.ts";

export interface ApprovalParts {
  /** The main agent's log, which holds the user's approvals for every agent. */
  log: SessionLog;
  /** By default nobody is there to ask. */
  approver?: Approver;
  /** `--yes` answers the questions that need no person. */
  yes?: boolean;
  audit: Audit;
  bus: EventBus;
  masker: Masker;
  permissions: Permissions;
  intercept?: Interceptor;
  /** Writes a grant to the constitution, or to the user's own settings. */
  saveGrant?(grant: Grant, everywhere: boolean): Promise<void>;
}

/** Puts the questions of all a session's agents to the user in turn, and keeps what lasts. */
export class Approvals {
  #queue: Promise<unknown> = Promise.resolve();

  constructor(private readonly parts: ApprovalParts) {}

  get saysYes(): boolean {
    return Boolean(this.parts.yes);
  }

  ask(request: ApprovalRequest, signal: AbortSignal): Promise<Answer> {
    const answer = this.#queue.then(() => this.#ask(request, signal));
    this.#queue = answer.catch(() => {});
    return answer;
  }

  async #ask(request: ApprovalRequest, signal: AbortSignal): Promise<Answer> {
    const { approver = nobodyThere, audit, bus, log, masker } = this.parts;
    signal.throwIfAborted();
    this.parts.intercept?.({ event: "waiting", reason: "approval" }, signal).catch(() => {});
    const isAnswered = this.saysYes && !request.needsPerson;
    const answer: Answer = isAnswered ? { kind: "yes" } : await approver(request, signal);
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
      for (const grant of grants) await this.#keep(grant, answer.kind);
    }
    return answer;
  }

  async #keep(grant: Grant, scope: Answer["kind"]): Promise<void> {
    this.parts.permissions.grant(grant);
    try {
      if (scope !== "always") await this.parts.saveGrant?.(grant, scope === "everywhere");
    } catch (error) {
      notify(this.parts.bus, "warn", `Granted for this session only. ${messageOf(error)}`);
    }
  }
}

export const isYes = ({ kind }: Answer): boolean => kind !== "no" && kind !== "nobody";
