import { invalid, listed } from "../../lib/base/mod.ts";
import {
  isFinished,
  mergedTasks,
  overviewOf,
  type Task,
  type TaskRequest,
} from "../../lib/tasks/mod.ts";
import type { CommonFlags } from "../cli/flags.ts";
import { print, printJson, report } from "../cli/io.ts";
import { goalOptions, proofOptions } from "../cli/proof_flags.ts";
import { onlyGiven, openBacklog, settingsOf, type TaskFlags } from "./request.ts";

const CANCEL_PATIENCE_MS = 10_000;

/** It failed, and not for want of a person's answer or review. */
function hasFailed({ status, request, delivery }: Task): boolean {
  if (!request.isolate) return false;
  // A try that was cut short still has the proof of the one before it.
  if (status === "unverified") return delivery?.proof?.verdict !== "needs_review";
  return ["failed", "limit", "interrupted", "invalid"].includes(status);
}

/** Only the goal flags that were typed, since the task keeps its others. */
function goalFlagsOf(flags: TaskFlags): Pick<TaskRequest, "check" | "goal" | "proof"> {
  const { check, baseline, ...others } = proofOptions(flags);
  return {
    check,
    goal: goalOptions(flags) && true,
    proof: onlyGiven({ ...others, baseline: baseline && undefined }),
  };
}

export async function retry(
  id: string | undefined,
  words: string[],
  flags: TaskFlags & { failed?: boolean },
): Promise<void> {
  if (!id && !flags.failed) throw invalid("Name the task to retry, or pass --failed.");
  await using backlog = await openBacklog(flags);
  const merged = mergedTasks(backlog.project.git);
  const wanted = flags.failed
    ? (await backlog.list()).filter((task) => hasFailed(task) && !merged.includes(task.id)).map((
      task,
    ) => task.id)
    : [id ?? ""];
  const said = [...flags.failed && id ? [id] : [], ...words].join(" ").trim();
  const ids: string[] = [];
  for (const one of wanted) {
    ids.push((await backlog.retry(one, said, { ...settingsOf(flags), ...goalFlagsOf(flags) })).id);
  }
  report(
    flags,
    { id: ids[0] ?? null, ids },
    () =>
      ids.length > 0
        ? `Queued ${listed(ids)} again. Next: terra work --until-empty`
        : "No task has failed.",
  );
}

export async function cancel(typed: string[], flags: CommonFlags): Promise<void> {
  await using backlog = await openBacklog(flags);
  const open = (await backlog.findAll(typed)).filter(({ task }) => !isFinished(task));
  const ids = open.map(({ task }) => task.id);
  if (open.length === 0) {
    throw invalid(`That has ended already. To remove it: terra tasks drop ${typed.join(" ")}`);
  }
  for (const { task, queue } of open) await queue.cancel(task.id);
  const deadline = Date.now() + CANCEL_PATIENCE_MS;
  for (const { task, queue } of open) {
    while (Date.now() < deadline && (await queue.get(task.id))?.status === "running") {
      await Bun.sleep(100);
    }
  }
  report(flags, { id: ids[0], ids }, () => `Cancelled ${listed(ids)}.`);
}

export const droppedLine = ({ id, delivery }: Task): string =>
  `Dropped ${id}${
    delivery?.commit ? `, and its branch (it was ${delivery.commit.slice(0, 12)})` : ""
  }.`;

export async function drop(
  typed: string[],
  flags: CommonFlags & { force?: boolean; merged?: boolean },
): Promise<void> {
  if (typed.length === 0 && !flags.merged) {
    throw invalid("Name the tasks to drop, or pass --merged.");
  }
  await using backlog = await openBacklog(flags);
  const all = flags.merged ? await overviewOf(backlog, await backlog.list()) : [];
  const found = new Set(all.filter(({ merged }) => merged).map(({ task }) => task.id));
  for (const { task } of await backlog.findAll(typed)) found.add(task.id);
  const ids = [...found];
  for (const id of ids) {
    const dropped = await backlog.drop(id, { force: flags.force, alongWith: ids });
    if (!flags.asJson) print(droppedLine(dropped));
  }
  if (flags.asJson) printJson({ id: ids[0] ?? null, ids });
  else if (ids.length === 0) print("No task is merged.");
}
