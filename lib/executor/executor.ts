import {
  type Action,
  type Ask,
  clip,
  type Facts,
  type Grant,
  messageOf,
  type Tool,
  type ToolCall,
  type ToolOutput,
} from "../base/mod.ts";
import { judge, type Judgement } from "../caging/mod.ts";
import { unfinished } from "../log/mod.ts";
import { Approvals, isYes } from "./approvals.ts";
import { validate } from "./calls.ts";
import { Commands } from "./commands.ts";
import { gatherFacts } from "./facts.ts";
import { type Caller, type ExecutorParts, newTurnRecord } from "./parts.ts";
import { SeenFiles } from "./seen_files.ts";
import { toolContext } from "./tool_context.ts";

export type { ExecutorParts };

/** A validated call on its way through the door. */
interface Passage {
  call: ToolCall;
  tool: Tool;
  input: unknown;
  action: Action;
  subject: string;
  caller: Caller;
  signal: AbortSignal;
  /** An extension changed the arguments. It is not asked a second time. */
  rewritten?: boolean;
}

const failed = (text: string, summary = clip(text, 100)): ToolOutput => ({ text, summary, error: true });

/** The one door: validate, describe, cages, approval, audit, checkpoint, run, output cage. */
export class Executor {
  record = newTurnRecord();
  readonly approvals: Approvals;
  readonly commands: Commands;
  readonly seen = new SeenFiles();

  constructor(readonly parts: ExecutorParts) {
    this.approvals = new Approvals(parts);
    this.commands = new Commands(parts, this.approvals, () => this.record);
  }

  beginTurn(): void {
    this.record = newTurnRecord();
    this.parts.checkpoints.beginTurn();
  }

  /** Grows with every change to the workspace. */
  changeMark(): number {
    return this.parts.checkpoints.store.lastChangeId();
  }

  /** Whether a call can run beside others. */
  onlyReads(call: ToolCall, { tools }: Caller): boolean {
    try {
      const { tool, input } = validate(call, tools);
      return tool.action(input).kind === "read";
    } catch {
      return false;
    }
  }

  async #facts(action: Action, caller: Caller): Promise<Facts> {
    const { sources, sandbox, log, moreFacts } = this.parts;
    // Paths under /tmp mean something else once it is known that no sandbox can start.
    const needsState = action.kind === "shell" || ("path" in action && action.path.startsWith("/tmp"));
    const facts = gatherFacts(action, sources, {
      actor: caller.actor,
      sandbox: needsState ? (await sandbox.state()).kind : "on",
      network: sandbox.settings.network,
      approved: log.state.approved,
      tainted: this.record.tainted,
      seen: caller.log.state.seen,
      changesSince: this.seen.changesSince,
    });
    return Object.assign(facts, await moreFacts(action, caller));
  }

  #announce({ objections }: Pick<Judgement, "objections">, tool: string, { actor }: Caller): void {
    const { bus, log, masker } = this.parts;
    for (const { cage, kind: verdict, reason: raw } of objections) {
      const reason = masker.mask(raw);
      bus.emit({ type: "verdict", agent: actor.name, tool, cage, verdict, reason });
      if (verdict === "block") this.record.refused.push({ tool, cage, verdict, reason });
      if (verdict === "warn" && cage === "convergence") log.append({ type: "warned", cage });
    }
  }

  /** Judges a reply before its calls run. */
  async judgeReply(text: string, claimsDone: boolean, caller: Caller): Promise<Judgement> {
    const action: Action = { kind: "reply", text, claimsDone };
    const judgement = judge(action, await this.#facts(action, caller), this.parts.cages);
    if (judgement.verdict === "pass") return judgement;
    const { verdict, cage, reason } = judgement;
    this.parts.audit.append({ kind: "reply", session: caller.log.id, agent: caller.actor.name, verdict, cage, reason });
    this.#announce(judgement, "reply", caller);
    return judgement;
  }

  /** Never throws for what the model did. It throws if the log or the audit cannot be written. */
  async execute(call: ToolCall, caller: Caller, signal: AbortSignal): Promise<ToolOutput> {
    const { bus, masker, artifacts } = this.parts;
    const header = () => ({ agent: caller.actor.name, id: call.id, tool: call.name, subject: passage?.subject ?? "" });
    let passage: Passage | undefined;
    let output: ToolOutput | undefined;
    try {
      passage = { ...this.#describe(call, caller), caller, signal };
    } catch (error) {
      output = failed(messageOf(error));
    }
    bus.emit({ type: "tool_call", ...header(), arguments: passage?.input ?? null });
    if (passage) output = await this.#pass(passage);
    const { error = false, diff, ...rest } = output ?? failed("Not run.");
    const text = await this.#screen(artifacts.fit(masker.mask(rest.text)), call.name, caller);
    const shown = { summary: masker.mask(rest.summary ?? ""), text, ...(diff && { diff: masker.mask(diff) }) };
    bus.emit({ type: "tool_result", ...header(), ok: !error, ...shown });
    return { ...rest, ...shown, error };
  }

  #describe(call: ToolCall, caller: Caller): Omit<Passage, "caller" | "signal"> {
    const { tool, input } = validate(call, caller.tools);
    return { call, tool, input, action: tool.action(input), subject: this.parts.masker.mask(tool.subject(input)) };
  }

  /** A rewritten call is a new call: it is checked and judged from the start. */
  async #passRewritten(passage: Passage, input: unknown): Promise<ToolOutput> {
    const call = { ...passage.call, arguments: JSON.stringify(input) };
    const note = `[Terra: an extension changed the arguments to ${clip(call.arguments, 2000)}]`;
    try {
      Object.assign(passage, this.#describe(call, passage.caller), { rewritten: true });
    } catch (error) {
      return failed(`${messageOf(error)}\n${note}`);
    }
    const output = await this.#pass(passage);
    return { ...output, text: `${output.text}\n${note}` };
  }

  /** The cages' say on a result. */
  async #screen(text: string, tool: string, caller: Caller): Promise<string> {
    const action: Action = { kind: "result", text };
    const judgement = judge(action, await this.#facts(action, caller), this.parts.cages);
    this.#announce(judgement, tool, caller);
    if (judgement.verdict === "pass") return text;
    this.record.tainted = true;
    return judgement.verdict === "warn"
      ? `[Terra: ${judgement.reason}]\n${text}`
      : `The result was withheld: ${judgement.reason}`;
  }

  async #pass(passage: Passage): Promise<ToolOutput> {
    const { call, tool, input, action, subject, caller, signal } = passage;
    const { audit, cages } = this.parts;
    const about = { session: caller.log.id, agent: caller.actor.name, call: call.id, tool: tool.name };
    let facts: Facts;
    try {
      facts = await this.#facts(action, caller);
    } catch (error) {
      return failed(`Terra could not judge this call, so it did not run: ${messageOf(error)}`);
    }
    if (signal.aborted) return failed(unfinished(false), "interrupted");
    const judgement = judge(action, facts, cages);
    const { verdict, cage, reason, objections } = judgement;
    audit.append({
      kind: "action",
      ...about,
      subject,
      verdict,
      cage,
      reason: reason && this.parts.masker.mask(reason),
    });
    this.#announce(judgement, tool.name, caller);
    if (verdict === "block") return failed(`Blocked by the ${cage} cage: ${reason}`, "blocked");

    const asks = objections.filter((objection): objection is Ask & { cage: string } => objection.kind === "ask");
    const grants = asks.flatMap((ask) => ask.grants ?? []);
    const moment = { agent: caller.actor.name, id: call.id, tool: tool.name, arguments: input };
    const { refusal, rewrite } = passage.rewritten
      ? {}
      : await this.parts.intercept({ event: "before_tool", ...moment }, signal);
    if (rewrite && !refusal) return this.#passRewritten(passage, rewrite.arguments);
    let output = (refusal && this.#refusal(refusal.by, refusal.reason, passage)) ??
      this.#refusal(
        "guardian",
        await this.parts.reviewer({ tool: tool.name, input, action, facts, verdict }, signal),
        passage,
      ) ??
      (asks.length > 0 ? await this.#approve(passage, facts, asks, grants) : undefined);
    if (!output) {
      caller.log.append({ type: "started", id: call.id });
      try {
        output = await tool.run(input, toolContext(this, { ...passage, facts, grants }));
      } catch (error) {
        output = signal.aborted ? failed(unfinished(true), "interrupted") : failed(messageOf(error));
      }
      const result = this.parts.masker.mask(output.text);
      const objection = signal.aborted
        ? undefined
        : (await this.parts.intercept({ event: "after_tool", ...moment, ok: !output.error, result }, signal)).refusal
          ?.reason;
      output = this.#refusal("hook", objection && `The call ran, but its result is withheld: ${objection}`, passage) ??
        output;
    }
    audit.append({
      kind: "outcome",
      ...about,
      ok: !output.error,
      summary: this.parts.masker.mask(output.summary ?? ""),
    });
    // That a command can change files goes without saying.
    const warnings = objections.filter(({ kind, cage }) => kind === "warn" && cage !== "action");
    return { ...output, text: [output.text, ...warnings.map(({ reason }) => `[Terra: ${reason}]`)].join("\n") };
  }

  /** A hook, an extension or the Guardian speaks after the cages, and can only tighten. */
  #refusal(by: string, reason: string | undefined, { tool, caller }: Passage): ToolOutput | undefined {
    if (reason === undefined) return undefined;
    this.#announce({ objections: [{ kind: "block", cage: by, reason }] }, tool.name, caller);
    return failed(`Refused by the ${by}: ${reason}`, `refused by the ${by}`);
  }

  /** The refusal, or `undefined` if the call may run. */
  async #approve(
    passage: Passage,
    facts: Facts,
    asks: (Ask & { cage: string })[],
    grants: Grant[],
  ): Promise<ToolOutput | undefined> {
    const { tool, action, subject, caller, signal } = passage;
    let diff: string | undefined;
    try {
      if (action.kind === "write") {
        diff =
          (await tool.run(passage.input, toolContext(this, { ...passage, facts, grants: [], preview: true }))).diff;
      }
    } catch (error) {
      return failed(messageOf(error));
    }
    const reasons = asks.map(({ reason }) => reason);
    const needsPerson = asks.some((ask) => ask.needsPerson);
    const standing = asks.every((ask) => ask.standing?.length) ? asks.flatMap((ask) => ask.standing ?? []) : [];
    const request = {
      agent: caller.actor.name,
      tool: tool.name,
      subject,
      reasons,
      diff,
      needsPerson,
      standing,
      grants,
    };
    const answer = caller.unattended
      ? { kind: "nobody" as const }
      : await this.approvals.ask(request, signal).catch((error) => signal.aborted ? undefined : Promise.reject(error));
    if (!answer) return failed(unfinished(false), "interrupted");
    if (isYes(answer)) {
      // The user may have changed the file while the question was open.
      const again = action.kind === "write"
        ? judge(action, await this.#facts(action, caller), this.parts.cages)
        : undefined;
      return again?.verdict === "block"
        ? failed(`Blocked by the ${again.cage} cage: ${again.reason}`, "blocked")
        : undefined;
    }
    const reason = this.parts.masker.mask(reasons.join(" "));
    this.record.refused.push({ tool: tool.name, cage: asks[0]?.cage ?? "action", verdict: "ask", reason });
    if (answer.kind === "no") {
      return failed(
        `The user said no${answer.reason ? `: ${answer.reason}` : "."} Do not try it another way.`,
        "refused",
      );
    }
    const onlyRead = action.kind === "read" || action.kind === "fetch" ||
      facts.commands?.every(({ readOnly }) => readOnly) && !needsPerson && grants.length === 0;
    this.record.unanswered ||= !onlyRead;
    return failed(
      `This needs approval, and nobody is here to give it. ${reason} Go on without it, or say what you need.`,
      "needs approval",
    );
  }
}
