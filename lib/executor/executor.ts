import { clip, MAIN, messageOf, type Receipt } from "../base/mod.ts";
import type { Facts, Judgement } from "../caging/mod.ts";
import { type Artifacts, unfinished } from "../log/mod.ts";
import type { ToolCall } from "../model/mod.ts";
import type { Checkpoints } from "../undo/mod.ts";
import { type ApprovalParts, Approvals, isYes } from "./approvals.ts";
import { validate } from "./calls.ts";
import { Commands, type GrantedOutcome } from "./commands.ts";
import { passAll } from "./compound.ts";
import type { Caller, Door, Reviewer } from "./door.ts";
import { Gate, type GateParts } from "./gate.ts";
import type { Interception } from "./interception.ts";
import { type Launch, sessionOnlyReads } from "./launch.ts";
import { type Clearance, failed, type Passage } from "./passage.ts";
import { headOf, passageOf } from "./passages.ts";
import { type Job, type OutputWatcher, Processes } from "./processes.ts";
import type { ApprovalRequest } from "./question.ts";
import { SeenFiles } from "./seen_files.ts";
import type { ToolOutput } from "./tool.ts";
import { TurnRecord } from "./turn_record.ts";

export type ExecutorParts = GateParts & Omit<ApprovalParts, "sandbox"> & {
  checkpoints: Checkpoints;
  artifacts: Artifacts;
  reviewer: Reviewer;
  onOutput?: OutputWatcher;
};

/** A command that the user wrote, and how its outcome is to be told. */
interface UsersCheck {
  launch: Omit<Launch, "tool">;
  /** Which of a proof's runs it is. */
  run: string;
  describe(outcome: GrantedOutcome): ToolOutput;
}

type Announced = Pick<
  Passage,
  "id" | "tool" | "subject" | "input" | "caller" | "usersOwn" | "paged"
>;

/** The subject is the last one: an extension may have changed the call. */
interface Passed {
  subject: string;
  output: ToolOutput;
}

/**
 * The one door: validate, facts, cages, audit, hooks, Guardian, approval, checkpoint, run, output
 * cage.
 */
export class Executor implements Door {
  readonly #parts: ExecutorParts;
  readonly #record = new TurnRecord();
  readonly #seen = new SeenFiles();
  readonly #approvals: Approvals;
  readonly #gate: Gate;
  readonly #processes: Processes;
  readonly #commands: Commands;

  constructor(parts: ExecutorParts) {
    const { sandbox, artifacts, masker, checkpoints, bus, sources: { policy } } = parts;
    this.#parts = parts;
    this.#approvals = new Approvals(parts);
    this.#gate = new Gate(parts, this.#approvals, this.#record, this.#seen);
    this.#processes = new Processes({
      sandbox,
      artifacts,
      masker,
      policy,
      onOutput: parts.onOutput,
    });
    const own = {
      processes: this.#processes,
      approvals: this.#approvals,
      record: this.#record,
      gate: this.#gate,
    };
    this.#commands = new Commands({
      sandbox,
      checkpoints,
      policy,
      bus,
      masker,
      audit: parts.audit,
      ...own,
    });
  }

  beginTurn(): void {
    this.#record.reset();
    this.#parts.checkpoints.beginTurn();
  }

  get turn(): Readonly<Pick<TurnRecord, "refused" | "tainted" | "unanswered" | "notUndoable">> {
    return this.#record;
  }

  changeMark(): number {
    return this.#parts.checkpoints.mark;
  }

  lastCheck(checks: readonly (string | undefined)[], agent?: string): Receipt["check"] {
    const run = this.#record.lastTestRun(checks, agent);
    return run && run.mark === this.changeMark()
      ? { command: run.command, passed: run.passed }
      : null;
  }

  /** Whether the very last command was this one, and failed, with no change since. */
  justFailed(command: string): boolean {
    const last = this.#record.commands.at(-1);
    return last?.command === command && last.exited && !last.passed &&
      last.mark === this.changeMark();
  }

  get jobs(): Job[] {
    return this.#processes.jobs;
  }

  stopJobs(jobs?: readonly Job[]): Promise<void> {
    return this.#processes.stop(jobs);
  }

  /** Records what background jobs have changed. */
  settle(): Promise<void> {
    return this.#parts.checkpoints.settle();
  }

  /** A question of Terra's own. It waits its turn, and is audited, like any other. */
  async confirm(request: ApprovalRequest, signal: AbortSignal): Promise<boolean> {
    return isYes(await this.#approvals.ask(request, signal));
  }

  onlyReads(call: ToolCall, { tools }: Caller): boolean {
    try {
      const { tool, input } = validate(call, tools);
      return tool.action(input).kind === "read";
    } catch {
      return false;
    }
  }

  async judgeReply(text: string, claimsDone: boolean, caller: Caller): Promise<Judgement> {
    const judgement = await this.#gate.judge({
      action: { kind: "reply", text, claimsDone },
      caller,
    });
    const { verdict, cage, reason, objections } = judgement;
    if (verdict === "pass") return judgement;
    this.#parts.audit.append({
      kind: "reply",
      session: caller.log.id,
      agent: caller.actor.name,
      verdict,
      cage,
      reason,
    });
    this.#gate.announce(objections, "reply", caller);
    return judgement;
  }

  execute(call: ToolCall, caller: Caller, signal: AbortSignal): Promise<ToolOutput> {
    try {
      return this.#enter(this.#passageOf(call, caller, signal));
    } catch (error) {
      const invalidCall = { id: call.id, tool: call.name, subject: "", input: null, caller };
      this.#announceCall(invalidCall);
      return this.#leave(invalidCall, failed(messageOf(error)));
    }
  }

  runCheck({ launch, run, describe }: UsersCheck, signal: AbortSignal): Promise<ToolOutput> {
    const { command, cwd } = launch;
    const caller = { actor: MAIN, log: this.#parts.log, tools: [] };
    return this.#enter({
      id: "check",
      tool: "check",
      input: { command, cwd, run },
      action: { kind: "shell", command },
      subject: this.#parts.masker.mask(command),
      caller,
      signal,
      usersOwn: true,
      perform: async ({ facts }) => {
        const readOnly = launch.readOnly || (sessionOnlyReads(facts) && !launch.throwaway);
        const confined = { ...launch, tool: "check", readOnly };
        return describe(await this.#commands.run(confined, caller, signal));
      },
    });
  }

  /** Throws if the call is not valid. */
  #passageOf(call: ToolCall, caller: Caller, signal: AbortSignal): Passage {
    const { masker, checkpoints, sources: { policy } } = this.#parts;
    const { tool, input } = validate(call, caller.tools);
    const means = {
      masker,
      checkpoints,
      policy,
      seen: this.#seen,
      record: this.#record,
      commands: this.#commands,
    };
    const valid = { id: call.id, input, caller, signal };
    if (!("parts" in tool)) return passageOf({ ...valid, tool }, means);
    const parts = tool.parts(input).map((part, at) =>
      passageOf({ ...valid, ...part, id: `${call.id}_${at}` }, means)
    );
    const perform = () => passAll(parts, { gate: this.#gate, enter: (part) => this.#enter(part) });
    return { ...headOf(valid, tool, masker), perform };
  }

  #announceCall({ id, tool, subject, input, caller }: Announced): void {
    this.#parts.bus.emit({
      type: "tool_call",
      agent: caller.actor.name,
      id,
      tool,
      subject,
      arguments: input,
    });
  }

  async #enter(passage: Passage): Promise<ToolOutput> {
    this.#announceCall(passage);
    const { output, subject } = await this.#judge(passage);
    return this.#leave({ ...passage, subject }, output);
  }

  async #judge(passage: Passage): Promise<Passed> {
    const { subject, signal } = passage;
    let judgement: Judgement & { facts: Facts };
    try {
      judgement = await this.#gate.judge(passage);
    } catch (error) {
      return {
        subject,
        output: failed(`Terra could not judge this call, so it did not run: ${messageOf(error)}`),
      };
    }
    if (signal.aborted) return { subject, output: failed(unfinished(false), "interrupted") };
    const block = this.#gate.pronounce(judgement, passage);
    if (block) return { subject, output: block };

    const { refusal, rewrite } = passage.rewritten
      ? {}
      : await this.#intercept({ event: "before_tool" }, passage);
    if (rewrite && !refusal) return this.#judgeRewritten(passage, rewrite.arguments);
    const output = refusal
      ? this.#gate.refusedBy(refusal.by, refusal.reason, passage)
      : await this.#lastWords(passage, judgement);
    this.#gate.audit("outcome", passage, {
      ok: !output.error,
      summary: this.#parts.masker.mask(output.summary ?? ""),
    });
    // That a command can change files goes without saying.
    const warnings = judgement.objections.filter(({ kind, cage }) =>
      kind === "warn" && cage !== "action"
    );
    const text = [output.text, ...warnings.map(({ reason }) => `[Terra: ${reason}]`)].join("\n");
    return { subject, output: { ...output, text } };
  }

  /** A rewritten call is a new call: it is checked and judged from the start. */
  async #judgeRewritten(
    { id, tool, subject, caller, signal }: Passage,
    input: unknown,
  ): Promise<Passed> {
    const call = { id, name: tool, arguments: JSON.stringify(input) };
    const note = `[Terra: an extension changed the arguments to ${clip(call.arguments, 2000)}]`;
    let passage: Passage;
    try {
      passage = { ...this.#passageOf(call, caller, signal), rewritten: true };
    } catch (error) {
      return { subject, output: failed(`${messageOf(error)}\n${note}`) };
    }
    const { output } = await this.#judge(passage);
    return { subject: passage.subject, output: { ...output, text: `${output.text}\n${note}` } };
  }

  #intercept(
    moment: { event: "before_tool" } | { event: "after_tool"; ok: boolean; result: string },
    { id, tool, input, caller, signal, usersOwn }: Passage,
  ): Promise<Interception> {
    if (usersOwn) return Promise.resolve({});
    return this.#parts.intercept({
      ...moment,
      agent: caller.actor.name,
      id,
      tool,
      arguments: input,
    }, signal);
  }

  /** The Guardian, and then the user. */
  async #lastWords(passage: Passage, { facts, verdict, objections }: Judgement & { facts: Facts }) {
    const { tool, input, action, signal, usersOwn } = passage;
    const doubt = usersOwn
      ? undefined
      : await this.#parts.reviewer({ tool, input, action, facts, verdict }, this, signal);
    if (doubt !== undefined) return this.#gate.refusedBy("guardian", doubt, passage);
    const questions = objections.filter((objection) => objection.kind === "ask");
    const refusal = questions.length > 0
      ? await this.#gate.approve(passage, facts, questions)
      : undefined;
    return refusal ??
      this.#perform(passage, { facts, grants: questions.flatMap(({ grants = [] }) => grants) });
  }

  async #perform(passage: Passage, clearance: Clearance): Promise<ToolOutput> {
    const { id, caller, signal } = passage;
    caller.log.append({ type: "started", id });
    let output: ToolOutput;
    try {
      output = await passage.perform(clearance);
    } catch (error) {
      output = signal.aborted ? failed(unfinished(true), "interrupted") : failed(messageOf(error));
    }
    if (signal.aborted) return output;
    const result = this.#parts.masker.mask(output.text);
    const { refusal } = await this.#intercept(
      { event: "after_tool", ok: !output.error, result },
      passage,
    );
    if (!refusal) return output;
    return this.#gate.refusedBy(
      "hook",
      `The call ran, but its result is withheld: ${refusal.reason}`,
      passage,
    );
  }

  /** Masks the result, cuts it to size, and has the cages look at it. */
  async #leave(
    passage: Announced,
    { error = false, diff, ...output }: ToolOutput,
  ): Promise<ToolOutput> {
    const { bus, masker, artifacts } = this.#parts;
    const { id, tool, subject, caller, paged } = passage;
    const fitted = artifacts.fit(masker.mask(output.text), paged);
    const text = await this.#gate.screen(fitted, passage);
    const shown = {
      summary: masker.mask(output.summary ?? ""),
      text,
      ...(diff && { diff: masker.mask(diff) }),
    };
    bus.emit({
      type: "tool_result",
      agent: caller.actor.name,
      id,
      tool,
      subject,
      ok: !error,
      ...shown,
    });
    return { ...output, ...shown, error };
  }
}
