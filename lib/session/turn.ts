import { type Budget, type Ending, Watcher } from "../agent/mod.ts";
import {
  type EventBus,
  invalid,
  type Masker,
  messageOf,
  type Receipt,
  type Result,
  statusOf,
  type Usage,
  usageSince,
  type Verification,
} from "../base/mod.ts";
import type { Rules } from "../config/mod.ts";
import { type Executor, type Interceptor, personalQuestion } from "../executor/mod.ts";
import type { GoalMode, GoalState } from "../goal/mod.ts";
import { isPass, type Proof, type SessionLog } from "../log/mod.ts";
import type { Patience } from "../model/mod.ts";
import type { ExtensionRequests, Extensions } from "../plugins/terva/host/mod.ts";
import { summaryOfProof, verificationOf } from "../proof/mod.ts";
import type { Checkpoints } from "../undo/mod.ts";
import { isTestFile, type Tree } from "../workspace/mod.ts";
import type { ModelChoice } from "./model_choice.ts";

interface TurnParts {
  rules: Rules;
  log: SessionLog;
  bus: EventBus;
  masker: Masker;
  budget: Budget;
  checkpoints: Checkpoints;
  tree: Tree;
  executor: Executor;
  intercept: Interceptor;
  goals: GoalState;
  goalMode: GoalMode;
  choice: Pick<ModelChoice, "takenOver" | "beginTurn">;
  extensions: Extensions | undefined;
  requests: ExtensionRequests | undefined;
  patience: Patience | undefined;
}

export type Work = (signal: AbortSignal, watcher: Watcher) => Promise<Ending>;

function checkOf({ command, verdict, tampered, still_failing }: Proof): Receipt["check"] {
  const passed = isPass(verdict);
  return {
    command,
    passed,
    ...(tampered.length > 0 && { tampered }),
    ...(passed && still_failing.length > 0 && { known_failures: true }),
  };
}

const TASK_SECONDS = 7200;

/** Time that is spent waiting for the provider does not count. */
function deadlineAfter(seconds: number | undefined, patience: Patience | undefined) {
  const controller = new AbortController();
  const worked = () => Date.now() - (patience?.waitedMs ?? 0);
  const end = worked() + (seconds ?? 0) * 1000;
  let timer: Timer | undefined;
  const look = () => {
    if (worked() >= end) controller.abort();
    else timer = setTimeout(look, Math.max(20, end - worked()));
  };
  if (seconds) look();
  return { signal: controller.signal, [Symbol.dispose]: () => clearTimeout(timer) };
}

/** Frames work as a turn: its limits, its checkpoint, its receipt and its result. */
export class Turns {
  #busy = false;
  /** The workspace's fingerprint at the end of the last turn in which a check passed. */
  #passedOn: string | undefined;

  constructor(private readonly parts: TurnParts) {}

  /** Whether a check has passed on the files as they are now. */
  get verified(): boolean {
    return isPass(this.parts.goals.proof?.verdict) ||
      (this.#passedOn !== undefined && this.#passedOn === this.parts.tree.fingerprint());
  }

  /** Whatever happens in the work, the result says so. */
  async run(work: Work, interrupt = new AbortController().signal): Promise<Result> {
    if (this.#busy) {
      throw invalid("A turn is already running in this session. Wait for it, or use steer().");
    }
    this.#busy = true;
    try {
      return await this.#run(work, interrupt);
    } finally {
      this.#busy = false;
    }
  }

  async #run(work: Work, interrupt: AbortSignal): Promise<Result> {
    const { executor, log, bus, masker, goals, goalMode, intercept, tree } = this.parts;
    const { budget, choice } = this.parts;
    const usedBefore = log.state.usage;
    const { cost, unpriced } = budget;
    choice.beginTurn(goals.goal !== null);
    let { ending, steps } = await this.#withinLimits(work, interrupt);
    const usage = usageSince(log.state.usage, usedBefore);
    let changed: string[] = [];
    let verification: Result["verification"] = null;
    try {
      await executor.settle();
      ending = goalMode.settled(ending);
      const { goal, proof } = goals;
      const receipt = {
        ...this.#receipt(usage, proof),
        ...(choice.takenOver.length > 0 && { models: [...choice.takenOver] }),
        ...(budget.unpriced === unpriced && usage.input > 0 && { cost: budget.cost - cost }),
      };
      changed = receipt.changed;
      const pending = goal?.check
        ? { command: goal.check.command, baseline_passed: goal.baselinePassed }
        : undefined;
      verification = pending || proof ? verificationOf(proof, pending) : null;
      this.#issue(receipt);
      if (verification?.passed ?? receipt.check?.passed) this.#passedOn = tree.fingerprint();
    } catch (error) {
      ending = { ...ending, status: "failed", error: ending.error ?? messageOf(error) };
    }
    await goalMode.endTurn(ending, steps);
    const result: Result = {
      status: this.#waitsForApproval(ending, verification) ? "needs_input" : ending.status,
      answer: ending.answer ?? "",
      session: log.id,
      steps,
      changed,
      refused: executor.turn.refused,
      questions: ending.questions ?? [],
      verification,
      usage,
      error: ending.error ? masker.mask(ending.error) : null,
    };
    bus.emit({ type: "result", result });
    intercept({ event: "waiting", reason: "turn_end" }, new AbortController().signal).catch(
      () => {},
    );
    return result;
  }

  async #withinLimits(
    work: Work,
    interrupt: AbortSignal,
  ): Promise<{ ending: Ending; steps: number }> {
    const { executor, budget, goalMode, extensions, requests, rules } = this.parts;
    const { max_seconds, max_steps, task_seconds } = rules.settings.limits;
    const { isTask } = budget.spending;
    const seconds = max_seconds ?? (isTask ? task_seconds ?? TASK_SECONDS : undefined);
    using deadline = deadlineAfter(seconds, this.parts.patience);
    const signal = AbortSignal.any([interrupt, deadline.signal]);
    // A task has a limit on its requests, and nobody to ask.
    const goOn = (steps: number) =>
      isTask ? Promise.resolve(true) : executor.confirm(
        personalQuestion({ tool: "turn", subject: `${steps} steps`, reasons: ["Go on?"] }),
        signal,
      );
    const watcher = new Watcher(budget, { maxSteps: max_steps, goOn });
    executor.beginTurn();
    goalMode.beginTurn();
    extensions?.screen.beginTurn();
    const endingOf = (error: unknown): Ending => {
      if (interrupt.aborted) return { status: "interrupted", error: "Interrupted." };
      if (signal.aborted) {
        const setting = max_seconds ? "--max-seconds" : "limits.task_seconds";
        return { status: "limit", error: `Reached the limit of ${seconds} s (${setting}).` };
      }
      return { status: statusOf(error), error: messageOf(error) };
    };
    const start = () => work(signal, watcher);
    const ending = await (requests?.during(signal, start) ?? start()).catch(endingOf);
    return { ending, steps: watcher.steps };
  }

  /** Whether the work stopped short for want of a yes, and not for a fault of its own. */
  #waitsForApproval({ status }: Ending, verification: Verification | null): boolean {
    if (!this.parts.executor.turn.unanswered || verification?.passed) return false;
    return status === "done" || (status === "unverified" && !verification?.tampered.length);
  }

  #receipt(usage: Usage, proof: Proof | undefined): Receipt {
    const { executor, checkpoints, goals: { goal }, rules, tree: { policy } } = this.parts;
    const changed = checkpoints.changedInTurn().map(({ path }) => path);
    const checks = [...rules.constitution.rules.check, ...goal?.gate?.checks ?? []].filter((
      { lint },
    ) => !lint);
    const lastRun = executor.lastCheck([
      ...checks.map(({ command }) => command),
      goal?.check?.command,
    ]);
    const unattributed = checkpoints.unattributedInTurn().map(({ path }) => path);
    return {
      changed,
      ...(unattributed.length > 0 && { unattributed }),
      tests_changed: changed.filter(isTestFile),
      flagged: changed.filter((path) => policy.describe(path, policy.workspace, false).runsLater),
      not_undoable: [...executor.turn.notUndoable],
      check: proof?.checks.length ? checkOf(proof) : lastRun,
      ...(proof && { proof: summaryOfProof(proof) }),
      ...(proof && proof.untested.length > 0 && { untested: proof.untested }),
      usage,
    };
  }

  #issue(receipt: Receipt): void {
    const { bus, log, checkpoints } = this.parts;
    bus.emit({ type: "receipt", receipt });
    log.append({ type: "halted" });
    log.append({ type: "receipt", turn: checkpoints.turn.id, receipt });
  }
}
