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
import { type Audit, type SessionLog, unfinished } from "../log/mod.ts";
import type { Sandbox } from "../sandbox/mod.ts";
import { type Approvals, isYes } from "./approvals.ts";
import type { Caller } from "./door.ts";
import { type FactSources, gatherFacts } from "./facts.ts";
import { failed, type Passage } from "./passage.ts";
import type { Answer, ApprovalRequest } from "./question.ts";
import type { SeenFiles } from "./seen_files.ts";
import type { ToolOutput } from "./tool.ts";
import type { TurnRecord } from "./turn_record.ts";

export interface GateParts {
  cages: readonly Cage[];
  /** The main agent's. */
  log: SessionLog;
  audit: Audit;
  bus: EventBus;
  masker: Masker;
  sandbox: Sandbox;
  sources: FactSources;
  /** `--yes` answers the questions that need no person. */
  saysYes?: boolean;
  /** Facts that higher layers keep: the goal's and the memory's. */
  moreFacts(action: Action): Promise<Partial<Facts>>;
}

type Judged = Pick<Passage, "action" | "caller" | "usersOwn">;
type Question = Ask & { cage: string };

const blocked = ({ cage, reason }: Judgement) =>
  failed(`Blocked by the ${cage} cage: ${reason}`, "blocked");

/**
 * Decides what may pass: it gathers the facts, has the cages judge them, and asks the user. It runs
 * nothing.
 */
export class Gate {
  constructor(
    private readonly parts: GateParts,
    private readonly approvals: Approvals,
    private readonly record: TurnRecord,
    private readonly seen: SeenFiles,
  ) {}

  async judge(
    { action, caller, usersOwn }: Judged,
    amend?: (facts: Facts) => void,
  ): Promise<Judgement & { facts: Facts }> {
    const { sources, sandbox, log, moreFacts, cages } = this.parts;
    // Paths under /tmp mean something else once it is known that no sandbox can start.
    const needsState = action.kind === "shell" ||
      ("path" in action && action.path.startsWith("/tmp"));
    // No verdict on the user's own command depends on what it says, so it is not taken apart.
    const facts = gatherFacts(usersOwn ? { kind: "internal" } : action, sources, {
      actor: caller.actor,
      sandbox: needsState ? (await sandbox.state()).kind : "on",
      network: sandbox.settings.network,
      hasDomains: sandbox.settings.domains.length > 0,
      published: sandbox.settings.publish,
      approved: log.state.approved,
      tainted: this.record.tainted,
      seen: caller.log.state.seen,
      changesSince: this.seen.changesSince,
    });
    Object.assign(facts, await moreFacts(action));
    for (const path of pathsNamed(facts)) caller.onTouch?.(path);
    amend?.(facts);
    const judgement = judge(action, facts, usersOwn ? USERS_CAGES : cages);
    const { objections } = judgement;
    const onlyByName = judgement.verdict === "ask" &&
      objections.every((one) => one.kind !== "ask" || one.byName);
    // `--yes` gives the whole network, since nobody may be there to grant each host.
    if (!onlyByName || this.parts.saysYes) return { ...judgement, facts };
    facts.hasDomains = true;
    return { ...judge(action, facts, cages), facts };
  }

  announce(objections: readonly Objection[], tool: string, { actor }: Caller): void {
    const { bus, log, masker } = this.parts;
    for (const { cage, kind: verdict, reason: raw } of objections) {
      const reason = masker.mask(raw);
      bus.emit({ type: "verdict", agent: actor.name, tool, cage, verdict, reason });
      if (verdict === "block") this.record.refused.push({ tool, cage, verdict, reason });
      if (verdict === "warn" && cage === "convergence") log.append({ type: "warned", cage });
    }
  }

  audit(
    kind: "action" | "outcome",
    { id, tool, caller, usersOwn }: Passage,
    details: object,
  ): void {
    const agent = usersOwn ? "terra" : caller.actor.name;
    this.parts.audit.append({ kind, session: caller.log.id, agent, call: id, tool, ...details });
  }

  /** Puts the cages' judgement on record. Returns the refusal, if it is a block. */
  pronounce(judgement: Judgement, passage: Passage): ToolOutput | undefined {
    const { verdict, cage, reason, objections } = judgement;
    this.audit("action", passage, {
      subject: passage.subject,
      verdict,
      cage,
      reason: reason && this.parts.masker.mask(reason),
    });
    this.announce(objections, passage.tool, passage.caller);
    return verdict === "block" ? blocked(judgement) : undefined;
  }

  /**
   * For a step inside a running command: the cages, and then the user. Returns the refusal, if
   * there is one.
   */
  async clear(step: Passage, amend: (facts: Facts) => void): Promise<ToolOutput | undefined> {
    const passage = { ...step, subject: this.parts.masker.mask(step.subject) };
    const judgement = await this.judge(passage, amend);
    const questions = judgement.objections.filter((objection) => objection.kind === "ask");
    const block = this.pronounce(judgement, passage);
    return block ??
      (questions.length > 0 ? await this.approve(passage, judgement.facts, questions) : undefined);
  }

  /** A hook, an extension or the Guardian speaks after the cages, and can only tighten. */
  refusedBy(by: string, reason: string, { tool, caller }: Passage): ToolOutput {
    this.announce([{ kind: "block", cage: by, reason }], tool, caller);
    return failed(`Refused by the ${by}: ${reason}`, `refused by the ${by}`);
  }

  /** The refusal, or `undefined` if the user lets it pass. */
  async approve(
    passage: Passage,
    facts: Facts,
    questions: Question[],
  ): Promise<ToolOutput | undefined> {
    const { tool, subject, caller, signal } = passage;
    let diff: string | undefined;
    try {
      diff = passage.preview?.(facts);
    } catch (error) {
      return failed(messageOf(error));
    }
    const offersAlways = questions.every(({ standing }) => standing?.length);
    const request: ApprovalRequest = {
      agent: caller.actor.name,
      tool,
      subject,
      reasons: questions.map(({ reason }) => reason),
      diff,
      needsPerson: questions.some(({ needsPerson }) => needsPerson),
      standing: offersAlways ? questions.flatMap(({ standing = [] }) => standing) : [],
      grants: questions.flatMap(({ grants = [] }) => grants),
    };
    let answer: Answer = { kind: "nobody" };
    try {
      if (!caller.unattended) answer = await this.approvals.ask(request, signal);
    } catch (error) {
      if (signal.aborted) return failed(unfinished(false), "interrupted");
      throw error;
    }
    if (isYes(answer)) return this.#judgeAgain(passage);
    if (passage.usersOwn) return failed("", "not run: no sandbox (--sandbox off)");
    const reason = this.parts.masker.mask(request.reasons.join(" "));
    this.record.refused.push({
      tool,
      cage: questions[0]?.cage ?? "action",
      verdict: "ask",
      reason,
    });
    if (answer.kind === "no") {
      return failed(
        `The user said no${answer.reason ? `: ${answer.reason}` : "."} Do not try it another way.`,
        "refused",
      );
    }
    this.record.unanswered ||= !onlyLooks(passage.action, facts, request);
    return failed(
      `This needs approval, and nobody is here to give it. ${reason} Go on without it, or say what you need.`,
      "needs approval",
    );
  }

  /** The user may have changed the file while the question was open. */
  async #judgeAgain(passage: Passage): Promise<ToolOutput | undefined> {
    if (passage.action.kind !== "write") return undefined;
    const judgement = await this.judge(passage);
    return judgement.verdict === "block" ? blocked(judgement) : undefined;
  }

  /** The cages' say on a result. */
  async screen(
    text: string,
    { tool, caller, usersOwn }: Pick<Passage, "tool" | "caller" | "usersOwn">,
  ): Promise<string> {
    const { verdict, reason, objections } = await this.judge({
      action: { kind: "result", text },
      caller,
      usersOwn,
    });
    this.announce(objections, tool, caller);
    if (verdict === "pass") return text;
    this.record.tainted = true;
    return verdict === "warn"
      ? `[Terra: ${reason}]\n${text}`
      : `The result was withheld: ${reason}`;
  }
}

function pathsNamed({ path, commands = [] }: Facts): string[] {
  const all = [
    path,
    ...commands.flatMap((
      { movedTo, reads, writes, removes },
    ) => [movedTo, ...reads, ...writes, ...removes]),
  ];
  const inside = all.filter((one) => one !== undefined).filter(({ shown }) =>
    shown !== "." && !shown.startsWith("/")
  );
  return inside.map(({ shown, type }) => type === "folder" ? `${shown}/` : shown);
}

/** A task can be finished without a look that nobody approved, but not without a change. */
function onlyLooks(
  action: Action,
  { commands }: Facts,
  { needsPerson, grants }: ApprovalRequest,
): boolean {
  if (action.kind === "read" || action.kind === "fetch") return true;
  return Boolean(commands?.every(({ readOnly }) => readOnly)) && !needsPerson &&
    grants.length === 0;
}
