import ignore from "ignore";
import { dirname, join, relative } from "node:path";
import type { Ending, Step, Supervisor } from "../agent/mod.ts";
import { clip, type Goal, type GoalFacts, invalid, listed, TerraError, type Verification } from "../base/mod.ts";
import { isWithin } from "../config/mod.ts";
import { type Caller, type Executor, lastCheck } from "../executor/mod.ts";
import type { AgentMemory } from "../memory/mod.ts";
import { runCheck, runnersOf, suspects } from "../proof/mod.ts";
import type { Project } from "../session/mod.ts";
import type { PlanInput } from "../tools/mod.ts";
import { findProject } from "../workspace/mod.ts";
import { Coach } from "./coach.ts";
import { compileGoal, NO_CHECK } from "./compile.ts";
import { rulesFor } from "./intelligence.ts";
import { describeGoal, updatePlan } from "./plan.ts";

const MOST_FAILURES = 3;

export interface GoalOptions {
  /** The command that proves the goal. */
  check?: string;
  /** False skips the first run of the check. */
  baseline?: boolean;
  /** Tests that the agent may change, in gitignore syntax. */
  allowTestChanges?: string[];
}

/** Compiles a goal, watches the work, and decides by its own run of the check whether it is done. */
export class GoalMode implements Supervisor {
  #options: GoalOptions = {};
  readonly #coach: Coach;
  #failures = 0;
  /** The change mark at which the check was seen to pass in this turn. */
  #passedAt: number | undefined;
  #verified = false;

  constructor(
    private readonly project: Project,
    private readonly executor: Executor,
    private readonly caller: () => Caller,
    private readonly memory: AgentMemory,
  ) {
    this.#coach = new Coach(project, executor);
    const { check } = this.goal ?? {};
    if (!check || isWithin(check.cwd, project.places.workspace)) return;
    // The workspace was moved or copied. The check would run on other files, and the record of changes stayed there.
    this.end();
    const text = `The session's goal was set in another folder, ${check.cwd}, so it has ended. Set it again here.`;
    executor.parts.bus.emit({ type: "notice", level: "warn", text });
  }

  get goal(): Goal | null {
    return this.executor.parts.log.state.goal;
  }

  get active(): Goal {
    if (!this.goal) throw invalid('There is no goal. Set one with /goal "…".');
    return this.goal;
  }

  get drifting(): boolean {
    return this.#coach.drifting;
  }

  /** Whether the check has passed, untampered, on the files as they are now. */
  get verified(): boolean {
    const last = this.goal?.lastCheck;
    return Boolean(last?.passed && last.tampered.length === 0 && last.tree === this.project.tree.fingerprint());
  }

  #save(changes: Partial<Goal>): void {
    this.executor.parts.log.append({ type: "goal", goal: { ...this.active, ...changes } });
  }

  facts(): GoalFacts | undefined {
    if (!this.goal) return undefined;
    const { rules } = this.project.constitution;
    return {
      openQuestions: this.goal.spec.openQuestions,
      check: this.goal.check?.command,
      verified: this.#verified,
      pathExists: this.#passedAt !== undefined && this.#passedAt === this.executor.changeMark(),
      warnings: this.executor.parts.log.state.warnings.get("convergence") ?? 0,
      requireSpec: rules.require_spec_complete,
      requireVerification: rules.require_verification,
    };
  }

  async start(words: string, options: GoalOptions, signal: AbortSignal): Promise<void> {
    const { places: { cwd, workspace }, constitution: { rules, terms }, tree } = this.project;
    const { spec, check } = compileGoal(words, {
      files: tree.walk().flatMap(({ files }) => files),
      cwd: relative(workspace, cwd),
      terms,
      needsCheck: rules.require_verification,
      checkFor(file) {
        if (options.check) return { command: options.check, cwd, explicit: true };
        if (rules.check) return { command: rules.check, cwd: workspace };
        const found = [file ? dirname(join(workspace, file)) : cwd, cwd].map((folder) => findProject(folder, workspace))
          .find((one) => one?.testCommand);
        return found?.testCommand ? { command: found.testCommand, cwd: found.folder } : undefined;
      },
    });
    this.#options = options;
    this.#coach.reset();
    const goal = {
      words: clip(words, 2000),
      spec,
      plan: { version: 0, steps: [] },
      check,
      baselinePassed: null,
      lastCheck: null,
      runners: {},
      accepted: this.goal?.accepted ?? {},
    };
    this.executor.parts.log.append({ type: "goal", goal });
    await this.#establishCheck(signal);
  }

  /** Only the user changes the check. */
  async setCheck(command: string, signal: AbortSignal): Promise<void> {
    const { spec } = this.active;
    const openQuestions = spec.openQuestions.filter((question) => question !== NO_CHECK);
    this.#save({
      check: { command, cwd: this.project.places.cwd },
      lastCheck: null,
      baselinePassed: null,
      spec: { ...spec, openQuestions },
    });
    await this.#establishCheck(signal);
  }

  async #establishCheck(signal: AbortSignal): Promise<void> {
    const { check } = this.active;
    const { bus, log } = this.executor.parts;
    bus.emit({ type: "notice", level: "info", text: describeGoal(this.active) });
    if (!check) return;
    // The baseline comes first: the check may install its own runner.
    const run = this.#options.baseline === false ? undefined : await this.#run(check, signal);
    this.#save({ baselinePassed: run?.passed ?? null, runners: runnersOf(this.project, check) });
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
    return runCheck(check, this.project.constitution.rules.check_timeout_s, this.executor, this.caller(), signal);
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
    this.#save({
      spec: {
        ...spec,
        openQuestions: spec.openQuestions.filter((open) => open !== question),
        answers: [...spec.answers, { question, answer }],
      },
    });
  }

  /** The model may add to the spec, and take nothing away. */
  refine({ intent, files = [], constraints = [], success = [], questions = [], steps = [] }: PlanInput): string {
    if (!this.goal) throw new TerraError("There is no goal, so there is no plan. Just do the task.");
    const { spec, plan } = this.goal;
    const both = (old: string[], more: string[]) => [...new Set([...old, ...more])];
    const unanswered = questions.filter((question) => !spec.answers.some((given) => given.question === question));
    this.#save({
      plan: updatePlan(plan, steps),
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

  end(): void {
    this.executor.parts.log.append({ type: "goal", goal: null });
    this.executor.parts.log.note("Goal Mode has ended.", "goal");
  }

  beginTurn(): void {
    this.#failures = 0;
    this.#passedAt = undefined;
  }

  beforeStep(): void {
    const { goal } = this;
    if (!goal) return;
    const rules = rulesFor(`${goal.spec.intent} ${goal.words}`).map((rule) => `- ${rule}`);
    const preface = "Goal Mode. When you reply without a tool call, Terra runs the check; only a pass ends the goal.";
    this.executor.parts.log.note([preface, describeGoal(goal), ...rules].join("\n"), "goal");
  }

  afterStep(step: Step): undefined {
    const { goal } = this;
    if (!goal) return;
    const { checkpoints } = this.executor.parts;
    this.#coach.observe(goal, step);
    // A check that was green from the start shows no path.
    const ran = goal.check && !goal.baselinePassed && this.#passedAt !== this.executor.changeMark()
      ? lastCheck(this.executor, [goal.check.command])
      : null;
    if (
      goal.check && ran?.passed && ran.command === goal.check.command && checkpoints.changedInSession().length > 0 &&
      suspects(this.project, this.executor, goal, goal.check).length === 0
    ) {
      this.#passedAt = this.executor.changeMark();
    }
  }

  /** Runs the check, unless it has passed on these very files, and asks the user about changed tests. */
  async #verify(check: NonNullable<Goal["check"]>, signal: AbortSignal) {
    await this.executor.commands.stopJobs();
    await this.executor.commands.settle();
    if (this.verified) return undefined;
    // Looked for on both sides of the run, or code under test could tamper and then cover its tracks.
    const earlier = suspects(this.project, this.executor, this.active, check);
    const run = await this.#run(check, signal);
    const found = new Map(
      [...earlier, ...suspects(this.project, this.executor, this.active, check)].map((
        suspect,
      ) => [suspect.path, suspect]),
    );
    const allowed = ignore({ allowRelativePaths: true }).add(this.#options.allowTestChanges ?? []);
    const accepted = { ...this.active.accepted };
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
        (run.passed && (await this.executor.approvals.ask({ ...request, reasons }, signal)).kind === "yes")
      ) accepted[path] = hash;
      else tampered.push({ path, reason });
    }
    this.#save({
      accepted,
      lastCheck: {
        passed: run.passed,
        tree: this.project.tree.fingerprint(),
        tampered: tampered.map(({ path }) => path),
      },
    });
    return { ...run, tampered };
  }

  async onClaim(answer: string, signal: AbortSignal): Promise<Ending | "again" | undefined> {
    if (!this.goal) return undefined;
    const { check, spec, words } = this.goal;
    const { rules } = this.project.constitution;
    if (rules.require_spec_complete && spec.openQuestions.length > 0) {
      return { status: "needs_input", questions: spec.openQuestions };
    }
    // With no need to verify, a check still counts when the user passed one for this run.
    const required = rules.require_verification || Boolean(this.#options.check);
    const run = check && required ? await this.#verify(check, signal) : undefined;
    this.#verified = this.verified;
    const { verdict, reason } = await this.executor.judgeReply(answer, true, this.caller());
    const changed = listed(this.executor.parts.checkpoints.changedInSession().map(({ path }) => path)) || "nothing";
    if (verdict !== "block" && (this.#verified || !required)) {
      const content = `Goal "${clip(words, 200)}" was verified by \`${check?.command}\` after changing ${changed}. ${
        clip(answer, 300)
      }`;
      if (run) await this.memory.record("path", words, { level: "L3", content });
      return { status: "done" };
    }
    const tampering = run?.tampered.map(({ path, reason }) => `${path} (${reason})`).join(", ");
    const problem = !run
      ? reason ?? "There is no check."
      : run.passed
      ? `The pass does not count, because of changes to ${tampering}.`
      : `\`${check?.command}\` ${run.ending}.`;
    await this.memory.record("failed", words, {
      level: "L4",
      content: `Goal "${clip(words, 200)}" was not met by changing ${changed}. ${problem} ${
        clip(run?.output.slice(-400) ?? "", 400)
      }`,
    });
    this.executor.parts.log.note(
      `The goal is not verified. ${problem}${
        run?.passed ? " Restore them, or the user must accept them." : `\n${run?.output ?? ""}`
      }`,
    );
    if (run && !run.passed && ++this.#failures < MOST_FAILURES) return "again";
    return { status: "unverified", error: `Not verified. ${problem}` };
  }

  verification(): Verification | null {
    const { check, baselinePassed, lastCheck: last } = this.goal ?? {};
    return check
      ? {
        command: check.command,
        passed: this.verified,
        baseline_passed: baselinePassed ?? null,
        tampered: last?.tampered ?? [],
      }
      : null;
  }
}
