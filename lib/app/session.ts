import { type Ending, Model, runLoop, type Supervisor, Watcher } from "../agent/mod.ts";
import { environmentNote, instructionNotes } from "../context/mod.ts";
import { SOULS, systemPrompt } from "../core/mod.ts";
import type { Caller } from "../executor/mod.ts";
import type { SessionLog } from "../session/mod.ts";
import {
  type Action,
  type EventBus,
  type Facts,
  invalid,
  MAIN,
  messageOf,
  type Result,
  TerraError,
  type Usage,
} from "../types/mod.ts";
import { History } from "./history.ts";
import { receiptOf } from "./receipt.ts";
import { workspaceTools } from "./toolset.ts";
import { type SessionOptions, wire, type Wiring } from "./wiring.ts";

export type { SessionOptions };

const LONGEST_MESSAGE = 60_000;

const usageSince = (now: Usage, then: Usage): Usage => ({
  input: now.input - then.input,
  cached: now.cached - then.cached,
  output: now.output - then.output,
});

/** One conversation with the agent. Every front is a thin layer over this. */
export class Session {
  readonly log: SessionLog;
  readonly bus: EventBus;
  readonly model: Model;
  readonly history: History;
  readonly #caller: Caller;
  readonly #instructions: Map<string, string>;
  readonly #typedAhead: string[] = [];
  #busy = false;
  #introduced = false;

  private constructor(readonly wiring: Wiring, options: SessionOptions) {
    const { project, executor, provider, budget } = wiring;
    const { log, bus, artifacts, masker, checkpoints, audit } = executor.parts;
    this.log = log;
    this.bus = bus;
    this.history = new History(checkpoints, audit, log.id);
    this.#instructions = instructionNotes(project.policy, project.constitution.rules.principles);
    this.#caller = { actor: MAIN, log, tools: [...workspaceTools(project.tree, artifacts), ...options.tools ?? []] };
    const system = systemPrompt(SOULS.main);
    this.model = new Model({
      provider,
      system,
      caller: this.#caller,
      budget,
      artifacts,
      masker,
      bus,
      keepSummary: () => Promise.resolve(),
    });
  }

  static async open(options: SessionOptions = {}): Promise<Session> {
    const wiring: Wiring = await wire(options, (action, caller) => session.#moreFacts(action, caller));
    let session: Session;
    try {
      session = new Session(wiring, options);
    } catch (error) {
      await wiring.resources.disposeAsync();
      throw error;
    }
    session.bus.emit({ type: "session", id: session.log.id, model: wiring.provider.model });
    for (const text of wiring.project.notices) session.bus.emit({ type: "notice", level: "warn", text });
    return session;
  }

  #moreFacts(_action: Action, _caller: Caller): Promise<Partial<Facts>> {
    return Promise.resolve({});
  }

  /** Gives the running turn a message, which the model gets at its next step. */
  steer(text: string): void {
    this.#typedAhead.push(text);
  }

  /** Messages that came too late for the last turn. */
  takeUnread(): string[] {
    return this.#typedAhead.splice(0);
  }

  #say(text: string): void {
    const { artifacts, masker } = this.wiring.executor.parts;
    const masked = masker.mask(text);
    const fits = masked.length <= Math.min(LONGEST_MESSAGE, this.model.parts.provider.window);
    this.log.append({ type: "user", text: fits ? masked : artifacts.fit(masked) });
  }

  async #introduce(): Promise<void> {
    const { project, executor } = this.wiring;
    this.log.note(environmentNote(project.policy, project.settings.approval), "environment");
    for (const [topic, text] of this.#instructions) this.log.note(executor.parts.masker.mask(text), topic);
    if (this.#introduced) return;
    this.#introduced = true;
    // Not awaited: the first request does not wait for the sandbox.
    executor.parts.sandbox.state().then((state) => {
      if (state.kind !== "unavailable") return;
      const text =
        `No sandbox can start (${state.reason}). File tools, cages and undo still work; no command runs without a person's yes. ${state.remedy}.`;
      this.bus.emit({ type: "notice", level: "warn", text });
    });
    await Promise.resolve();
  }

  #watcher(signal: AbortSignal): Watcher {
    const { budget, executor } = this.wiring;
    return new Watcher(budget, {
      maxSteps: budget.limits.max_steps,
      goOn: async (steps) => {
        const request = {
          agent: "main",
          tool: "turn",
          subject: `${steps} steps`,
          reasons: ["Go on?"],
          needsPerson: true,
          standing: [],
          grants: [],
        };
        return (await executor.approvals.ask(request, signal)).kind === "yes";
      },
    });
  }

  /** Runs one turn. Whatever happens in it, the result says so: this does not throw. */
  async send(
    text: string,
    { signal: interrupt = new AbortController().signal }: { signal?: AbortSignal } = {},
  ): Promise<Result> {
    if (this.#busy) throw invalid("A turn is already running in this session. Wait for it, or use steer().");
    this.#busy = true;
    const { executor, budget, project } = this.wiring;
    const { max_seconds } = budget.limits;
    const signal = max_seconds
      ? AbortSignal.any([interrupt, AbortSignal.timeout(Math.ceil(max_seconds * 1000))])
      : interrupt;
    const watcher = this.#watcher(signal);
    const spent = budget.used;
    const stopped = (error: unknown): Ending =>
      interrupt.aborted
        ? { status: "interrupted", error: "Interrupted." }
        : signal.aborted
        ? { status: "limit", error: `Reached the limit of ${max_seconds} seconds (--max-seconds).` }
        : {
          status: error instanceof TerraError ? error.status : "failed",
          error: executor.parts.masker.mask(messageOf(error)),
        };
    const steering: Supervisor = { beforeStep: () => this.takeUnread().forEach((line) => this.#say(line)) };
    let ending: Ending;
    executor.beginTurn();
    try {
      await this.#introduce();
      this.#say(text);
      if (!project.places.unsafe && project.settings.approval !== "read-only") executor.parts.checkpoints.warm();
      ending = await runLoop({
        caller: this.#caller,
        model: this.model,
        executor,
        watcher,
        bus: this.bus,
        supervisors: [steering],
      }, signal);
    } catch (error) {
      ending = stopped(error);
    }
    const usage = usageSince(budget.used, spent);
    let changed: string[] = [];
    try {
      changed = await this.#closeTurn(usage);
    } catch (error) {
      ending = { ...ending, status: "failed", error: ending.error ?? messageOf(error) };
    }
    this.#busy = false;
    const { refused, unanswered } = executor.record;
    const waiting = ending.status === "done" && unanswered;
    const result: Result = {
      status: waiting ? "needs_input" : ending.status,
      answer: ending.answer ?? "",
      session: this.log.id,
      steps: watcher.steps,
      changed,
      refused,
      questions: ending.questions ?? [],
      verification: null,
      usage,
      error: ending.error ?? null,
    };
    this.bus.emit({ type: "result", result });
    return result;
  }

  async #closeTurn(usage: Usage): Promise<string[]> {
    const { executor, project } = this.wiring;
    await executor.commands.settle();
    const receipt = receiptOf(executor, [project.constitution.rules.check, this.log.state.goal?.check?.command], usage);
    this.bus.emit({ type: "receipt", receipt });
    this.log.append({ type: "halted" });
    this.log.append({ type: "receipt", turn: executor.parts.checkpoints.turn.id, receipt });
    return receipt.changed;
  }

  close(): Promise<void> {
    return this.wiring.resources.disposeAsync();
  }
}
