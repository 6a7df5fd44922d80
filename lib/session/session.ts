import {
  delegate,
  type Ending,
  enforce,
  environmentNote,
  guardian,
  instructionNotes,
  jsonIn,
  Model,
  runLoop,
  schemaContract,
  SOULS,
  type Supervisor,
  systemPrompt,
  Team,
  type Watcher,
} from "../agent/mod.ts";
import {
  type Action,
  type EventBus,
  type Facts,
  invalid,
  MAIN,
  type Result,
  TerraError,
  type Tool,
} from "../base/mod.ts";
import type { Caller } from "../executor/mod.ts";
import { GoalMode, type GoalOptions } from "../goal/mod.ts";
import type { SessionLog } from "../log/mod.ts";
import type { Extensions, RunningExtension } from "../plugins/terva/host/mod.ts";
import * as tools from "../tools/mod.ts";
import { History } from "../workspace/mod.ts";
import { workspaceTools } from "./toolset.ts";
import { runTurn } from "./turn.ts";
import { providerFor, type SessionOptions, wire, type Wiring } from "./wiring.ts";

export type { SessionOptions };

const LONGEST_MESSAGE = 60_000;

export interface SendOptions {
  signal?: AbortSignal;
  /** Makes the message a goal. */
  goal?: GoalOptions;
  /** A JSON Schema that the answer must satisfy. */
  schema?: unknown;
  /** Files or piped input. The model gets it after the message, but it is not the user's own words. */
  attached?: string;
}

/** One conversation with the agent. Every front is a thin layer over this. */
export class Session {
  readonly log: SessionLog;
  readonly bus: EventBus;
  readonly model: Model;
  readonly history: History;
  readonly goalMode: GoalMode;
  readonly team: Team;
  readonly caller: Caller;
  readonly #ownTools: Tool[];
  readonly #instructions: Map<string, string>;
  readonly #typedAhead: string[] = [];
  #busy = false;
  /** The workspace's fingerprint at the end of the last turn in which a check passed. */
  #passedOn: string | undefined;

  private constructor(readonly wiring: Wiring, options: SessionOptions, readonly extensions: Extensions | undefined) {
    const { project, executor, provider, budget, memory } = wiring;
    const { log, bus, artifacts, masker, checkpoints, audit } = executor.parts;
    this.log = log;
    this.bus = bus;
    this.history = new History(checkpoints, audit, log.id);
    this.goalMode = new GoalMode(project, executor, () => this.caller, memory);
    this.#instructions = instructionNotes(project.policy, project.constitution.rules.principles);
    this.team = new Team({
      executor,
      budget,
      settings: project.settings,
      tools: () => this.caller.tools,
      providerFor: (model) =>
        model && wiring.provider.model !== "dry-run" && !options.customProvider
          ? providerFor({ ...project.settings.provider, model }, project, masker).provider
          : wiring.provider,
      notes: () => this.#standingNotes().map(([, text]) => text),
      borrowMemory: (actor) => memory.borrow(actor),
    });
    this.#ownTools = [
      ...workspaceTools(project.tree, artifacts),
      tools.recall((query, actor) => memory.recall(query, actor)),
      tools.remember((action, content, actor) => memory.remember(action, content, actor)),
      tools.plan((changes) => this.goalMode.refine(changes)),
      delegate(this.team),
      ...wiring.externalTools,
      ...options.tools ?? [],
    ];
    this.caller = { actor: MAIN, log, tools: this.#tools() };
    const keepSummary = (
      content: string,
    ) => (memory.forgetShown(), memory.record("summary", content, { level: "L5", scope: "session", content }));
    this.model = new Model({
      provider,
      system: systemPrompt(SOULS.main),
      caller: this.caller,
      budget,
      artifacts,
      masker,
      bus,
      keepSummary,
      onCompaction: (phase) =>
        extensions?.tell({ event: phase === "start" ? "compact_start" : "transcript_compacted" }),
    });
  }

  #tools(): Tool[] {
    return this.extensions ? [...this.#ownTools, ...this.extensions.tools(this.#ownTools)] : this.#ownTools;
  }

  /** `borrowed` is an extension that runs already, and outlives the session. */
  static async open(options: SessionOptions = {}, borrowed?: RunningExtension): Promise<Session> {
    const opened = Promise.withResolvers<Session>();
    const wiring: Wiring = await wire(options, {
      // An extension may call a tool while it starts, and so before there is a session.
      moreFacts: async (action) => (await opened.promise).#moreFacts(action),
      reviewer: (call, signal) => guardian(session.team, () => session.userWords())(call, signal),
    });
    let session: Session;
    try {
      const { project, executor, externalTools } = wiring;
      const extensions = project.extensions.length === 0
        ? undefined
        : await (await import("../plugins/terva/host/extensions.ts")).Extensions.start(
          wiring,
          [...workspaceTools(project.tree, executor.parts.artifacts), ...externalTools],
          borrowed,
        );
      session = new Session(wiring, options, extensions);
    } catch (error) {
      await wiring.resources.disposeAsync();
      throw error;
    }
    opened.resolve(session);
    // Not awaited: the first request does not wait for the sandbox.
    wiring.executor.parts.sandbox.state().then((state) => {
      if (state.kind !== "unavailable" || wiring.resources.disposed) return;
      const text =
        `No sandbox can start (${state.reason}). File tools, cages and undo still work; no command runs without a person's yes. ${state.remedy}.`;
      session.bus.emit({ type: "notice", level: "warn", text });
    });
    return session;
  }

  async #moreFacts(action: Action): Promise<Partial<Facts>> {
    return {
      goal: this.goalMode.facts(),
      memory: action.kind === "remember" ? await this.wiring.memory.facts(action) : undefined,
    };
  }

  /** Whether a check has passed on the files as they are now. */
  isVerified(): boolean {
    return this.goalMode.verified ||
      (this.#passedOn !== undefined && this.#passedOn === this.wiring.project.tree.fingerprint());
  }

  userWords(): string {
    return this.log.state.messages.filter(({ origin }) => origin === "user").slice(-3).map(({ text }) =>
      text.slice(0, 2000)
    ).join("\n");
  }

  #standingNotes(): [topic: string, text: string][] {
    const { project: { policy, settings }, executor: { parts: { masker } } } = this.wiring;
    const notes = [["environment", environmentNote(policy, settings.approval)] as const, ...this.#instructions];
    return notes.map(([topic, text]) => [topic, masker.mask(text)]);
  }

  /** Gives the running turn a message, which the model gets at its next step. */
  steer(text: string): void {
    this.#typedAhead.push(text);
  }

  /** Messages that came too late for the last turn. */
  takeUnread(): string[] {
    return this.#typedAhead.splice(0);
  }

  /** Text for the model, masked, and cut to an artifact if it would crowd the window. */
  fitted(text: string): string {
    const { artifacts, masker } = this.wiring.executor.parts;
    const masked = masker.mask(text.toWellFormed());
    return masked.length <= Math.min(LONGEST_MESSAGE, this.wiring.provider.window) ? masked : artifacts.fit(masked);
  }

  /** The message as hooks and extensions let it through. */
  async #screened(text: string, signal: AbortSignal): Promise<string> {
    const { refusal, rewrite } = await this.wiring.executor.parts.intercept({ event: "prompt", text }, signal);
    if (!refusal) return rewrite?.text ?? text;
    throw new TerraError(`${refusal.by === "hook" ? "A hook" : "An extension"} refused the message: ${refusal.reason}`);
  }

  async #say(text: string): Promise<void> {
    const { memory, executor } = this.wiring;
    const first = !this.log.state.messages.some(({ origin }) => origin === "user");
    const recalled = await memory.optional(() => memory.noteFor(text, first));
    if (recalled) this.log.note(executor.parts.masker.mask(recalled));
    this.log.append({ type: "user", text: this.fitted(text) });
    this.extensions?.tell({ event: "user_message", text: executor.parts.masker.mask(text) });
  }

  /** Runs `work` as a turn of this session. */
  async turn(
    signal: AbortSignal | undefined,
    work: (signal: AbortSignal, watcher: Watcher) => Promise<Ending>,
  ): Promise<Result> {
    if (this.#busy) throw invalid("A turn is already running in this session. Wait for it, or use steer().");
    this.#busy = true;
    const framed: typeof work = (limited, watcher) =>
      this.extensions?.services.during(limited, () => work(limited, watcher)) ?? work(limited, watcher);
    const result = await runTurn(this.wiring, this.goalMode, signal ?? new AbortController().signal, framed).finally(
      () => this.#busy = false,
    );
    const passed = result.verification?.passed ?? this.log.state.lastReceipt?.check?.passed;
    if (passed) this.#passedOn = this.wiring.project.tree.fingerprint();
    return result;
  }

  /** Gives the agent a message, and runs until it is done. Whatever happens in the turn, the result says so. */
  async send(typed: string, { signal: interrupt, goal, schema, attached }: SendOptions = {}): Promise<Result> {
    const { executor, project } = this.wiring;
    const contract = schema === undefined ? undefined : await schemaContract(schema);
    const steering: Supervisor = {
      beforeStep: async (_, signal) => {
        for (const line of this.takeUnread()) {
          await this.#screened(line, signal).then(
            (text) => this.#say(text),
            (refusal) => this.bus.emit({ type: "notice", level: "warn", text: refusal.message }),
          );
        }
      },
    };
    return this.turn(interrupt, async (signal, watcher) => {
      const text = await this.#screened(typed, signal);
      this.caller.tools = this.#tools();
      for (const [topic, note] of this.#standingNotes()) this.log.note(note, topic);
      this.extensions?.beginTurn();
      if (!project.places.unsafe && project.settings.approval !== "read-only") executor.parts.checkpoints.warm();
      if (goal) await this.goalMode.start(text, goal, signal);
      this.goalMode.beforeStep();
      if (contract) {
        this.log.note(`Your final reply must be JSON alone, and satisfy this JSON Schema:\n${JSON.stringify(schema)}`);
      }
      await this.#say(text);
      if (attached) this.log.append({ type: "note", text: this.fitted(attached) });
      const supervisors = [steering, this.extensions, contract && enforce(contract, this.log), this.goalMode].filter((
        one,
      ) => !!one);
      const ending = await runLoop({
        caller: this.caller,
        model: this.model,
        executor,
        watcher,
        bus: this.bus,
        supervisors,
      }, signal);
      return contract && ending.status === "done"
        ? { ...ending, answer: JSON.stringify(jsonIn(ending.answer ?? "")) }
        : ending;
    });
  }

  close(): Promise<void> {
    return this.wiring.resources.disposeAsync();
  }
}
