import { type EventBus, type Masker, messageOf } from "../base/mod.ts";
import {
  type Action,
  type Ask,
  type Cage,
  type Facts,
  judge,
  type Judgement,
  type Objection,
  USERS_CAGES,
} from "../caging/mod.ts";
import type { Checkout } from "../checkout/mod.ts";
import { type Grant, PUBLIC_HOSTS } from "../config/mod.ts";
import { type Audit, type SessionLog, unfinished } from "../log/mod.ts";
import { type Approvals, isYes } from "./approvals.ts";
import { type Call, type Caller, Stopped } from "./call.ts";
import { gatherFacts } from "./facts.ts";
import type { Answer, ApprovalRequest } from "./question.ts";
import type { SeenFiles } from "./seen_files.ts";
import type { ToolOutput } from "./tool.ts";
import type { TurnRecord } from "./turn_record.ts";

export interface JudgeParts {
  checkout: Checkout;
  /** The main agent's. */
  log: SessionLog;
  audit: Audit;
  bus: EventBus;
  masker: Masker;
  approvals: Approvals;
  cages?: readonly Cage[];
  /** The user's `--allow` flags. */
  allowed?: readonly string[];
  /** Facts that higher layers keep: the goal's and the memory's. */
  moreFacts?(action: Action): Promise<Partial<Facts>>;
}

/** The cages' judgement, with the facts that it rests on. */
export type Ruling = Judgement & { facts: Facts };
/** All of a call that is judged. */
export type JudgedCall = Omit<Call, "perform">;
type Amendment = (facts: Facts) => Facts;

const blocked = ({ cage, reason }: Judgement) =>
  new Stopped(`Blocked by the ${cage} cage: ${reason}`, "blocked");

const interrupted = () => new Stopped(unfinished(false), "interrupted");

/** Decides what may be done: it gathers the facts, has the cages judge them, and asks the user. */
export class Judge {
  constructor(
    private readonly parts: JudgeParts,
    private readonly record: TurnRecord,
    private readonly seen: SeenFiles,
  ) {}

  async #facts(
    { action, caller, author }: Pick<Call, "action" | "caller" | "author">,
  ): Promise<Facts> {
    const { checkout, log, allowed, moreFacts } = this.parts;
    const { sandbox, permissions, checkpoints } = checkout;
    // Paths under /tmp mean something else once it is known that no sandbox can start.
    const needsState = action.kind === "shell" ||
      ("path" in action && action.path.startsWith("/tmp"));
    // No verdict on the user's own command depends on what it says, so it is not taken apart.
    const facts = gatherFacts(author === "user" ? { kind: "internal" } : action, checkout, {
      actor: caller.actor,
      approval: permissions.approval,
      sandbox: needsState ? (await sandbox.state()).kind : "on",
      grants: sandbox.grants,
      blocks: permissions.blocks,
      allowed,
      approved: log.state.approved,
      tainted: this.record.tainted,
      seen: caller.log.state.seen,
      changesSince: this.seen.changesSince,
      checkpoints,
    });
    for (const path of pathsNamed(facts)) caller.onTouch?.(path);
    return { ...facts, ...await moreFacts?.(action) };
  }

  masked(call: JudgedCall): JudgedCall {
    return { ...call, subject: this.parts.masker.mask(call.subject) };
  }

  /** What the cages say. Nothing goes on record. */
  async rule(
    call: Pick<Call, "action" | "caller" | "author">,
    amend: Amendment = (facts) => facts,
  ): Promise<Ruling> {
    const { action, author } = call;
    const cages = author === "user" ? USERS_CAGES : this.parts.cages;
    const facts = amend(await this.#facts(call));
    const judgement = judge(action, facts, cages);
    const onlyByName = judgement.verdict === "ask" &&
      judgement.objections.every((one) => one.kind !== "ask" || one.byName);
    // `--yes` gives all public hosts, since nobody may be there to grant each host.
    if (!onlyByName || this.parts.approvals.saysYes) return { ...judgement, facts };
    const withProxy = { ...facts, hasDomains: true };
    return { ...judge(action, withProxy, cages), facts: withProxy };
  }

  /** Puts the cages' judgement on record, and stops the call if it is a block. */
  async consultCages(call: JudgedCall, amend?: Amendment): Promise<Ruling> {
    const ruling = await this.rule(call, amend).catch((error) => {
      throw new Stopped(`Terra could not judge this call, so it did not run: ${messageOf(error)}`);
    });
    if (call.signal.aborted) throw interrupted();
    const { verdict, cage, reason, objections } = ruling;
    const masked = reason && this.parts.masker.mask(reason);
    this.#audit("action", call, { subject: call.subject, verdict, cage, reason: masked });
    this.#announce(objections, call.tool, call.caller);
    if (verdict === "block") throw blocked(ruling);
    return ruling;
  }

  /** A hook, an extension or the Guardian speaks after the cages, and can only tighten. */
  refusedBy(by: string, reason: string, { tool, caller }: Call): Stopped {
    this.#announce([{ kind: "block", cage: by, reason }], tool, caller);
    return new Stopped(`Refused by the ${by}: ${reason}`, `refused by the ${by}`);
  }

  /** Stops the call unless the user says yes to all that the cages asked. Returns what that grants. */
  async askUser(call: JudgedCall, { facts, objections }: Ruling): Promise<Grant[]> {
    const questions = objections.filter((objection) => objection.kind === "ask");
    const [first] = questions;
    if (!first) return [];
    const request = requestFor(call, facts, questions);
    const answer = await this.#answerTo(request, call);
    if (!isYes(answer)) throw this.#unapproved(call, facts, request, answer, first.cage);
    // The user may have changed the file while the question was open.
    const again = call.action.kind === "write" ? await this.rule(call) : undefined;
    if (again?.verdict === "block") throw blocked(again);
    // Only a person opens the whole network.
    const byFlag = this.parts.approvals.saysYes && !request.needsPerson;
    return request.grants.map((grant) =>
      byFlag && grant.setting === "network" ? PUBLIC_HOSTS : grant
    );
  }

  async #answerTo(request: ApprovalRequest, { caller, signal }: JudgedCall): Promise<Answer> {
    if (caller.unattended) return { kind: "nobody" };
    try {
      return await this.parts.approvals.ask(request, signal);
    } catch (error) {
      throw signal.aborted ? interrupted() : error;
    }
  }

  #unapproved(
    call: JudgedCall,
    facts: Facts,
    request: ApprovalRequest,
    answer: Answer,
    cage: string,
  ): Stopped {
    if (call.author === "user") return new Stopped("", "not run: no sandbox (--sandbox off)");
    const reason = this.parts.masker.mask(request.reasons.join(" "));
    const waits = answer.kind === "nobody" && !onlyLooks(call.action, facts, request);
    this.record.refuse({ tool: call.tool, cage, verdict: "ask", reason }, waits);
    if (answer.kind === "no") {
      const why = answer.reason ? `: ${answer.reason}` : ".";
      return new Stopped(`The user said no${why} Do not try it another way.`, "refused");
    }
    return new Stopped(
      `This needs approval, and nobody is here to give it. ${reason} Go on without it, or say what you need.`,
      "needs approval",
    );
  }

  /** Audits how a call ended. Returns the cages' warnings, which the model gets with the result. */
  conclude(
    call: JudgedCall,
    { objections }: Ruling,
    { error, summary = "" }: ToolOutput,
  ): string[] {
    this.#audit("outcome", call, { ok: !error, summary: this.parts.masker.mask(summary) });
    // That a command can change files goes without saying.
    const warnings = objections.filter(({ kind, cage }) => kind === "warn" && cage !== "action");
    return warnings.map(({ reason }) => reason);
  }

  /** The cages' say on a result. */
  async screen(text: string, { tool, caller, author }: JudgedCall): Promise<string> {
    const action = { kind: "result", text } as const;
    const { verdict, reason, objections } = await this.rule({ action, caller, author });
    this.#announce(objections, tool, caller);
    if (verdict === "pass") return text;
    this.record.taint();
    return verdict === "warn"
      ? `[Terra: ${reason}]\n${text}`
      : `The result was withheld: ${reason}`;
  }

  async reply(text: string, claimsDone: boolean, caller: Caller): Promise<Judgement> {
    const action = { kind: "reply", text, claimsDone } as const;
    const ruling = await this.rule({ action, caller, author: "agent" });
    const { verdict, cage, reason, objections } = ruling;
    if (verdict === "pass") return ruling;
    const who = { session: caller.log.id, agent: caller.actor.name };
    this.parts.audit.append({ kind: "reply", ...who, verdict, cage, reason });
    this.#announce(objections, "reply", caller);
    return ruling;
  }

  #announce(objections: readonly Objection[], tool: string, { actor }: Caller): void {
    const { bus, log, masker } = this.parts;
    for (const { cage, kind: verdict, reason: raw } of objections) {
      const reason = masker.mask(raw);
      bus.emit({ type: "verdict", agent: actor.name, tool, cage, verdict, reason });
      if (verdict === "block") this.record.refuse({ tool, cage, verdict, reason });
      if (verdict === "warn" && cage === "convergence") log.append({ type: "warned", cage });
    }
  }

  #audit(
    kind: "action" | "outcome",
    { id, tool, caller, author }: JudgedCall,
    details: object,
  ): void {
    const agent = author === "user" ? "terra" : caller.actor.name;
    this.parts.audit.append({ kind, session: caller.log.id, agent, call: id, tool, ...details });
  }
}

function requestFor(
  { tool, subject, caller, preview }: JudgedCall,
  facts: Facts,
  questions: Ask[],
): ApprovalRequest {
  let diff: string | undefined;
  try {
    diff = preview?.(facts);
  } catch (error) {
    // A change that cannot be made is worth no question.
    throw new Stopped(messageOf(error));
  }
  const offersAlways = questions.every(({ standing }) => standing?.length);
  return {
    agent: caller.actor.name,
    tool,
    subject,
    reasons: questions.map(({ reason }) => reason),
    diff,
    needsPerson: questions.some(({ needsPerson }) => needsPerson),
    standing: offersAlways ? questions.flatMap(({ standing = [] }) => standing) : [],
    grants: questions.flatMap(({ grants = [] }) => grants),
  };
}

function pathsNamed({ path, commands = [] }: Facts): string[] {
  const ofCommands = commands
    .flatMap(({ movedTo, reads, writes, removes }) => [movedTo, ...reads, ...writes, ...removes]);
  return [path, ...ofCommands]
    .filter((one) => one !== undefined)
    .filter(({ shown }) => shown !== "." && !shown.startsWith("/"))
    .map(({ shown, type }) => type === "folder" ? `${shown}/` : shown);
}

/** A task can be finished without a look that nobody approved, but not without a change. */
function onlyLooks(
  action: Action,
  { commands }: Facts,
  { needsPerson, grants }: ApprovalRequest,
): boolean {
  if (action.kind === "read" || action.kind === "fetch") return true;
  const wantsOnlyToRead = grants.length > 0
    ? grants.every(({ setting }) => setting === "readable")
    : !needsPerson;
  return Boolean(commands?.every(({ readOnly }) => readOnly)) && wantsOnlyToRead;
}
