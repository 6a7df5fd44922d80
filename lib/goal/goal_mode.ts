import { join, relative } from "node:path";
import type { Ending, Step, Supervisor } from "../agent/mod.ts";
import { clip, type EventBus, listed, type Masker, notify } from "../base/mod.ts";
import { briefly, type GateCheck, type GoalOptions } from "../log/mod.ts";
import { textOf } from "../model/mod.ts";
import {
  checksFor,
  describeCheck,
  failuresOf,
  passes,
  sealed,
  sessionChange,
  settleGate,
  type ShownRun,
} from "../proof/mod.ts";
import { isTestFile } from "../workspace/mod.ts";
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
  masker: Masker;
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
    this.#coach = new Coach({ log: parts.log, bus: parts.bus, policy: parts.checkout.policy });
    this.#claims = new Claims(parts);
  }

  get drifting(): boolean {
    return this.#coach.drifting;
  }

  async start(typed: string, given: GoalOptions, signal: AbortSignal): Promise<void> {
    const { checkout, masker } = this.parts;
    masker.learnFrom(`${given.check}`);
    const [words, options] = [masker.mask(typed), sealed(given, masker)];
    const { constitution: { rules, terms }, tree, places: { workspace, cwd } } = checkout;
    const gate = settleGate(checkout, options);
    const compiled = compileGoal(words, {
      files: tree.walk().flatMap(({ files }) => files),
      cwd: relative(workspace, cwd),
      terms,
      needsCheck: rules.require_verification,
      checkFor(file) {
        const [first] = checksFor(gate, [file ?? join(relative(workspace, cwd), "_")]).filter((
          { lint },
        ) => !lint);
        return first &&
          {
            command: first.command,
            cwd: join(workspace, first.folder),
            explicit: Boolean(options.check),
          };
      },
    });
    const { check } = compiled;
    const spec = options.onlyHeld ? { ...compiled.spec, openQuestions: [] } : compiled.spec;
    this.#coach.reset();
    this.#claims.beginGoal();
    const goal = {
      options,
      words: clip(words, LONGEST_WORDS),
      spec,
      plan: { version: 0, steps: [] },
      check,
      gate,
      baselinePassed: null,
      accepted: this.#state.goal?.accepted ?? {},
    };
    this.parts.log.append({ type: "goal", goal });
    await this.#establishCheck(signal);
  }

  /** Only the user changes the check. */
  async setCheck(typed: string, signal: AbortSignal): Promise<void> {
    this.parts.masker.learnFrom(typed);
    const command = this.parts.masker.seal(typed);
    const { spec, options } = this.#state.active;
    const openQuestions = spec.openQuestions.filter((question) => question !== NO_CHECK);
    this.#state.save({
      check: { command, cwd: this.parts.checkout.places.cwd },
      gate: settleGate(this.parts.checkout, { ...options, check: command }),
      baselinePassed: null,
      spec: { ...spec, openQuestions },
    });
    await this.#establishCheck(signal);
  }

  async #establishCheck(signal: AbortSignal): Promise<void> {
    const { check, options = {}, spec, words } = this.#state.active;
    const { bus, log, prover, checkout } = this.parts;
    const { gate } = this.#state;
    if (check || !options.onlyHeld) notify(bus, "info", describeGoal(this.#state.active));
    if (!gate) return;
    // The others get their start run only if the change turns out to call for them.
    const isLikely = ({ command, folder, guard }: GateCheck) =>
      !guard &&
      (Boolean(options.check) ||
        (command === check?.command && join(checkout.places.workspace, folder) === check.cwd));
    const likely = checksFor(gate, spec.target.files).filter(({ lint }) => !lint);
    const checks = options.baseline === false
      ? []
      : gate.checks.filter((one) => isLikely(one) || (likely.includes(one) && !one.guard));
    const request = { gate, options, words, change: sessionChange(checkout, log), accepted: {} };
    const started = checks.length > 0 ? await prover.begin(request, checks, signal) : [];
    const baselinePassed = started.length > 0 ? started.every(({ run }) => passes(run)) : null;
    this.#state.save({ baselinePassed, checkedSince: Date.now() });
    if (baselinePassed) {
      notify(bus, "warn", "The check passes already, so only a new test can prove a change.");
    }
    const mayStay = Boolean(options.knownFailures || checkout.constitution.rules.known_failures);
    for (const { check, run } of started) log.note(startNote(describeCheck(check), run, mayStay));
  }

  beginTurn(): void {
    this.#claims.beginTurn();
    this.#state.beginTurn();
  }

  /** How the turn ends, given how its loop did. */
  settled(ending: Ending): Ending {
    return this.#claims.settled(ending);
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
    if (goal && (goal.check || !goal.options?.onlyHeld)) {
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
  #showsPath({ command }: { command: string }): boolean {
    const ran = this.parts.executor.lastCheck([command]);
    if (!ran?.passed || ran.command !== command) return false;
    const changes = this.parts.checkout.checkpoints.changedInSession();
    return changes.length > 0 &&
      !changes.some(({ path, before }) => before !== "" && isTestFile(path));
  }

  async onClaim(answer: string, signal: AbortSignal): Promise<Ending | "again" | undefined> {
    const { goal } = this.#state;
    if (!goal) return undefined;
    const { openQuestions } = goal.spec;
    if (this.parts.checkout.constitution.rules.require_spec_complete && openQuestions.length > 0) {
      return { status: "needs_input", questions: openQuestions };
    }
    return await this.#claims.judge(answer, signal);
  }
}
