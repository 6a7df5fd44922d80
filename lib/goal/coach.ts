import type { Step } from "../agent/mod.ts";
import { type EventBus, isRecord, notify, parseJson, PATH_ALIASES, renaming } from "../base/mod.ts";
import type { PathPolicy } from "../config/mod.ts";
import type { Goal, SessionLog } from "../log/mod.ts";
import { DriftDetector } from "./drift.ts";
import { diagnose } from "./intelligence.ts";

const LOOKED_AT_CHARACTERS = 100_000;

const pathIn = (input: Record<string, unknown>) =>
  String(renaming({ path: PATH_ALIASES })(input).path);

/**
 * Watches the steps towards a goal, and reminds the model when it drifts or works carelessly. It
 * stops nothing.
 */
export class Coach {
  #drift: DriftDetector | undefined;
  /**
   * The text of the calls and results so far, in which a path shows that the agent has looked at
   * it.
   */
  #lookedAt = "";
  readonly #said = new Set<string>();

  constructor(private readonly parts: { log: SessionLog; bus: EventBus; policy: PathPolicy }) {}

  get drifting(): boolean {
    return this.#drift?.drifting ?? false;
  }

  /** For a new goal. What the agent has looked at still counts. */
  reset(): void {
    this.#drift = undefined;
    this.#said.clear();
  }

  observe(goal: Goal, step: Step): void {
    const { log, bus } = this.parts;
    const driftBegan = this.#driftBegan(goal, step);
    const signs = { driftBegan, plan: goal.plan.steps, editedUnread: this.#editedUnread(step) };
    for (const finding of diagnose(`${goal.spec.intent} ${goal.words}`, signs)) {
      if (this.#said.has(finding) && !driftBegan) continue;
      this.#said.add(finding);
      log.note(driftBegan ? `${finding}\nThe goal: ${goal.words}` : finding);
      notify(bus, "info", `Reminded the model: ${finding}`);
    }
  }

  #driftBegan(goal: Goal, { text, calls }: Step): boolean {
    this.#drift ??= new DriftDetector([goal.words, ...goal.spec.target.files].join(" "));
    const inputs = calls.map((call) =>
      JSON.stringify(Object.values(parseJson(call.arguments) ?? {}))
    );
    return this.#drift.observe(
      [text, ...inputs.map((input) => input.replaceAll("\\n", " "))].join("\n"),
    );
  }

  #editedUnread({ calls, outputs }: Step): string[] {
    const { seen } = this.parts.log.state;
    const unread = calls.filter(({ name }, at) => name === "edit_file" && outputs[at]?.diff)
      .map((call) => parseJson(call.arguments))
      .flatMap((input) => isRecord(input) ? [this.parts.policy.describeTyped(pathIn(input))] : [])
      .filter(({ real, shown }) => !seen.has(real) && !this.#lookedAt.includes(shown));
    const commands = calls.filter(({ name }) => name === "bash").map((call) => call.arguments);
    const matches = outputs.filter((_, at) => calls[at]?.name === "grep").map(({ text }) => text);
    this.#lookedAt = [this.#lookedAt, ...commands, ...matches].join("\n").slice(
      -LOOKED_AT_CHARACTERS,
    );
    return unread.map(({ shown }) => shown);
  }
}
