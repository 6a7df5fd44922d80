import { TerraError } from "../base/mod.ts";
import { type Git, mergeTrees } from "../git/mod.ts";
import type { Backlog } from "./backlog.ts";
import { mergedTasks } from "./history.ts";
import { ensureCommit, receive } from "./packs.ts";
import { positionOf, realBase, type Start, targetOf } from "./position.ts";
import { TaskRefs } from "./refs.ts";
import type { Queue, Task } from "./task.ts";

const MOST_IN_CHAIN = 1000;

export async function unmergedBelow({ request }: Task, backlog: Backlog): Promise<Task[]> {
  const merged = request.after ? mergedTasks(backlog.project.git) : [];
  const below: Task[] = [];
  for (let id = request.after; id && !merged.includes(id) && below.length < MOST_IN_CHAIN;) {
    const { task } = await backlog.get(id) ?? {};
    if (!task) break;
    below.push(task);
    id = task.request.after;
  }
  return below;
}

/** Another machine may have made the commits that it builds on. */
async function fetchWhatIsBelow(git: Git, { request }: Task, below: Task[]): Promise<void> {
  const deliveries = [
    ...below.toReversed().map(({ delivery }) => delivery),
    request.again?.delivery,
  ];
  for (const delivery of deliveries.filter((one) => one !== undefined)) {
    await ensureCommit(git, delivery.since ?? delivery.base, true);
    await receive(git, delivery);
  }
}

/** The tip that its branch has now, or else the work of the task that it comes after. */
async function firstBase(
  task: Task,
  below: Task[],
  backlog: Backlog,
  isShared: boolean,
): Promise<string> {
  const { git } = backlog.project;
  const { request: { base = "", after } } = task;
  if (after && below.length === 0 && !mergedTasks(git).includes(after)) {
    throw new TerraError(
      `It comes after the task ${after}, which is gone. Add it again without that.`,
    );
  }
  for (const earlier of below) {
    const position = await positionOf(git, earlier);
    if (position) return position.tip;
  }
  const tip = targetOf(git, task.request);
  if (tip && !isShared) return tip;
  await ensureCommit(git, base, isShared);
  // This clone's branch may be behind that of whoever added the task.
  return tip && await git.isAncestor(base, tip) ? tip : base;
}

/** Terra replaces its own last commit, unless others may have seen that. */
function parentsAfter(git: Git, tip: string, isReplaceable: boolean): string[] {
  const parents = isReplaceable
    ? git.ask(["rev-parse", `${tip}^@`])?.trim().split("\n")
    : undefined;
  return parents?.length === 1 ? parents : [tip];
}

/** Whoever pushed `other` may have brought the branch further up to date than the task has. */
async function baseOfBoth(git: Git, base: string, other: string, target: string): Promise<string> {
  const theirs = await realBase(git, other, base, target);
  return await git.isAncestor(base, theirs) ? theirs : base;
}

export async function startOf(task: Task, backlog: Backlog, queue: Queue): Promise<Start> {
  const { git } = backlog.project;
  const below = await unmergedBelow(task, backlog);
  if (queue.isShared) await fetchWhatIsBelow(git, task, below);
  const refs = TaskRefs.of(git, task);
  const { delivery, onto, joins } = task.request.again ?? {};
  if (queue.isShared && delivery?.commit && !refs.isKept(delivery.commit)) {
    await refs.keep(delivery.commit);
  }

  const position = await positionOf(git, task, refs);
  if (!position) {
    const base = await firstBase(task, below, backlog, queue.isShared);
    return { base, parents: [base], conflicts: [], below };
  }
  const { base, tip } = position;
  const isPublished = "pull" in await queue.notes.get(task.id);
  const common = { from: tip, below, isPublished };
  if (onto) {
    await ensureCommit(git, onto, queue.isShared);
    const fork = joins ? await git.text(["merge-base", tip, onto]) : base;
    const { tree, conflicts } = await mergeTrees(git, { base: fork, ours: onto, theirs: tip });
    const parents = await git.isAncestor(onto, tip) ? [tip] : [tip, onto];
    const target = targetOf(git, task.request) ?? "HEAD";
    const newBase = joins ? await baseOfBoth(git, base, onto, target) : onto;
    return { ...common, base: newBase, earlier: tree, parents, conflicts };
  }
  const parents = parentsAfter(git, tip, refs.isOwn(tip) && !isPublished);
  return { ...common, base, earlier: tip, parents, conflicts: [] };
}
