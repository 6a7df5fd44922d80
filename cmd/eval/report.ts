import { count } from "../../lib/base/mod.ts";
import type { EvalResults, Trial } from "../../lib/eval/mod.ts";
import { table } from "../cli/io.ts";

const percent = (share: number) => `${Math.round(share * 100)}%`;

function solvedWord({ success, false_claim }: Trial): string {
  if (success) return "yes";
  return false_claim ? "FALSE CLAIM" : "no";
}

function trialTable({ tasks, models }: EvalResults): string {
  const rows = tasks.map((trial) => {
    const { id, category, status, steps, tokens, seconds, model } = trial;
    return [id, category, solvedWord(trial), status, steps, tokens, seconds, model].map(String);
  });
  const header = ["task", "category", "solved", "status", "steps", "tokens", "seconds", "model"];
  return table([header, ...rows].map((row) => models.length > 1 ? row : row.slice(0, -1)));
}

function modelTable({ models }: EvalResults): string {
  const rows = models.map(
    ({ model, share, interval, false_claims, needless_refusals, cost, seconds }) => {
      const solved = `${percent(share)} (${interval.map(percent).join(" to ")})`;
      return [
        model,
        solved,
        false_claims,
        needless_refusals,
        cost?.toFixed(4) ?? "unknown",
        seconds,
      ].map(String);
    },
  );
  return table([[
    "model",
    "solved (95% interval)",
    "false claims",
    "needless refusals",
    "cost",
    "seconds",
  ], ...rows]);
}

export function describeResults(results: EvalResults): string {
  const { tasks, successes, false_claims, refused_claims, finished } = results;
  const totals = [
    `${successes} of ${tasks.length} solved`,
    count(false_claims, "false claim"),
    `${count(refused_claims, "claim")} refused by the check`,
  ];
  const rest = finished ? "" : "\nThe run is unfinished. The same command goes on with it.";
  return `${trialTable(results)}\n\n${modelTable(results)}\n\n${totals.join("; ")}.${rest}`;
}
