import { basename } from "node:path";
import { clip, count } from "../../lib/base/mod.ts";
import { listSessions } from "../../lib/log/mod.ts";
import { age } from "../../lib/memory/mod.ts";
import type { Session } from "../../lib/session/mod.ts";
import { table } from "../io.ts";
import { tokens } from "../render/changes.ts";

const percent = (part: number, whole: number) => `${whole > 0 ? Math.round(100 * part / whole) : 0}%`;

export async function greeting(
  { wiring: { project, provider, endpoint, stores, memory, executor }, log }: Session,
): Promise<string> {
  const { git, places, settings } = project;
  const branch = git.top && (git.run(["branch", "--show-current"])?.trim() || "no branch");
  const last = listSessions(stores, 2).find(({ id }) => id !== log.id);
  const waiting = (await memory.optional(() => memory.memory.query({ kind: "level", level: "L6" })))?.length;
  return [
    `Terra · ${provider.model} at ${endpoint}`,
    `${basename(places.workspace)} · ${branch ? `${branch}, ${count(git.status()?.length ?? 0, "change")}` : "no git"}`,
    `sandbox ${(await executor.parts.sandbox.state()).kind} · approval ${settings.approval}`,
    log.state.messages.length > 0
      ? `resumed ${log.id}`
      : last && `last (${age(Date.parse(last.updated))}, /resume): ${clip(last.title, 40)}`,
    waiting && `${count(waiting, "memory", "memories")} to review: /review-memory`,
    "/help lists the commands.",
  ].filter(Boolean).join("\n");
}

export function status({ goalMode, log: { state, id }, model, extensions, wiring: { provider } }: Session): string {
  const { goal } = goalMode;
  const verified = goalMode.verified
    ? "verified"
    : goal?.lastCheck?.passed && goal.lastCheck.tampered.length === 0
    ? "stale: files changed after the pass"
    : "not verified";
  return table([
    ["mode", goal ? `goal: ${clip(goal.words, 50)}` : "chat"],
    ...goal
      ? [["check", `${goal.check?.command ?? "none"} (${verified})`], [
        "drift",
        goalMode.drifting ? "away from the goal" : "none",
      ]]
      : [],
    ["tokens", `${tokens(state.usage.input)} in, ${tokens(state.usage.output)} out`],
    ["cache", `${percent(state.usage.cached, state.usage.input)} hits`],
    ["context", `${percent(model.contextUse, provider.window)} of ${tokens(provider.window)}`],
    ["session", id],
    ...extensions?.status() ?? [],
  ]);
}

export const cache = ({ log: { state: { usage, requests, cacheBreaks } } }: Session): string =>
  `${percent(usage.cached, usage.input)} of input tokens were cached, over ${count(requests, "request")}.\n` +
  (cacheBreaks.length > 0
    ? `A new prefix began after: ${cacheBreaks.slice(-10).join(", ")}.`
    : "Every request has extended the one before.");

export function limits({ wiring: { budget } }: Session): string {
  const { max_steps, max_tokens, max_seconds, max_cost, daily_requests } = budget.limits;
  const of = (used: number | string, limit: number | undefined) => `${used} of ${limit ?? "no limit"}`;
  return table([
    ["steps a turn", String(max_steps ?? "30, and up to 200 while they make progress")],
    ["seconds a turn", String(max_seconds ?? "no limit")],
    ["tokens", of(budget.used.input + budget.used.output, max_tokens)],
    ["cost", of(budget.cost.toFixed(4), max_cost)],
    ["requests today", daily_requests ? of(budget.requestsToday, daily_requests) : "no limit"],
  ]);
}
