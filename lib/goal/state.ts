import { relative } from "node:path";
import { invalid, isWithin, TerraError } from "../base/mod.ts";
import type { GoalFacts } from "../caging/mod.ts";
import type { Constitution } from "../config/mod.ts";
import {
  type Gate,
  type Goal,
  isEnough,
  isPass,
  type PlanStep,
  type Proof,
  type SessionLog,
} from "../log/mod.ts";
import type { ShownProof } from "../proof/mod.ts";
import type { PlanInput } from "../tools/mod.ts";
import type { Checkpoints } from "../undo/mod.ts";
import type { Tree } from "../workspace/mod.ts";
import { NO_CHECK } from "./compile.ts";
import { updatePlan } from "./plan.ts";

const NO_GOAL = 'There is no goal. Set one with /goal "…".';

interface StateParts {
  log: SessionLog;
  rules: Constitution["rules"];
  tree: Tree;
  checkpoints: Pick<Checkpoints, "mark">;
}

/**
 * The session's goal, as its log has it, and what the cages need to know of it. It runs nothing.
 */
export class GoalState {
  /** The change mark at which the check was seen to pass in this turn. */
  #passedAt: number | undefined;
  #verifiedAtClaim = false;

  constructor(private readonly parts: StateParts) {}

  get goal(): Goal | null {
    return this.parts.log.state.goal;
  }

  get active(): Goal {
    if (!this.goal) throw invalid(NO_GOAL);
    return this.goal;
  }

  save(changes: Partial<Goal>): void {
    this.parts.log.append({ type: "goal", goal: { ...this.active, ...changes } });
  }

  /**
   * In a moved or copied workspace the check would run on other files, and the record of changes
   * stayed behind.
   */
  endIfMoved(workspace: string): string | undefined {
    const { check } = this.goal ?? {};
    if (!check || isWithin(check.cwd, workspace)) return undefined;
    this.end();
    return `The session's goal was set in another folder, ${check.cwd}, so it has ended. Set it again here.`;
  }

  /** The last verdict on this goal and its check, whatever has changed since. */
  get lastProof(): Proof | undefined {
    const { since, proof } = this.parts.log.state.lastProof ?? {};
    return this.goal && since === this.goal.checkedSince ? proof : undefined;
  }

  get gate(): Gate | undefined {
    const { gate, check } = this.goal ?? {};
    if (gate || !check) return gate;
    const folder = relative(this.parts.tree.policy.workspace, check.cwd) || ".";
    return { checks: [{ command: check.command, folder }] };
  }

  /** The verdict on the files as they are now. */
  get proof(): Proof | undefined {
    const { lastProof } = this;
    return lastProof && lastProof.fingerprint === this.parts.tree.fingerprint()
      ? lastProof
      : undefined;
  }

  keepProof({ output: _, ...proof }: ShownProof): void {
    this.parts.log.append({ type: "proof", since: this.active.checkedSince, proof });
  }

  /** Whether a verdict is enough for this goal. */
  satisfiedBy(proof: Proof | undefined): boolean {
    return isEnough(proof?.verdict, this.goal?.options);
  }

  /** In a few words, for the user. */
  standing(): string {
    const { lastProof } = this;
    if (!lastProof) return "not verified";
    if (isPass(lastProof.verdict) && !this.proof) return "stale: files changed after the pass";
    return lastProof.verdict.replace("_", " ");
  }

  /**
   * Looks at the files once, for the Verification cage: the facts of every other action must stay
   * cheap.
   */
  judgeClaim(): boolean {
    return this.#verifiedAtClaim = this.satisfiedBy(this.proof);
  }

  get pathExists(): boolean {
    return this.#passedAt !== undefined && this.#passedAt === this.parts.checkpoints.mark;
  }

  notePath(): void {
    this.#passedAt = this.parts.checkpoints.mark;
  }

  beginTurn(): void {
    this.#passedAt = undefined;
  }

  facts(): GoalFacts | undefined {
    if (!this.goal) return undefined;
    const { rules, log } = this.parts;
    return {
      openQuestions: this.goal.spec.openQuestions,
      check: this.goal.check?.command,
      verified: this.#verifiedAtClaim,
      pathExists: this.pathExists,
      warnings: log.state.warnedIn.difference(new Set([log.state.requests])).size,
      hasOpenSteps: this.goal.plan.steps.some(({ status }) =>
        status === "pending" || status === "active"
      ),
      requireSpec: rules.require_spec_complete,
      requireVerification: rules.require_verification &&
        Boolean(this.goal.check || !this.goal.options?.onlyHeld),
    };
  }

  /** The next open question that words can answer. */
  get question(): string | undefined {
    return this.goal?.spec.openQuestions.find((open) => open !== NO_CHECK);
  }

  /** Only the user answers a question. */
  answer(answer: string): void {
    const { active: { spec }, question } = this;
    if (!question) {
      throw invalid(
        spec.openQuestions.length > 0
          ? "The open question needs a command: /check COMMAND."
          : "There is no open question.",
      );
    }
    this.save({
      spec: {
        ...spec,
        openQuestions: spec.openQuestions.filter((open) => open !== question),
        answers: [...spec.answers, { question, answer }],
      },
    });
  }

  /** The model may add to the spec, and take nothing away. */
  refine(
    { intent, files = [], constraints = [], success = [], questions = [], steps = [], whole }:
      PlanInput,
  ): string {
    if (!this.goal) return this.#updateTodo(steps, questions, whole);
    const { spec, plan } = this.goal;
    const both = (old: string[], more: string[]) => [...new Set([...old, ...more])];
    const unanswered = questions.filter((question) =>
      !spec.answers.some((given) => given.question === question)
    );
    this.save({
      plan: updatePlan(plan, steps, whole),
      spec: {
        ...spec,
        intent: intent ?? spec.intent,
        target: { ...spec.target, files: both(spec.target.files, files) },
        constraints: both(spec.constraints, constraints),
        success: both(spec.success, success),
        openQuestions: both(spec.openQuestions, unanswered),
      },
    });
    return `Saved. The plan is at version ${this.active.plan.version}.`;
  }

  #updateTodo(steps: NonNullable<PlanInput["steps"]>, questions: string[], whole = false): string {
    const { log } = this.parts;
    if (steps.length === 0 || questions.length > 0) {
      throw new TerraError(
        "Outside a goal, a plan has only steps. To ask something, use ask_user.",
      );
    }
    log.append({ type: "todo", plan: updatePlan(log.state.todo, steps, whole) });
    return "Saved.";
  }

  /** For the user, who may also take steps away. */
  setSteps(steps: PlanStep[]): void {
    if (steps === this.plan.steps) return;
    const plan = { version: this.plan.version + 1, steps };
    if (this.goal) this.save({ plan });
    else this.parts.log.append({ type: "todo", plan });
  }

  /** The goal's plan, or else the to-do list. */
  get plan(): Goal["plan"] {
    return this.goal?.plan ?? this.parts.log.state.todo;
  }

  end(): void {
    if (!this.goal) throw invalid(NO_GOAL);
    this.parts.log.append({ type: "goal", goal: null });
    this.parts.log.note("Goal Mode has ended.", "goal");
  }
}
