import { join, resolve } from "node:path";
import * as z from "zod";
import { checked, count, EXIT_CODES, invalid, TerraError } from "../../lib/base/mod.ts";
import { realPath } from "../../lib/config/mod.ts";
import {
  faultOf,
  loadTasks,
  mineCommit,
  Past,
  readResults,
  recentCommits,
  runTrial,
  summaryOfTrials,
  type Trial,
  type TrialPlan,
  writeResults,
} from "../../lib/eval/mod.ts";
import { Terra } from "../../lib/session/mod.ts";
import { type CommonFlags, jobsOf, terraOptions } from "../cli/flags.ts";
import { printError, report } from "../cli/io.ts";
import { each } from "./each.ts";
import { describeResults } from "./report.ts";

type EvalFlags = CommonFlags & { jobs: string };

/** A task is a stranger's, so no question of its run is answered. */
const trialOptions = (flags: EvalFlags) => terraOptions({ ...flags, yes: false });

const upTo = (most: number, given: string, flag: string) =>
  checked(z.coerce.number().int().min(1).max(most), given, flag);

const resultsFile = (folder: string, { results }: { results?: string }) =>
  results ?? join(folder, "results.json");

export async function mine(
  folder: string,
  flags: EvalFlags & { check: string; last: string },
): Promise<number> {
  const past = await Past.open(".", flags.check, trialOptions(flags));
  const { outcomes: commits, interrupted } = await each({
    items: await recentCommits(past, upTo(10_000, flags.last, "--last")),
    jobs: jobsOf(flags),
    work: (commit, signal) => mineCommit(commit, realPath(resolve(folder), "/").real, past, signal),
    onDone: ({ commit, subject, skipped }) =>
      `${commit.slice(0, 10)} ${subject} … ${skipped ? `skipped: ${skipped}` : "kept"}`,
  });
  const tasks = commits.filter(({ skipped }) => !skipped).length;
  const next = tasks > 0 ? `Next: terra eval run ${folder}` : "Try more commits, with --last N.";
  report(
    flags,
    { tasks, commits },
    () => `${count(tasks, "task")} from ${count(commits.length, "commit")}. ${next}`,
  );
  if (interrupted) return EXIT_CODES.interrupted;
  return tasks > 0 ? 0 : 1;
}

export async function check(folder: string, flags: EvalFlags): Promise<number> {
  const { outcomes: tasks, interrupted } = await each({
    items: loadTasks(folder),
    jobs: jobsOf(flags),
    work: async (task, signal) => ({
      id: task.id,
      fault: await faultOf(task, trialOptions(flags), signal),
    }),
    onDone: ({ id, fault }) => `${id} … ${fault ?? "sound"}`,
  });
  const faults = tasks.filter(({ fault }) => fault).map(({ id, fault }) => `${id}: ${fault}`);
  const total = `${tasks.length - faults.length} of ${tasks.length} tasks are sound.`;
  report(flags, { ok: faults.length === 0, tasks }, () => [...faults, total].join("\n"));
  if (interrupted) return EXIT_CODES.interrupted;
  return faults.length > 0 ? 1 : 0;
}

const progressOf = ({ id, success, status, error }: Trial) =>
  `${id} … ${success ? "solved" : "not solved"}${status === "done" ? "" : `, ${status}`}${
    error ? `: ${error}` : ""
  }`;

export async function smoke(folder: string, flags: EvalFlags): Promise<number> {
  const terra = new Terra(trialOptions(flags));
  const { outcomes, interrupted } = await each({
    items: loadTasks(folder),
    jobs: jobsOf(flags),
    work: (task, signal) => runTrial({ task, model: undefined, repeat: 1 }, terra, true, signal),
    onDone: progressOf,
  });
  report(flags, summaryOfTrials(outcomes), describeResults);
  if (interrupted) return EXIT_CODES.interrupted;
  return outcomes.some(({ success, status }) => !success || status !== "done") ? 1 : 0;
}

function plansFor(folder: string, models: (string | undefined)[], repeats: number): TrialPlan[] {
  const tasks = loadTasks(folder);
  const rounds = Array.from({ length: repeats }, (_, at) => at + 1);
  return rounds.flatMap((repeat) =>
    tasks.flatMap((task) => models.map((model) => ({ task, model, repeat })))
  );
}

const isTrialOf = ({ task, model, repeat }: TrialPlan, trial: Trial) =>
  trial.id === task.id && trial.repeat === repeat && trial.model === (model ?? trial.model);

/** The record is written after each trial, so a run that was killed goes on where it was. */
export async function run(
  folder: string,
  models: string[],
  flags: EvalFlags & { results?: string; repeats: string },
): Promise<number> {
  const file = resultsFile(folder, flags);
  const terra = new Terra(trialOptions(flags));
  const named = models.length > 0 ? [...new Set(models)] : [undefined];
  const plans = plansFor(folder, named, upTo(100, flags.repeats, "--repeats"));
  const earlier = readResults(file);
  const unfinished = earlier?.finished === false ? earlier.tasks : [];
  const trials = unfinished.filter(({ tokens }) => tokens > 0);
  const isSameRun =
    plans.every((plan) => trials.filter((trial) => isTrialOf(plan, trial)).length <= 1) &&
    trials.every((trial) => plans.some((plan) => isTrialOf(plan, trial)));
  if (!isSameRun) {
    throw invalid(
      `${file} holds an unfinished run of other tasks or models. Finish it, remove it, or give --results.`,
    );
  }
  if (trials.length > 0) {
    printError(`Going on after ${count(trials.length, "trial")}. To start anew, remove ${file}.`);
  }
  const wasAnswered = () => trials.some(({ tokens }) => tokens > 0);
  const { limits } = (await terra.repository.look()).settings;
  const { interrupted } = await each({
    items: plans.filter((plan) => !trials.some((trial) => isTrialOf(plan, trial))),
    jobs: jobsOf(flags),
    goesOn: () => !terra.spending.exceeded(limits),
    work: (plan, signal) => runTrial(plan, terra, false, signal),
    onDone(trial) {
      // One that the whole run's limit cut short says nothing of the model.
      if (trial.status !== "limit" || !terra.spending.exceeded(limits)) trials.push(trial);
      if (wasAnswered()) writeResults(file, summaryOfTrials(trials, false));
      return `${named.length > 1 ? `${trial.model}: ` : ""}${progressOf(trial)}`;
    },
  });
  const spent = trials.length < plans.length ? terra.spending.exceeded(limits) : undefined;
  if (!interrupted && !spent && !wasAnswered()) {
    throw new TerraError(
      "The model answered no request, so nothing was recorded. Try: terra doctor --online",
    );
  }
  const inOrder = plans.flatMap((plan) => trials.filter((trial) => isTrialOf(plan, trial)));
  const results = summaryOfTrials(inOrder, !interrupted && !spent);
  if (wasAnswered()) writeResults(file, results);
  report(flags, results, describeResults);
  if (interrupted) return EXIT_CODES.interrupted;
  if (spent) printError(`${spent} Run it again to go on.`);
  return spent ? EXIT_CODES.limit : 0;
}

export function showReport(folder: string, flags: CommonFlags & { results?: string }): void {
  const file = resultsFile(folder, flags);
  const results = readResults(file);
  if (!results) throw invalid(`There are no results in ${file}. Run: terra eval run ${folder}`);
  report(flags, results, describeResults);
}
