import {
  type Budget,
  enforce,
  type Instructions,
  jsonIn,
  Model,
  runLoop,
  schemaContract,
  SOULS,
  type Supervisor,
  systemPrompt,
} from "../agent/mod.ts";
import {
  type EventBus,
  MAIN,
  type Masker,
  messageOf,
  notify,
  type Result,
  TerraError,
} from "../base/mod.ts";
import type { Checkout } from "../checkout/mod.ts";
import type { AnyTool, Caller, Executor, Interceptor } from "../executor/mod.ts";
import type { GoalMode } from "../goal/mod.ts";
import type { Artifacts, SessionLog } from "../log/mod.ts";
import type { AgentMemory } from "../memory/mod.ts";
import type { Image } from "../model/mod.ts";
import type { Extensions } from "../plugins/terva/host/mod.ts";
import { tellIfLarge } from "../workspace/mod.ts";
import { Learner } from "./learner.ts";
import { imagesAt } from "./mentions.ts";
import type { ModelChoice } from "./model_choice.ts";
import type { SendOptions } from "./options.ts";
import type { Turns } from "./turn.ts";

const LONGEST_MESSAGE = 60_000;
const PROPOSE =
  "The user wants a plan first, and this turn only reads. Study the task, and end with the plan as a numbered list.";

interface AgentParts {
  checkout: Checkout;
  log: SessionLog;
  bus: EventBus;
  masker: Masker;
  budget: Budget;
  artifacts: Artifacts;
  choice: ModelChoice;
  executor: Executor;
  intercept: Interceptor;
  memory: AgentMemory;
  turns: Turns;
  goalMode: GoalMode;
  extensions: Extensions | undefined;
  tools: readonly AnyTool[];
  instructions: Instructions;
  /** By topic, what the makers of `tools` say of them. */
  toolNotes: ReadonlyMap<string, string>;
}

/** The agent that the user talks to. */
export class MainAgent {
  readonly model: Model;
  readonly #caller: Caller;
  readonly #typedAhead: string[] = [];
  readonly #following: Supervisor;
  /** Extensions may add tools, and the model is offered them from its next turn. */
  #offered: readonly AnyTool[];

  constructor(private readonly parts: AgentParts) {
    const { log, choice, budget, artifacts, masker, bus, memory, extensions } = parts;
    const following = this.#following = parts.instructions.following(log);
    const offered = () => this.#offered;
    this.#offered = this.#tools();
    this.#caller = {
      actor: MAIN,
      log,
      get tools() {
        return offered();
      },
      window: () => choice.window,
      onTouch: following.onTouch,
    };
    this.model = new Model({
      budget,
      artifacts,
      masker,
      bus,
      caller: this.#caller,
      provider: () => choice.provider,
      showsThinking: () => choice.showsThinking,
      fallBack(error) {
        const hasOther = choice.fallBack();
        if (hasOther) notify(bus, "warn", masker.mask(error.message));
        return hasOther;
      },
      system: systemPrompt(SOULS.main),
      keepSummary(content) {
        memory.forgetShown();
        return memory.record("summary", content, { level: "L5", scope: "session", content });
      },
      onCompaction: (phase) =>
        extensions?.tell({ event: phase === "start" ? "compact_start" : "transcript_compacted" }),
    });
  }

  #tools(): readonly AnyTool[] {
    const { tools, extensions } = this.parts;
    return extensions ? [...tools, ...extensions.tools(tools)] : tools;
  }

  steer(text: string): void {
    this.#typedAhead.push(text);
  }

  takeUnread(): string[] {
    return this.#typedAhead.splice(0);
  }

  /** Text for the model, masked, and cut to an artifact if it would crowd the window. */
  fitted(text: string): string {
    const { artifacts, masker, choice } = this.parts;
    const masked = masker.mask(text.toWellFormed());
    return masked.length <= Math.min(LONGEST_MESSAGE, choice.window)
      ? masked
      : artifacts.fit(masked);
  }

  /** The message as hooks and extensions let it through. */
  async #screened(text: string, signal: AbortSignal): Promise<string> {
    const { refusal, rewrite } = await this.parts.intercept({ event: "prompt", text }, signal);
    if (!refusal) return rewrite?.text ?? text;
    throw new TerraError(
      `${refusal.by === "hook" ? "A hook" : "An extension"} refused the message: ${refusal.reason}`,
    );
  }

  async #hear(text: string, learner: Learner, images?: Image[]): Promise<void> {
    const { log, masker, extensions } = this.parts;
    await learner.hear(text);
    log.append({
      type: "user",
      text: this.fitted(text),
      images: images?.length ? images : undefined,
    });
    extensions?.tell({ event: "user_message", text: masker.mask(text) });
  }

  async #hearTypedAhead(learner: Learner, signal: AbortSignal): Promise<void> {
    for (const line of this.takeUnread()) {
      await this.#screened(line, signal).then(
        (text) => this.#hear(text, learner),
        (refusal) => notify(this.parts.bus, "warn", messageOf(refusal)),
      );
    }
  }

  /** Tells the model all that stands for this turn, and then the message. */
  async #brief(
    text: string,
    { goal, schema, attached }: SendOptions,
    images: Image[],
    learner: Learner,
    signal: AbortSignal,
  ): Promise<void> {
    const { log, instructions, extensions, goalMode } = this.parts;
    const { places, permissions, checkpoints, git } = this.parts.checkout;
    this.#offered = this.#tools();
    for (const [topic, note] of instructions.standing()) log.note(note, topic);
    for (const [topic, note] of this.parts.toolNotes) log.note(this.fitted(note), topic);
    extensions?.beginTurn();
    if (!places.unsafe && permissions.approval !== "read-only") {
      if (checkpoints.isEmpty) tellIfLarge(git, this.parts.bus, "For undo, taking a first copy of");
      checkpoints.warm();
    }
    if (goal) {
      this.parts.choice.beginTurn(false);
      await goalMode.start(text, goal, signal);
    }
    if (schema !== undefined) {
      log.note(
        `Your final reply must be JSON alone, and satisfy this JSON Schema:\n${
          JSON.stringify(schema)
        }`,
      );
    }
    await this.#hear(text, learner, images);
    if (attached) log.append({ type: "note", text: this.fitted(attached) });
  }

  async send(typed: string, options: SendOptions): Promise<Result> {
    const { turns, executor, bus, log, extensions, goalMode } = this.parts;
    const contract = options.schema === undefined
      ? undefined
      : await schemaContract(options.schema);
    const learner = new Learner(this.parts);
    const steering: Supervisor = {
      beforeStep: (_, signal) => this.#hearTypedAhead(learner, signal),
    };
    const supervisors = [
      steering,
      learner,
      this.#following,
      extensions,
      contract && enforce(contract, log),
      options.propose ? undefined : goalMode,
    ].filter((one) => one !== undefined);
    return turns.run(async (signal, watcher) => {
      const { permissions, checkpoints, policy } = this.parts.checkout;
      log.append({ type: "sent", turn: checkpoints.turn.id });
      using _proposal = options.propose ? permissions.whileProposing() : undefined;
      if (options.propose) log.note(PROPOSE);
      const images = await imagesAt(options.images ?? [], policy);
      await this.#brief(await this.#screened(typed, signal), options, images, learner, signal);
      const ending = await runLoop(
        { caller: this.#caller, model: this.model, executor, watcher, bus, supervisors },
        signal,
      ).finally(() => learner.keep(executor.turn.tainted));
      if (!contract || ending.status !== "done") return ending;
      return { ...ending, answer: JSON.stringify(jsonIn(ending.answer ?? "")) };
    }, options.signal);
  }
}
