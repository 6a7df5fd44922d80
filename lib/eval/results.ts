import * as z from "zod";
import { checked, invalid, isRecord, parseJson, readText, writeAtomic } from "../base/mod.ts";

/** Terra ended as unverified, and an independent run of the tests finds the task solved. */
export const isNeedlessRefusal = (
  { success, status }: { success: boolean; status: string },
): boolean => success && status === "unverified";

/** The keys with a default are those that the first release did not write. */
const trial = z.object({
  id: z.string(),
  category: z.string(),
  model: z.string().default("unknown"),
  repeat: z.int().default(1),
  success: z.boolean(),
  status: z.string(),
  verdict: z.string().nullable().default(null),
  /** Terra ended as done, and an independent run of the tests disagrees. */
  false_claim: z.boolean(),
  /** How often the model said that it was done, and Terra's check said no. */
  refused_claims: z.number(),
  steps: z.number(),
  tokens: z.number(),
  cost: z.number().nullable().default(null),
  seconds: z.number(),
  /** The path of its log. */
  session: z.string().nullable().default(null),
  error: z.string().nullable(),
}).transform((given) => ({ ...given, needless_refusal: isNeedlessRefusal(given) }));

export type Trial = z.output<typeof trial>;

const record = z.object({ finished: z.boolean().default(true), tasks: z.array(trial) });

/** Wilson's interval, at 95%. */
function interval(share: number, size: number): [low: number, high: number] {
  const zSquared = 1.96 ** 2;
  const middle = (share + zSquared / (2 * size)) / (1 + zSquared / size);
  const reach = Math.sqrt(zSquared * (share * (1 - share) / size + zSquared / (4 * size ** 2))) /
    (1 + zSquared / size);
  return [Math.max(0, middle - reach), Math.min(1, middle + reach)];
}

function totalsOf(trials: Trial[]) {
  const total = (field: keyof Trial) => trials.reduce((sum, one) => sum + Number(one[field]), 0);
  return {
    successes: total("success"),
    false_claims: total("false_claim"),
    needless_refusals: total("needless_refusal"),
    refused_claims: total("refused_claims"),
    steps: total("steps"),
    tokens: total("tokens"),
    cost: trials.every(({ cost }) => cost !== null) ? total("cost") : null,
    seconds: Math.round(total("seconds")),
  };
}

function ofModel([model, trials]: [string, Trial[]]) {
  const totals = totalsOf(trials);
  const share = totals.successes / trials.length;
  // Repeats of one task are not independent, so the interval counts tasks.
  const tasks = new Set(trials.map(({ id }) => id)).size;
  return { model, trials: trials.length, share, interval: interval(share, tasks), ...totals };
}

export function summaryOfTrials(tasks: Trial[], finished = true) {
  const models = [...Map.groupBy(tasks, ({ model }) => model)].map(ofModel);
  return { version: 1, finished, ...totalsOf(tasks), models, tasks };
}

export type EvalResults = ReturnType<typeof summaryOfTrials>;

export function readResults(file: string): EvalResults | undefined {
  const given = parseJson(readText(file, 64) ?? "");
  if (!isRecord(given) || !Array.isArray(given.tasks)) return undefined;
  if (given.version !== 1) {
    throw invalid(`${file} has format ${given.version}, and this Terra reads 1. Upgrade Terra.`);
  }
  const { tasks, finished } = checked(record, given, file);
  return summaryOfTrials(tasks, finished);
}

export const writeResults = (file: string, results: EvalResults): void =>
  writeAtomic(file, JSON.stringify(results, null, 2), 0o644);
