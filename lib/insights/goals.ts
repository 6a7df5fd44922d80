import { alphabetically } from "../base/mod.ts";
import type { Entry } from "../log/mod.ts";

interface GoalOutcome {
  model: string;
  intent: string;
  proved: boolean;
  tokens: number;
  /** `null` if a request had no known price. */
  cost: number | null;
}

/** How one model does on one kind of goal. */
export interface ModelRecord extends Omit<GoalOutcome, "proved"> {
  goals: number;
  proved: number;
}

const sumOfCosts = (a: number | null, b: number | null) => a === null || b === null ? null : a + b;

/** A goal counts for the model that had it last, with all its turns. */
export function goalsInSession(entries: Entry[]): GoalOutcome[] {
  const goals = new Map<string, GoalOutcome>();
  let [model, open]: [string, GoalOutcome | undefined] = ["", undefined];
  for (const entry of entries.filter(({ agent }) => !agent)) {
    if (entry.type === "prefix") model = entry.model;
    if (entry.type === "proof" && open) open.proved = entry.proof.verdict === "proved";
    if (entry.type === "goal") {
      const { words = "", spec } = entry.goal ?? {};
      open = spec &&
        (goals.get(words) ?? { model, intent: spec.intent, proved: false, tokens: 0, cost: 0 });
      if (open) goals.set(words, open);
    }
    if (entry.type === "receipt" && open && entry.receipt.usage.input > 0) {
      const { usage, cost = null } = entry.receipt;
      Object.assign(open, {
        model,
        tokens: open.tokens + usage.input + usage.output,
        cost: sumOfCosts(open.cost, cost),
      });
    }
  }
  return [...goals.values()].filter(({ tokens }) => tokens > 0);
}

export function byModel(outcomes: GoalOutcome[]): ModelRecord[] {
  const records = new Map<string, ModelRecord>();
  for (const { model, intent, proved, tokens, cost } of outcomes) {
    const record = records.get(`${intent} ${model}`) ??
      { model, intent, goals: 0, proved: 0, tokens: 0, cost: 0 };
    record.goals++;
    record.proved += Number(proved);
    record.tokens += tokens;
    record.cost = sumOfCosts(record.cost, cost);
    records.set(`${intent} ${model}`, record);
  }
  const share = ({ proved, goals }: ModelRecord) => proved / goals;
  return [...records.values()].sort((a, b) =>
    alphabetically(a.intent, b.intent) || share(b) - share(a)
  );
}
