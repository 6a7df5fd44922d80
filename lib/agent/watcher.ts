import { hashOf } from "../base/mod.ts";
import type { ToolOutput } from "../executor/mod.ts";
import type { ToolCall } from "../model/mod.ts";
import type { Budget } from "./budget.ts";

const SOFT_STEPS = 30;
const MOST_STEPS = 200;
/** Past the soft budget, this many steps in a row without progress end the turn. */
const PATIENCE = 5;
const NUDGE_AT = 3;
const STOP_AT = 5;

/** Whether the end of a text is mostly one piece over and over. */
export function repeatsItself(text: string): boolean {
  const end = text.slice(-4000);
  if (end.length < 800) return false;
  const pieces = new Set<string>();
  for (let at = 0; at + 40 <= end.length; at++) pieces.add(end.slice(at, at + 40));
  return pieces.size < end.length / 8;
}

/** The one place that decides whether an agent may take another step in this turn. */
export class Watcher {
  steps = 0;
  #ceiling = MOST_STEPS;
  #lastProgress = 0;
  #loop: string | undefined;
  readonly #repeats = new Map<string, number>();
  readonly #everSeen = new Set<string>();

  constructor(
    private readonly budget: Budget,
    private readonly own: {
      maxSteps?: number;
      exceeded?(): string | undefined;
      goOn?(steps: number): Promise<boolean>;
    },
  ) {}

  /** Why the turn must end before the next request, if it must. */
  async objection(): Promise<string | undefined> {
    const { maxSteps, exceeded, goOn } = this.own;
    const spent = this.#loop ?? this.budget.exceeded() ?? exceeded?.();
    if (spent) return spent;
    if (maxSteps !== undefined && this.steps >= maxSteps) {
      return `Reached the limit of ${maxSteps} steps (--max-steps).`;
    }
    if (this.steps >= SOFT_STEPS && this.steps - this.#lastProgress >= PATIENCE) {
      return `Stopped after ${this.steps} steps, the last ${PATIENCE} without progress.`;
    }
    if (maxSteps !== undefined || this.steps < this.#ceiling) return undefined;
    if (!await goOn?.(this.steps)) {
      return `Stopped after ${this.steps} steps. Pass --max-steps to allow more.`;
    }
    this.#ceiling += MOST_STEPS;
    return undefined;
  }

  /** Notes a call and its result. Returns a nudge for the model, if one is due. */
  observe(call: ToolCall, output: ToolOutput, changedFiles: boolean): string | undefined {
    const key = hashOf(
      `${call.name}\0${call.arguments}\0${output.text.replace(/artifact:\w+/g, "")}`,
    );
    const novel = !this.#everSeen.has(key);
    this.#everSeen.add(key);
    if (novel && (changedFiles || !output.error)) this.#lastProgress = this.steps;
    // After a new change, the same test with the same result is a new fact.
    if (novel && changedFiles) this.#repeats.clear();
    const times = (this.#repeats.get(key) ?? 0) + 1;
    this.#repeats.set(key, times);
    if (times >= STOP_AT) {
      this.#loop =
        `Stopped a loop: the same ${call.name} call gave the same result ${times} times.`;
    }
    return times === NUDGE_AT
      ? `This ${call.name} call has given the same result ${times} times. Try another way, or say what is in the way.`
      : undefined;
  }
}
