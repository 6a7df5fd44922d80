import { clip, MAIN, messageOf, notify, type Receipt } from "../base/mod.ts";
import type { Facts, Judgement, Verdict } from "../caging/mod.ts";
import { type Artifacts, unfinished } from "../log/mod.ts";
import type { ToolCall } from "../model/mod.ts";
import type { ChangedFile } from "../workspace/mod.ts";
import { isYes } from "./approvals.ts";
import { validate } from "./arguments.ts";
import {
  type Call,
  type Caller,
  type Clearance,
  failed,
  type InvalidCall,
  Stopped,
} from "./call.ts";
import { type Access, sessionOnlyReads, type ShellCommand } from "./command.ts";
import { executeAll } from "./compound.ts";
import type { Interception, Interceptor } from "./interception.ts";
import { Judge, type JudgeParts, type Ruling } from "./judge.ts";
import { type Job, type OutputWatcher, Processes } from "./processes.ts";
import type { ApprovalRequest } from "./question.ts";
import { SeenFiles } from "./seen_files.ts";
import { type GrantedOutcome, Shell } from "./shell.ts";
import { takingOver } from "./taking_over.ts";
import type { ToolOutput } from "./tool.ts";
import { type CallMeans, callOf, describeCall } from "./tool_call.ts";
import { shownCommand, TurnRecord } from "./turn_record.ts";
import { noteUndelivered } from "./undelivered.ts";

export interface ReviewedCall extends Pick<Call, "tool" | "input" | "action"> {
  facts: Facts;
  verdict: Verdict["kind"];
}

/**
 * A second opinion on what the cages let through: a reason to refuse, or nothing. It is handed the
 * executor, since it may be an agent itself.
 */
export type Reviewer = (
  call: ReviewedCall,
  executor: Executor,
  signal: AbortSignal,
) => Promise<string | undefined>;

export interface ExecutorParts extends JudgeParts {
  artifacts: Artifacts;
  /** Hooks and extensions. */
  intercept?: Interceptor;
  reviewer?: Reviewer;
  onOutput?: OutputWatcher;
}

/** A command that the user wrote, and how its outcome is to be told. */
interface UsersCommand {
  shell: Omit<ShellCommand, "tool">;
  tool: "check" | "commit";
  /** Which of a proof's runs it is. */
  run?: string;
  /** No event tells of it, and nobody is asked to grant it anything. */
  quiet?: boolean;
  describe(outcome: GrantedOutcome): ToolOutput;
}

/** All that an agent wants done in a checkout goes through here, and so does the user's check. */
export class Executor {
  readonly #record = new TurnRecord();
  readonly #judge: Judge;
  readonly #processes: Processes;
  readonly #means: CallMeans;

  constructor(private readonly parts: ExecutorParts) {
    const { masker, checkout: { checkpoints, policy } } = parts;
    const [record, seen] = [this.#record, new SeenFiles()];
    this.#judge = new Judge(parts, record, seen);
    this.#processes = new Processes(parts);
    const shell = new Shell({ ...parts, record, judge: this.#judge, processes: this.#processes });
    this.#means = { masker, checkpoints, policy, seen, record, shell };
  }

  /**
   * The stages of a call, in order. Any of them can stop it. It never throws for what the model
   * did, but does if the log or the audit trail cannot be written.
   */
  async execute(asked: Call | InvalidCall): Promise<ToolOutput> {
    const judge = this.#judge;
    const notes: string[] = [];
    let latest = asked;
    let ruling: Ruling | undefined;
    let output: ToolOutput;
    this.#announce(asked);
    try {
      // 1. The tool exists, and its arguments fit.
      let call = valid(asked);
      // 2. The cages judge the facts, and the audit trail gets their verdict.
      ruling = await judge.consultCages(call);
      // 3. Hooks and extensions may refuse. If they change the call, 1 and 2 are done again.
      const rewritten = await this.#beforeTool(call, notes);
      if (rewritten) {
        [latest, ruling] = [rewritten, undefined];
        call = valid(rewritten);
        ruling = await judge.consultCages(call);
      }
      // 4. The Guardian may refuse.
      await this.#consultGuardian(call, ruling);
      // 5. The user answers what the cages asked.
      const grants = await judge.askUser(call, ruling);
      // 6. It is done, with a checkpoint for undo.
      output = await this.#perform(call, { facts: ruling.facts, grants });
      notes.push(
        ...noteUndelivered(call.action, ruling.facts, this.parts.checkout, this.parts.log),
      );
      // 7. Hooks may withhold the result.
      await this.#afterTool(call, output);
    } catch (error) {
      if (!(error instanceof Stopped)) throw error;
      output = error.output;
    }
    // 8. The outcome is audited, and the result is masked, cut to size and judged.
    const warnings = ruling ? judge.conclude(latest, ruling, output) : [];
    return await this.#finish(latest, output, [...warnings, ...notes]);
  }

  /** Finds the tool, and what it would do with these arguments. Nothing happens yet. */
  prepare(request: ToolCall, caller: Caller, signal: AbortSignal): Call | InvalidCall {
    const origin = { id: request.id, caller, signal };
    try {
      const { tool, input } = validate(request, caller.tools);
      if (!("parts" in tool)) return callOf(origin, { tool, input }, this.#means);
      const parts = tool.parts(input)
        .map((part, at) => callOf({ ...origin, id: `${origin.id}_${at}` }, part, this.#means));
      const perform = () => executeAll(parts, this.#judge, (part) => this.execute(part));
      return { ...describeCall(origin, tool, input, this.parts.masker), perform };
    } catch (error) {
      const unknown = { subject: "", input: null, action: { kind: "internal" } } as const;
      return {
        ...origin,
        ...unknown,
        author: "agent",
        tool: request.name,
        fault: messageOf(error),
      };
    }
  }

  runForUser(
    { tool, shell, run, quiet, describe }: UsersCommand,
    signal: AbortSignal,
  ): Promise<ToolOutput> {
    const { command, cwd } = shell;
    const caller = { actor: MAIN, log: this.parts.log, tools: [] };
    return this.execute({
      id: tool,
      tool,
      author: "user",
      quiet,
      input: { command, cwd, run },
      action: { kind: "shell", command },
      subject: this.parts.masker.mask(command),
      caller,
      signal,
      perform: async ({ facts }) => {
        const mustNotWrite = shell.access.kind === "check" && sessionOnlyReads(facts);
        const access: Access = mustNotWrite ? { kind: "read" } : shell.access;
        return describe(
          await this.#means.shell.run(
            { ...shell, access, tool },
            { ...caller, unattended: quiet },
            signal,
          ),
        );
      },
    });
  }

  /** Makes here the changes that were made in another checkout. Returns why any could not be. */
  async takeOver(
    files: readonly ChangedFile[],
    caller: Caller,
    signal: AbortSignal,
  ): Promise<string[]> {
    const faults: string[] = [];
    for (const file of files) {
      const { error, text } = await this.execute(
        takingOver({ id: "back", caller, signal }, file, this.#means),
      );
      if (error) faults.push(`${file.path}: ${text}`);
    }
    return faults;
  }

  /** Tells the user of work whose calls are quiet. */
  tell(text: string): void {
    notify(this.parts.bus, "info", text);
  }

  #announce({ id, tool, subject, input, caller, quiet }: Call | InvalidCall): void {
    if (quiet) return;
    const agent = caller.actor.name;
    this.parts.bus.emit({ type: "tool_call", agent, id, tool, subject, arguments: input });
  }

  #intercept(
    moment: { event: "before_tool" } | { event: "after_tool"; ok: boolean; result: string },
    { id, tool, input, caller, signal, author }: Call,
  ): Promise<Interception> | undefined {
    const about = { agent: caller.actor.name, id, tool, arguments: input };
    return author === "user" ? undefined : this.parts.intercept?.({ ...moment, ...about }, signal);
  }

  /** Returns the call that takes this one's place, if an extension changed the arguments. */
  async #beforeTool(call: Call, notes: string[]): Promise<Call | InvalidCall | undefined> {
    const { refusal, rewrite } = await this.#intercept({ event: "before_tool" }, call) ?? {};
    if (refusal) throw this.#judge.refusedBy(refusal.by, refusal.reason, call);
    if (!rewrite) return undefined;
    const request = { id: call.id, name: call.tool, arguments: JSON.stringify(rewrite.arguments) };
    notes.push(`an extension changed the arguments to ${clip(request.arguments, 2000)}`);
    return this.prepare(request, call.caller, call.signal);
  }

  async #consultGuardian(call: Call, { facts, verdict }: Ruling): Promise<void> {
    if (call.author === "user") return;
    const doubt = await this.parts.reviewer?.({ ...call, facts, verdict }, this, call.signal);
    if (doubt !== undefined) throw this.#judge.refusedBy("guardian", doubt, call);
  }

  async #perform(call: Call, clearance: Clearance): Promise<ToolOutput> {
    call.caller.log.append({ type: "started", id: call.id });
    try {
      return await call.perform(clearance);
    } catch (error) {
      return call.signal.aborted
        ? failed(unfinished(true), "interrupted")
        : failed(messageOf(error));
    }
  }

  async #afterTool(call: Call, { text, error }: ToolOutput): Promise<void> {
    if (call.signal.aborted) return;
    const moment = {
      event: "after_tool",
      ok: !error,
      result: this.parts.masker.mask(text),
    } as const;
    const { refusal } = await this.#intercept(moment, call) ?? {};
    if (!refusal) return;
    const reason = `The call ran, but its result is withheld: ${refusal.reason}`;
    throw this.#judge.refusedBy("hook", reason, call);
  }

  async #finish(
    call: Call | InvalidCall,
    { error = false, diff, ...output }: ToolOutput,
    notes: string[],
  ): Promise<ToolOutput> {
    const { bus, masker, artifacts } = this.parts;
    const { id, tool, subject, caller, paged } = call;
    const whole = [output.text, ...notes.map((note) => `[Terra: ${note}]`)].join("\n");
    const shown = {
      summary: masker.mask(output.summary ?? ""),
      text: await this.#judge.screen(artifacts.fit(masker.mask(whole), paged), call),
      ...(diff && { diff: masker.mask(diff) }),
    };
    const agent = caller.actor.name;
    if (!call.quiet) {
      bus.emit({ type: "tool_result", agent, id, tool, subject, ok: !error, ...shown });
    }
    return { ...output, ...shown, error };
  }

  /** Judges a reply before its calls run. */
  judgeReply(text: string, claimsDone: boolean, caller: Caller): Promise<Judgement> {
    return this.#judge.reply(text, claimsDone, caller);
  }

  /** A question of Terra's own. It waits its turn, and is audited, like any other. */
  async confirm(request: ApprovalRequest, signal: AbortSignal): Promise<boolean> {
    return isYes(await this.parts.approvals.ask(request, signal));
  }

  beginTurn(): void {
    this.#record.reset();
    this.#means.checkpoints.beginTurn();
  }

  get turn(): Pick<TurnRecord, "refused" | "tainted" | "unanswered" | "notUndoable"> {
    return this.#record;
  }

  /** Grows with every change to the workspace. */
  changeMark(): number {
    return this.#means.checkpoints.mark;
  }

  /** The last run of the tests by `agent` (or by anyone), if no file has changed since. */
  lastCheck(checks: readonly (string | undefined)[], agent?: string): Receipt["check"] {
    const run = this.#record.lastTestRun(checks, agent);
    if (run?.mark !== this.changeMark()) return null;
    const { command, passed, stopped } = run;
    return { command: shownCommand(command), passed, ...(stopped && { stopped }) };
  }

  /** The very last command, if it failed and nothing has changed since. */
  get lastFailure(): string | undefined {
    const last = this.#record.commands.at(-1);
    return last && !last.stopped && !last.passed && last.mark === this.changeMark()
      ? last.command
      : undefined;
  }

  get jobs(): Job[] {
    return this.#processes.jobs;
  }

  stopJobs(jobs?: readonly Job[]): Promise<void> {
    return this.#processes.stop(jobs);
  }

  /** Records what background jobs have changed. */
  settle(): Promise<void> {
    return this.#means.checkpoints.settle();
  }
}

function valid(call: Call | InvalidCall): Call {
  if ("fault" in call) throw new Stopped(call.fault);
  return call;
}
