import { type Actor, messageOf, type Role, TerraError, type Tool } from "../../base/mod.ts";
import type { Settings } from "../../config/mod.ts";
import type { Executor } from "../../executor/mod.ts";
import type { Provider } from "../../model/mod.ts";
import type { Budget } from "../budget.ts";
import { type Contract, enforce } from "../contract.ts";
import { runLoop } from "../loop.ts";
import { Model } from "../model.ts";
import { systemPrompt } from "../souls.ts";
import { Watcher } from "../watcher.ts";
import type { Port, Report } from "./frames.ts";
import { profileOf } from "./profiles.ts";

const LONGEST_REPORT = 200_000;

interface TeamParts {
  executor: Executor;
  budget: Budget;
  settings: Settings;
  /** The main agent's. A soul chooses among them. */
  tools(): readonly Tool[];
  providerFor(model: string | undefined): Provider;
  /** The project's standing instructions, which bind every agent. */
  notes(): string[];
  borrowMemory(actor: Actor): Disposable;
}

export type Outcome = Report & { name: string; role: Role };

/** Starts sub-agents. Each runs the main agent's loop, through the same executor, with a context of its own. */
export class Team {
  readonly #started = new Map<Role, number>();

  constructor(readonly parts: TeamParts) {}

  /** Never throws: however a sub-agent ends, it ends alone. */
  async run(role: Role, task: string, signal: AbortSignal, contract?: Contract): Promise<Outcome> {
    this.#started.set(role, (this.#started.get(role) ?? 0) + 1);
    const name = `${role}-${this.#started.get(role)}`;
    const [near, far] = (await import("./frames.ts")).channel();
    const cancel = () => near.send({ type: "cancel" });
    try {
      near.send({ type: "task", role, name, task, notes: this.parts.notes() });
      signal.addEventListener("abort", cancel);
      if (signal.aborted) cancel();
      const [report] = await Promise.all([near.receive(), this.#serve(far, contract)]);
      if (report.type !== "report") throw new TerraError("It sent no report.");
      return { ...report, name, role };
    } catch (error) {
      return { type: "report", status: "failed", text: "", error: messageOf(error), name, role };
    } finally {
      signal.removeEventListener("abort", cancel);
    }
  }

  /** The sub-agent's end of the channel. */
  async #serve(port: Port, contract: Contract | undefined): Promise<void> {
    const frame = await port.receive();
    if (frame.type !== "task") throw new TerraError("It was sent no task.");
    const { executor, budget, settings, providerFor } = this.parts;
    const { artifacts, masker, bus } = executor.parts;
    const { soul, tokenBudget, model: modelName } = profileOf(frame.role, settings);
    const actor = { name: frame.name, role: frame.role };
    const log = executor.parts.log.child(frame.name);
    const caller = { actor, log, tools: this.parts.tools().filter(({ name }) => soul.operations?.includes(name)) };
    const cancelled = new AbortController();
    port.receive().finally(() => cancelled.abort());
    using _loan = this.parts.borrowMemory(actor);
    frame.notes.forEach((note, index) => log.note(note, `instructions:${index}`));
    log.append({ type: "user", text: frame.task });
    const model = new Model({
      provider: providerFor(modelName),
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
      exceeded: () => log.state.usage.input + log.state.usage.output >= tokenBudget ? overBudget : undefined,
    });
    try {
      const { status, answer = "", error = null } = await runLoop({
        caller,
        model,
        executor,
        watcher,
        bus,
        supervisors: contract ? [enforce(contract, log)] : [],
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
