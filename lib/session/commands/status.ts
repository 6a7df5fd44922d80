import { clip, count, tokenCount } from "../../base/mod.ts";
import type { SessionParts } from "../parts.ts";
import type { SlashCommand } from "./command.ts";

const percent = (part: number, whole: number) =>
  `${whole > 0 ? Math.round(100 * part / whole) : 0}%`;

function goalRows({ goals, goalMode }: SessionParts): string[][] {
  const { goal } = goals;
  if (!goal) return [["mode", "chat"]];
  return [
    ["mode", `goal: ${clip(goal.words, 50)}`],
    ["check", `${goal.check?.command ?? "none"} (${goals.standing()})`],
    ["drift", goalMode.drifting ? "away from the goal" : "none"],
  ];
}

export const statusCommand: SlashCommand = {
  name: "status",
  aliases: ["s"],
  help: "mode, drift, tokens, context",
  run(parts) {
    const { log: { id, state: { usage } }, agent, choice: { window }, extensions } = parts;
    const rows = [
      ...goalRows(parts),
      ["tokens", `${tokenCount(usage.input)} in, ${tokenCount(usage.output)} out`],
      ["cache", `${percent(usage.cached, usage.input)} hits`],
      ["context", `${percent(agent.model.contextUse, window)} of ${tokenCount(window)}`],
      ["session", id],
      ...extensions?.status() ?? [],
    ];
    return { kind: "table", rows };
  },
};

export const cacheCommand: SlashCommand = {
  name: "cache",
  help: "hit rate, and what broke it",
  run({ log: { state: { usage, requests, cacheBreaks } } }) {
    const hits = `${percent(usage.cached, usage.input)} of input tokens were cached, over ${
      count(requests, "request")
    }.`;
    if (cacheBreaks.length === 0) return `${hits}\nEvery request has extended the one before.`;
    return `${hits}\nA new prefix began after: ${cacheBreaks.slice(-10).join(", ")}.`;
  },
};

function costOfSession({ budget: { cost, unpriced } }: SessionParts): string {
  if (unpriced === 0) return cost.toFixed(4);
  const known = cost > 0 ? `at least ${cost.toFixed(4)}` : "unknown";
  return `${known}: ${
    count(unpriced, "request")
  } had no price. Set prices.input and prices.output.`;
}

export const costCommand: SlashCommand = {
  name: "cost",
  help: "what this session has cost",
  run(parts) {
    const { log: { state: { usage, requests } }, choice } = parts;
    const rows = [
      ["model", choice.provider.model],
      ["requests", String(requests)],
      ["input", `${tokenCount(usage.input)} tokens, ${percent(usage.cached, usage.input)} cached`],
      ["output", `${tokenCount(usage.output)} tokens`],
      ["cost since opened", costOfSession(parts)],
    ];
    return { kind: "table", rows };
  },
};

export const limitsCommand: SlashCommand = {
  name: "limits",
  help: "limits and their use",
  run({ budget, rules }) {
    const { used, cost } = budget.spending;
    const { max_steps, max_tokens, max_seconds, max_cost, daily_requests } = rules.settings.limits;
    const of = (spent: number | string, limit: number | undefined) =>
      `${spent} of ${limit ?? "no limit"}`;
    const rows = [
      ["steps a turn", String(max_steps ?? "30, and up to 200 while they make progress")],
      ["seconds a turn", String(max_seconds ?? "no limit")],
      ["tokens", of(used.input + used.output, max_tokens)],
      ["cost", of(cost.toFixed(4), max_cost)],
      ["requests today", daily_requests ? of(budget.requestsToday, daily_requests) : "no limit"],
    ];
    return { kind: "table", rows };
  },
};
