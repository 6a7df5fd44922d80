import { join } from "node:path";
import {
  count,
  EXIT_CODES,
  invalid,
  isRecord,
  parseJson,
  plain,
  readText,
  TerraError,
  writeAtomic,
} from "../lib/base/mod.ts";
import { attempt, type EvalTask, faultOf, loadTasks, type Trial } from "../lib/tasks/mod.ts";
import { type CommonFlags, terraOptions } from "./flags.ts";
import { report, table, write } from "./io.ts";
import { interruption } from "./signals.ts";

type Flags = CommonFlags & { results?: string };

/** A task is a stranger's, so no question of its run is answered. */
const trialOptions = (flags: Flags) => terraOptions({ ...flags, yes: false });

function summary(tasks: Trial[]) {
  const total = (field: keyof Trial) => tasks.reduce((sum, trial) => sum + Number(trial[field]), 0);
  const totals = {
    successes: total("success"),
    false_claims: total("false_claim"),
    refused_claims: total("refused_claims"),
    steps: total("steps"),
    tokens: total("tokens"),
    seconds: Math.round(total("seconds")),
  };
  return { version: 1, ...totals, tasks };
}

function solvedWord({ success, false_claim }: Trial): string {
  if (success) return "yes";
  return false_claim ? "FALSE CLAIM" : "no";
}

function asTable({ tasks, successes, false_claims, refused_claims }: ReturnType<typeof summary>): string {
  const rows = tasks.map((trial) => {
    const { id, category, status, steps, tokens, seconds } = trial;
    return [id, category, solvedWord(trial), status, steps, tokens, seconds].map(String);
  });
  const totals = [
    `${successes} of ${tasks.length} solved`,
    count(false_claims, "false claim"),
    `${count(refused_claims, "claim")} refused by the check`,
  ];
  const header = ["task", "category", "solved", "status", "steps", "tokens", "seconds"];
  return `${table([header, ...rows])}\n${totals.join("; ")}.`;
}

/** Does `work` on each task, and shows progress. An interrupt keeps what is finished. */
async function each<T>(
  folder: string,
  work: (task: EvalTask, signal: AbortSignal) => Promise<T>,
  note: (outcome: T) => string,
) {
  const tasks = loadTasks(folder);
  const signal = interruption();
  const outcomes: T[] = [];
  for (const task of tasks) {
    write(process.stderr, `[${outcomes.length + 1}/${tasks.length}] ${plain(task.id)} … `);
    const outcome = await work(task, signal).catch((error) =>
      signal.aborted ? undefined : (write(process.stderr, "\n"), Promise.reject(error))
    );
    if (outcome === undefined) break;
    outcomes.push(outcome);
    write(process.stderr, `${note(outcome)}\n`);
  }
  return { outcomes, interrupted: signal.aborted };
}

export async function check(folder: string, flags: Flags): Promise<number> {
  const { outcomes: tasks, interrupted } = await each(
    folder,
    async (task, signal) => ({ id: task.id, fault: await faultOf(task, trialOptions(flags), signal) }),
    ({ fault }) => fault ?? "sound",
  );
  const faulty = tasks.filter(({ fault }) => fault);
  report(
    flags,
    { ok: faulty.length === 0, tasks },
    () =>
      [
        ...faulty.map(({ id, fault }) => `${id}: ${fault}`),
        `${tasks.length - faulty.length} of ${tasks.length} tasks are sound.`,
      ].join("\n"),
  );
  if (interrupted) return EXIT_CODES.interrupted;
  return faulty.length > 0 ? 1 : 0;
}

export async function run(folder: string, flags: Flags, playGold: boolean): Promise<number> {
  const { outcomes, interrupted } = await each(
    folder,
    (task, signal) => attempt(task, trialOptions(flags), playGold, signal),
    ({ success, status, error }) => success ? "solved" : `${status}${error ? `: ${plain(error)}` : ""}`,
  );
  if (!interrupted && outcomes.every(({ tokens }) => tokens === 0)) {
    throw new TerraError("The model answered no request, so nothing was recorded. Try: terra doctor --online");
  }
  const results = summary(outcomes);
  report(flags, results, asTable);
  if (!playGold) writeAtomic(flags.results ?? join(folder, "results.json"), JSON.stringify(results, null, 2), 0o644);
  if (interrupted) return EXIT_CODES.interrupted;
  return playGold && outcomes.some(({ success, status }) => !success || status !== "done") ? 1 : 0;
}

export function showReport(folder: string, flags: Flags): void {
  const file = flags.results ?? join(folder, "results.json");
  const results = parseJson(readText(file, 64) ?? "");
  if (!isRecord(results) || !Array.isArray(results.tasks)) {
    throw invalid(`There are no results in ${file}. Run: terra eval run ${folder}`);
  }
  if (results.version !== 1) {
    throw invalid(`${file} has format ${results.version}, and this Terra reads 1. Upgrade Terra.`);
  }
  report(flags, summary(results.tasks), asTable);
}
