import { clip, tokenCount } from "../../lib/base/mod.ts";
import type { Repository } from "../../lib/repository/mod.ts";
import {
  Backlog,
  type Overview,
  overviewOf,
  stateOf,
  type Task,
  titleOf,
} from "../../lib/tasks/mod.ts";
import type { CommonFlags } from "../cli/flags.ts";
import { report, table } from "../cli/io.ts";
import { openBacklog } from "./request.ts";
import { standingOf } from "./wording.ts";

function ageOf(added: number | undefined): string {
  if (!added) return "";
  const minutes = Math.floor((Date.now() - added) / 60_000);
  if (minutes < 60) return `${minutes}m`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)}h` : `${Math.floor(minutes / 1440)}d`;
}

/** In money where the prices are known, and else in tokens. */
function costOf({ delivery, result }: Task): string {
  if (delivery?.cost) return delivery.cost.toFixed(2);
  const tokens = (result?.usage.input ?? 0) + (result?.usage.output ?? 0);
  return tokens > 0 ? `${tokenCount(tokens)} tok` : "";
}

export const jsonOf = ({ task, merged, size, conflicts, published }: Overview) => ({
  ...stateOf(task),
  issue: task.request.issue?.url ?? null,
  pull_request: published.pull?.url ?? null,
  merged,
  size,
  conflicts,
  cost: task.delivery?.cost ?? null,
  added: task.request.added ? new Date(task.request.added).toISOString() : null,
});

export function tableOf(overviews: readonly Overview[]): string {
  const rows = overviews.map((overview) => {
    const { task, size, conflicts, published } = overview;
    const standing = standingOf(overview) + (conflicts.length > 0 ? ", conflicts" : "");
    const lines = size ? `+${size.added} -${size.removed}` : "";
    return [
      task.id,
      standing,
      lines,
      costOf(task),
      ageOf(task.request.added),
      clip(titleOf(task.request), 50) +
      (published.pull?.number ? ` (#${published.pull.number})` : ""),
    ];
  });
  return table(rows) || 'There are no tasks. Queue one with: terra tasks add "TASK"';
}

export async function taskTable(repository: Repository): Promise<string> {
  await using backlog = await Backlog.open(repository);
  return tableOf(await overviewOf(backlog, await backlog.list()));
}

export async function list(flags: CommonFlags): Promise<void> {
  await using backlog = await openBacklog(flags);
  const overviews = await overviewOf(backlog, await backlog.list());
  report(flags, overviews.map(jsonOf), () => tableOf(overviews));
}
