import type { Step, Supervisor } from "../agent/mod.ts";
import { clip, type EventBus, listed, type Masker, notify } from "../base/mod.ts";
import type { SessionLog } from "../log/mod.ts";
import {
  type AgentMemory,
  commandOf,
  Observer,
  pathOf,
  type Recalled,
  withoutTask,
} from "../memory/mod.ts";
import { textOf } from "../model/mod.ts";

interface LearnerParts {
  memory: AgentMemory;
  log: SessionLog;
  bus: EventBus;
  masker: Masker;
}

/**
 * Memory's part in one turn: what it brings, and what it keeps. It calls no model, and never fails
 * the turn.
 */
export class Learner implements Supervisor {
  readonly #observer = new Observer();
  #task = "";

  constructor(private readonly parts: LearnerParts) {}

  async #bring(recall: () => Promise<Recalled | undefined>): Promise<void> {
    const { memory, log, bus, masker } = this.parts;
    const recalled = await memory.optional(recall);
    if (!recalled) return;
    log.note(masker.mask(recalled.note));
    const entries = recalled.entries.map((entry) => clip(masker.mask(withoutTask(entry)), 50));
    notify(bus, "info", `From memory: ${listed(entries, 2)}`);
  }

  /** Before the message enters the log. */
  async hear(text: string): Promise<void> {
    const { memory, log } = this.parts;
    const earlier = log.state.messages.findLast(({ origin }) => origin === "user");
    const corrects = earlier !== undefined && this.#observer.hearUser(text);
    this.#task ||= corrects ? textOf(earlier) : text;
    await this.#bring(() => memory.noteFor(text, !earlier));
  }

  async afterStep({ calls, outputs }: Step): Promise<undefined> {
    for (const [at, call] of calls.entries()) {
      const output = outputs[at];
      if (output) this.#observer.see(call, output);
      const subject = output?.error && (commandOf(call) ?? pathOf(call));
      if (subject) await this.#bring(() => this.parts.memory.noteAbout(subject));
    }
  }

  /** `tainted` says that a result held orders, which any later call may have obeyed. */
  async keep(tainted: boolean): Promise<void> {
    const { memory, bus } = this.parts;
    const kept = tainted
      ? []
      : await memory.optional(() => memory.lessons.keep(this.#observer, this.#task)) ?? [];
    const texts = kept.map(({ text }) => clip(text, 120));
    if (texts.length > 0) {
      notify(bus, "info", `Noted: ${listed(texts, 1)} (/review-memory keeps it for good)`);
    }
  }
}
