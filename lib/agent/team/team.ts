import {
  type Actor,
  type EventBus,
  type Masker,
  messageOf,
  type Role,
  TerraError,
} from "../../base/mod.ts";
import type { AgentFile, Settings } from "../../config/mod.ts";
import type { AnyTool, Executor } from "../../executor/mod.ts";
import type { Artifacts, SessionLog } from "../../log/mod.ts";
import { type Provider, windowOf } from "../../model/mod.ts";
import type { Budget } from "../budget.ts";
import type { Instructions } from "../context/instructions.ts";
import { type Contract, enforce } from "../contract.ts";
import { runLoop } from "../loop.ts";
import { Model } from "../model.ts";
import { systemPrompt } from "../souls.ts";
import { Watcher } from "../watcher.ts";
import type { Port, Report } from "./frames.ts";
import { profileOf } from "./profiles.ts";

const LONGEST_REPORT = 200_000;

interface TeamParts {
  /** The main agent's. */
  log: SessionLog;
  budget: Budget;
  settings: Pick<Settings, "agents">;
  artifacts: Artifacts;
  masker: Masker;
  bus: EventBus;
  /** A soul chooses among them. */
  tools: readonly AnyTool[];
  providerFor(model: string | undefined): Provider;
  /** The project's standing instructions, which bind every agent. */
  instructions: Instructions;
  borrowMemory(actor: Actor): Disposable;
}

interface Errand {
  role: Role;
  task: string;
  /** What its answer must satisfy. */
  contract?: Contract;
  /** Those of another checkout. */
  tools?: readonly AnyTool[];
  /** What narrows its role. */
  agent?: AgentFile;
}

export type AgentOutcome = Report & { name: string; role: Role };

/**
 * Starts sub-agents. Each runs the main agent's loop, through the same executor, with a context of its
 * own.
 */
export class Team {
  readonly #started = new Map<string, number>();

  constructor(private readonly parts: TeamParts) {}

  /** Never throws: however a sub-agent ends, it ends alone. */
  async run(assignment: Errand, executor: Executor, signal: AbortSignal): Promise<AgentOutcome> {
    const { role, task, agent } = assignment;
    const kind = agent?.name ?? role;
    this.#started.set(kind, (this.#started.get(kind) ?? 0) + 1);
    const name = `${kind}-${this.#started.get(kind)}`;
    const [near, far] = (await import("./frames.ts")).channel();
    const cancel = () => near.send({ type: "cancel" });
    try {
      near.send({
        type: "task",
        role,
        name,
        task,
        notes: [...this.parts.instructions.standing().values()],
      });
      signal.addEventListener("abort", cancel);
      if (signal.aborted) cancel();
      const [report] = await Promise.all([near.receive(), this.#serve(far, executor, assignment)]);
      if (report.type !== "report") throw new TerraError("It sent no report.");
      return { ...report, name, role };
    } catch (error) {
      return { type: "report", status: "failed", text: "", error: messageOf(error), name, role };
    } finally {
      signal.removeEventListener("abort", cancel);
    }
  }

  /** The sub-agent's end of the channel. */
  async #serve(
    port: Port,
    executor: Executor,
    { contract, tools: own, agent }: Errand,
  ): Promise<void> {
    const frame = await port.receive();
    if (frame.type !== "task") throw new TerraError("It was sent no task.");
    const { budget, settings, providerFor, artifacts, masker, bus } = this.parts;
    const { soul, tokenBudget, model: modelName } = profileOf(frame.role, settings, agent);
    const actor = { name: frame.name, role: frame.role };
    const log = this.parts.log.child(frame.name);
    const provider = providerFor(modelName);
    const tools = (own ?? this.parts.tools).filter(({ name }) => soul.operations?.includes(name));
    const following = this.parts.instructions.following(log);
    const caller = {
      actor,
      log,
      tools,
      window: () => windowOf(provider),
      onTouch: following.onTouch,
    };
    const cancelled = new AbortController();
    port.receive().finally(() => cancelled.abort());
    using _loan = this.parts.borrowMemory(actor);
    frame.notes.forEach((note, index) => log.note(note, `standing:${index}`));
    log.append({ type: "user", text: frame.task });

    const model = new Model({
      provider: () => provider,
      system: systemPrompt(soul),
      caller,
      budget,
      artifacts,
      masker,
      bus,
      keepSummary: () => Promise.resolve(),
    });
    const overBudget = `It spent its ${tokenBudget} tokens (agents.${frame.role}.token_budget).`;
    const watcher = new Watcher(budget, {
      exceeded: () =>
        log.state.usage.input + log.state.usage.output >= tokenBudget ? overBudget : undefined,
    });
    try {
      const { status, answer = "", error = null } = await runLoop({
        caller,
        model,
        executor,
        watcher,
        bus,
        supervisors: [
          following,
          ...contract ? [enforce(contract, log)] : [],
        ],
      }, cancelled.signal);
      port.send({
        type: "report",
        status: status === "done" || status === "limit" ? status : "failed",
        text: answer.slice(0, LONGEST_REPORT),
        error,
      });
    } catch (error) {
      const { aborted } = cancelled.signal;
      port.send({
        type: "report",
        status: aborted ? "cancelled" : "failed",
        text: "",
        error: aborted ? null : messageOf(error),
      });
    }
  }
}
