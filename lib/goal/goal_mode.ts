import ignore from "ignore";
import { dirname, join, relative } from "node:path";
import type { Ending, Step, Supervisor } from "../agent/mod.ts";
import { clip, type EventBus, type Goal, type GoalOptions, listed, MAIN } from "../base/mod.ts";
import type { Constitution, PathPolicy } from "../config/mod.ts";
import type { Executor } from "../executor/mod.ts";
import type { SessionLog } from "../log/mod.ts";
import type { AgentMemory } from "../memory/mod.ts";
import { runCheck, runnersOf, suspects } from "../proof/mod.ts";
import { type Checkpoints, findPackage, type Tree } from "../workspace/mod.ts";
import { Coach } from "./coach.ts";
import { compileGoal, NO_CHECK } from "./compile.ts";
import { rulesFor } from "./intelligence.ts";
import { describeGoal } from "./plan.ts";
import type { GoalState } from "./state.ts";

const MOST_FAILURES = 3;

interface GoalParts {
  state: GoalState;
  executor: Executor;
  memory: AgentMemory;
  constitution: Constitution;
  log: SessionLog;
  bus: EventBus;
  tree: Tree;
  policy: PathPolicy;
  checkpoints: Checkpoints;
}

/** Compiles a goal, watches the work, and decides by its own run of the check whether it is done. */
export class GoalMode implements Supervisor {
  readonly #state: GoalState;
  readonly #coach: Coach;
  #failures = 0;

  constructor(private readonly parts: GoalParts) {
    this.#state = parts.state;
    this.#coach = new Coach(parts);
  }

  get drifting(): boolean {
    return this.#coach.drifting;
  }

  async start(words: string, options: GoalOptions, signal: AbortSignal): Promise<void> {
    const { constitution: { rules, terms }, tree, policy: { workspace, settings: { cwd } } } = this.parts;
    const { spec, check } = compileGoal(words, {
      files: tree.walk().flatMap(({ files }) => files),
      cwd: relative(workspace, cwd),
      terms,
      needsCheck: rules.require_verification,
      checkFor(file) {
        if (options.check) return { command: options.check, cwd, explicit: true };
        if (rules.check) return { command: rules.check, cwd: workspace };
        const found = [file ? dirname(join(workspace, file)) : cwd, cwd].map((folder) => findPackage(folder, workspace))
          .find((one) => one?.testCommand);
        return found?.testCommand ? { command: found.testCommand, cwd: found.folder } : undefined;
      },
    });
    this.#coach.reset();
    const goal = {
      options,
      words: clip(words, 2000),
      spec,
      plan: { version: 0, steps: [] },
      check,
      baselinePassed: null,
      lastCheck: null,
      runners: {},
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
      lastCheck: null,
      baselinePassed: null,
      spec: { ...spec, openQuestions },
    });
    await this.#establishCheck(signal);
  }

  async #establishCheck(signal: AbortSignal): Promise<void> {
    const { check } = this.#state.active;
    const { bus, log } = this.parts;
    bus.emit({ type: "notice", level: "info", text: describeGoal(this.#state.active) });
    if (!check) return;
    // The baseline comes first: the check may install its own runner.
    const run = this.#state.active.options?.baseline === false ? undefined : await this.#run(check, signal);
    this.#state.save({ baselinePassed: run?.passed ?? null, runners: runnersOf(this.parts.policy, check) });
    if (run?.passed) {
      bus.emit({
        type: "notice",
        level: "warn",
        text: "The check passes already, so a pass will show only that nothing broke.",
      });
    }
    if (run) {
      log.note(
        `Before any change, \`${check.command}\` ${run.ending}.${run.passed ? "" : `\n${run.output.slice(-3000)}`}`,
      );
    }
  }

  #run(check: NonNullable<Goal["check"]>, signal: AbortSignal) {
    return runCheck(check, this.parts.constitution.rules.check_timeout_s, this.parts.executor, signal);
  }

  beginTurn(): void {
    this.#failures = 0;
    this.#state.beginTurn();
  }

  /** A goal that ran out of steps, or whose model failed, before any check. */
  async endTurn({ status, error }: Ending, steps: number): Promise<void> {
    const { goal } = this.#state;
    if (!goal || goal.lastCheck || steps <= 1 || (status !== "limit" && status !== "failed")) return;
    const content = `Goal "${goal.words.slice(0, 200)}" was not met. ${error}`;
    await this.parts.memory.record("failed", goal.words, { level: "L4", content });
  }

  beforeStep(): void {
    const { goal } = this.#state;
    if (!goal) return;
    const rules = rulesFor(`${goal.spec.intent} ${goal.words}`).map((rule) => `- ${rule}`);
    const preface = "Goal Mode. When you reply without a tool call, Terra runs the check; only a pass ends the goal.";
    this.parts.log.note([preface, describeGoal(goal), ...rules].join("\n"), "goal");
  }

  afterStep(step: Step): undefined {
    const { goal } = this.#state;
    if (!goal) return;
    const { checkpoints } = this.parts;
    this.#coach.observe(goal, step);
    // A check that was green from the start shows no path.
    const ran = goal.check && !goal.baselinePassed && !this.#state.pathExists
      ? this.parts.executor.lastCheck([goal.check.command])
      : null;
    if (
      goal.check && ran?.passed && ran.command === goal.check.command && checkpoints.changedInSession().length > 0 &&
      suspects(this.parts.policy, this.parts.checkpoints, goal, goal.check).length === 0
    ) {
      this.#state.notePath();
    }
  }

  /** Runs the check, unless it has passed on these very files, and asks the user about changed tests. */
  async #verify(check: NonNullable<Goal["check"]>, signal: AbortSignal) {
    await this.parts.executor.stopJobs();
    await this.parts.executor.settle();
    if (this.#state.verified) return undefined;
    // Looked for on both sides of the run, or code under test could tamper and then cover its tracks.
    const earlier = suspects(this.parts.policy, this.parts.checkpoints, this.#state.active, check);
    const run = await this.#run(check, signal);
    const found = new Map(
      [...earlier, ...suspects(this.parts.policy, this.parts.checkpoints, this.#state.active, check)].map((
        suspect,
      ) => [suspect.path, suspect]),
    );
    const allowed = ignore({ allowRelativePaths: true }).add(this.#state.active.options?.allowTestChanges ?? []);
    const accepted = { ...this.#state.active.accepted };
    const tampered = [];
    for (const { path, reason, diff, hash } of found.values()) {
      const request = {
        agent: "main",
        tool: "check",
        subject: path,
        diff,
        needsPerson: true,
        standing: [],
        grants: [],
      };
      const reasons = [`The check passed, but ${reason}. Accept this change?`];
      if (
        allowed.ignores(path) ||
        (run.passed && await this.parts.executor.confirm({ ...request, reasons }, signal))
      ) accepted[path] = hash;
      else tampered.push({ path, reason });
    }
    this.#state.save({
      accepted,
      lastCheck: {
        passed: run.passed,
        tree: this.parts.tree.fingerprint(),
        tampered: tampered.map(({ path }) => path),
      },
    });
    return { ...run, tampered };
  }

  async onClaim(answer: string, signal: AbortSignal): Promise<Ending | "again" | undefined> {
    if (!this.#state.goal) return undefined;
    const { check, spec, words } = this.#state.goal;
    const { rules } = this.parts.constitution;
    if (rules.require_spec_complete && spec.openQuestions.length > 0) {
      return { status: "needs_input", questions: spec.openQuestions };
    }
    // With no need to verify, a check still counts when the user passed one for this run.
    const required = rules.require_verification || Boolean(this.#state.active.options?.check);
    const run = check && required ? await this.#verify(check, signal) : undefined;
    const verified = this.#state.judgeClaim();
    const { verdict, reason } = await this.parts.executor.judgeReply(answer, true, {
      actor: MAIN,
      log: this.parts.log,
      tools: [],
    });
    const changed = listed(this.parts.checkpoints.changedInSession().map(({ path }) => path)) || "nothing";
    if (verdict !== "block" && (verified || !required)) {
      const content = `Goal "${clip(words, 200)}" was verified by \`${check?.command}\` after changing ${changed}. ${
        clip(answer, 300)
      }`;
      if (run) await this.parts.memory.record("path", words, { level: "L3", content });
      return { status: "done" };
    }
    const tampering = run?.tampered.map(({ path, reason }) => `${path} (${reason})`).join(", ");
    const problem = !run
      ? reason ?? "There is no check."
      : run.passed
      ? `The pass does not count, because of changes to ${tampering}.`
      : `\`${check?.command}\` ${run.ending}.`;
    await this.parts.memory.record("failed", words, {
      level: "L4",
      content: `Goal "${clip(words, 200)}" was not met by changing ${changed}. ${problem} ${
        clip(run?.output.slice(-400) ?? "", 400)
      }`,
    });
    this.parts.log.note(
      `The goal is not verified. ${problem}${
        run?.passed ? " Restore them, or the user must accept them." : `\n${run?.output ?? ""}`
      }`,
    );
    if (run && !run.passed && ++this.#failures < MOST_FAILURES) return "again";
    return { status: "unverified", error: `Not verified. ${problem}` };
  }
}
