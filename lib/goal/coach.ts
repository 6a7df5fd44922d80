import type { Step } from "../agent/mod.ts";
import { type Goal, isRecord, parseJson } from "../base/mod.ts";
import type { Executor } from "../executor/mod.ts";
import type { Project } from "../session/mod.ts";
import { DriftDetector } from "./drift.ts";
import { diagnose } from "./intelligence.ts";

const LOOKED_AT_CHARACTERS = 100_000;

/** Watches the steps towards a goal, and reminds the model when it drifts or works carelessly. It stops nothing. */
export class Coach {
  #drift: DriftDetector | undefined;
  /** The text of the calls and results so far, in which a path shows that the agent has looked at it. */
  #lookedAt = "";
  readonly #said = new Set<string>();

  constructor(private readonly project: Project, private readonly executor: Executor) {}

  get drifting(): boolean {
    return this.#drift?.drifting ?? false;
  }

  /** For a new goal. What the agent has looked at still counts. */
  reset(): void {
    this.#drift = undefined;
    this.#said.clear();
  }

  observe(goal: Goal, step: Step): void {
    const { log, bus } = this.executor.parts;
    const driftBegan = this.#driftBegan(goal, step);
    const signs = { driftBegan, plan: goal.plan.steps, editedUnread: this.#editedUnread(step) };
    for (const finding of diagnose(`${goal.spec.intent} ${goal.words}`, signs)) {
      if (this.#said.has(finding) && !driftBegan) continue;
      this.#said.add(finding);
      log.note(driftBegan ? `${finding}\nThe goal: ${goal.words}` : finding);
      bus.emit({ type: "notice", level: "info", text: `Reminded the model: ${finding}` });
    }
  }

  #driftBegan(goal: Goal, { text, calls }: Step): boolean {
    this.#drift ??= new DriftDetector([goal.words, ...goal.spec.target.files].join(" "));
    const inputs = calls.map((call) => JSON.stringify(Object.values(parseJson(call.arguments) ?? {})));
    return this.#drift.observe([text, ...inputs.map((input) => input.replaceAll("\\n", " "))].join("\n"));
  }

  #editedUnread({ calls, outputs }: Step): string[] {
    const { seen } = this.executor.parts.log.state;
    const unread = calls.filter(({ name }, at) => name === "edit_file" && outputs[at]?.diff)
      .map((call) => parseJson(call.arguments))
      .flatMap((input) => isRecord(input) ? [this.project.policy.describeTyped(String(input.path))] : [])
      .filter(({ real, shown }) => !seen.has(real) && !this.#lookedAt.includes(shown));
    const looked = calls.flatMap(({ name, arguments: json }, at) =>
      name === "bash" ? json : name === "grep" ? outputs[at]?.text : []
    );
    this.#lookedAt = [this.#lookedAt, ...looked].join("\n").slice(-LOOKED_AT_CHARACTERS);
    return unread.map(({ shown }) => shown);
  }
}
