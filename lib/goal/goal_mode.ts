import { dirname, join, relative } from "node:path";
import type { Ending, Step, Supervisor } from "../agent/mod.ts";
import { clip, type EventBus, listed, notify } from "../base/mod.ts";
import type { PathPolicy } from "../config/mod.ts";
import { briefly, type Check, type GoalOptions } from "../log/mod.ts";
import { textOf } from "../model/mod.ts";
import { failuresOf, passes, sessionChange, type ShownRun } from "../proof/mod.ts";
import { findPackage, isTestFile, type Tree } from "../workspace/mod.ts";
import { type ClaimParts, Claims } from "./claims.ts";
import { Coach } from "./coach.ts";
import { compileGoal, NO_CHECK } from "./compile.ts";
import { rulesFor } from "./intelligence.ts";
import { describeGoal, describePlan, specBeyondWords } from "./plan.ts";
import type { GoalState } from "./state.ts";

const LONGEST_WORDS = 2000;
const RULES = [
  "Goal Mode. When you reply without a tool call, Terra runs the check; only a pass ends the goal.",
  "It also runs the old tests on your work. Add tests freely; but if you change what one expects, " +
  "or drop one, the goal waits for a person, so say why.",
  "Only a test that fails without your change proves it: where the check passes already, add one.",
];

interface GoalParts extends ClaimParts {
  bus: EventBus;
  tree: Tree;
  policy: PathPolicy;
}

/** What the model is told of the start run. */
function startNote(command: string, run: ShownRun, mayStay: boolean): string {
  const opening = `Before any change, \`${command}\` ${run.ending}.`;
  if (passes(run)) return opening;
  const failing = [...failuresOf(run)];
  const allowance = mayStay
    ? " Those that the goal is not about may stay so, if you fix one and break none."
    : "";
  const names = failing.length > 0
    ? ` Failing from the start: ${listed(failing, 20)}.${allowance}`
    : "";
  return `${opening}${names}\n${briefly(run.output)}`;
}

/**
 * Compiles a goal, watches the work, and decides by its own run of the check whether it is done.
 */
export class GoalMode implements Supervisor {
  readonly #state: GoalState;
  readonly #coach: Coach;
  readonly #claims: Claims;

  constructor(private readonly parts: GoalParts) {
    this.#state = parts.state;
    this.#coach = new Coach(parts);
    this.#claims = new Claims(parts);
  }

  get drifting(): boolean {
    return this.#coach.drifting;
  }

  async start(words: string, options: GoalOptions, signal: AbortSignal): Promise<void> {
    const { constitution: { rules, terms }, tree, policy: { workspace, settings: { cwd } } } =
      this.parts;
    const { spec, check } = compileGoal(words, {
      files: tree.walk().flatMap(({ files }) => files),
      cwd: relative(workspace, cwd),
      terms,
      needsCheck: rules.require_verification,
      checkFor(file) {
        if (options.check) return { command: options.check, cwd, explicit: true };
        if (rules.check) return { command: rules.check, cwd: workspace };
        const found = [file ? dirname(join(workspace, file)) : cwd, cwd].map((folder) =>
          findPackage(folder, workspace)
        )
          .find((one) => one?.testCommand);
        return found?.testCommand ? { command: found.testCommand, cwd: found.folder } : undefined;
      },
    });
    this.#coach.reset();
    this.#claims.beginGoal();
    const goal = {
      options,
      words: clip(words, LONGEST_WORDS),
      spec,
      plan: { version: 0, steps: [] },
      check,
      baselinePassed: null,
      accepted: this.#state.goal?.accepted ?? {},
    };
    this.parts.log.append({ type: "goal", goal });
    await this.#establishCheck(signal);
  }

  /** Only the user changes the check. */
  async setCheck(command: string, signal: AbortSignal): Promise<void> {
    const { spec } = this.#state.active;
    const openQuestions = spec.openQuestions.filter((question) => question !== NO_CHECK);
    this.#state.save({
      check: { command, cwd: this.parts.policy.settings.cwd },
      baselinePassed: null,
      spec: { ...spec, openQuestions },
    });
    await this.#establishCheck(signal);
  }

  async #establishCheck(signal: AbortSignal): Promise<void> {
    const { check, options } = this.#state.active;
    const { bus, log, prover, checkpoints, constitution: { rules } } = this.parts;
    notify(bus, "info", describeGoal(this.#state.active));
    if (!check) return;
    const run = options?.baseline === false
      ? undefined
      : await prover.begin(check, sessionChange(checkpoints), signal);
    // After the start run, since the check may install its own runner.
    this.#state.save({ baselinePassed: run ? passes(run) : null, checkedSince: Date.now() });
    if (!run) return;
    if (passes(run)) {
      notify(bus, "warn", "The check passes already, so only a new test can prove a change.");
    }
    log.note(
      startNote(check.command, run, Boolean(options?.knownFailures || rules.known_failures)),
    );
  }

  beginTurn(): void {
    this.#claims.beginTurn();
    this.#state.beginTurn();
  }

  /** A goal that ran out of steps, or whose model failed, before any check. */
  async endTurn({ status, error }: Ending, steps: number): Promise<void> {
    const { goal } = this.#state;
    if (
      !goal || this.#state.lastProof || steps <= 1 || (status !== "limit" && status !== "failed")
    ) return;
    const content = `Goal "${goal.words.slice(0, 200)}" was not met. ${error}`;
    await this.parts.memory.record("failed", goal.words, { level: "L4", content });
  }

  beforeStep(): void {
    const { log } = this.parts;
    const { goal, plan } = this.#state;
    if (goal) {
      const rules = rulesFor(`${goal.spec.intent} ${goal.words}`).map((rule) => `- ${rule}`);
      const latest = log.state.messages.findLast(({ origin }) => origin === "user");
      const isLatest = latest && clip(textOf(latest), LONGEST_WORDS) === goal.words;
      const which = isLatest ? "The user's last message is the goal." : `The goal: ${goal.words}`;
      log.note([...RULES, ...rules, which, specBeyondWords(goal)].join("\n"), "goal");
    }
    if (plan.steps.length > 0) log.note(describePlan(plan), "todo");
  }

  afterStep(step: Step): undefined {
    const { goal } = this.#state;
    if (!goal) return;
    this.#coach.observe(goal, step);
    // A check that was green from the start shows no path.
    if (
      goal.check && !goal.baselinePassed && !this.#state.pathExists && this.#showsPath(goal.check)
    ) {
      this.#state.notePath();
    }
  }

  /**
   * Whether the agent has itself seen the check pass, after changes that leave the old tests alone.
   */
  #showsPath({ command }: Check): boolean {
    const ran = this.parts.executor.lastCheck([command]);
    if (!ran?.passed || ran.command !== command) return false;
    const changes = this.parts.checkpoints.changedInSession();
    return changes.length > 0 &&
      !changes.some(({ path, before }) => before !== "" && isTestFile(path));
  }

  async onClaim(answer: string, signal: AbortSignal): Promise<Ending | "again" | undefined> {
    const { goal } = this.#state;
    if (!goal) return undefined;
    const { openQuestions } = goal.spec;
    if (this.parts.constitution.rules.require_spec_complete && openQuestions.length > 0) {
      return { status: "needs_input", questions: openQuestions };
    }
    return await this.#claims.judge(answer, signal);
  }
}
