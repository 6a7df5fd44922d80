import { invalid } from "../base/mod.ts";
import type { Git } from "../git/mod.ts";
import { TaskRefs } from "./refs.ts";
import type { Task, TaskRequest } from "./task.ts";

/** Where a task's work is, and what it is measured from. */
export interface Position {
  base: string;
  tip: string;
}

/**
 * The recorded base holds unless someone has since rebased the work, or merged into it. It may well
 * be in no branch: the task may build on another, or the user may have amended it.
 */
export async function realBase(
  git: Git,
  tip: string,
  recorded: string | undefined,
  target: string,
): Promise<string> {
  const shared = git.ask(["merge-base", tip, target])?.trim();
  const isBelowTip = recorded && git.commitOf(recorded) && await git.isAncestor(recorded, tip);
  if (isBelowTip && (!shared || shared === recorded || await git.isAncestor(shared, recorded))) {
    return recorded;
  }
  if (shared) return shared;
  throw invalid(
    `The task's commit ${tip.slice(0, 12)} shares no history with this branch. Switch to its own.`,
  );
}

/** The branch that the task is for, as it is now. */
export function targetOf(git: Git, { branch, upstream }: TaskRequest): string | undefined {
  if (upstream) return git.commitOf(`refs/remotes/origin/${upstream}`);
  return branch && git.commitOf(`refs/heads/${branch}`) || undefined;
}

export async function positionOf(
  git: Git,
  task: Task,
  refs = TaskRefs.of(git, task),
): Promise<Position | undefined> {
  const tip = await refs.tip();
  const { request, delivery = request.again?.delivery } = task;
  if (!tip) return undefined;
  if (tip === delivery?.commit) return { base: delivery.base, tip };
  const recorded = refs.base ?? delivery?.base ?? request.base;
  return { base: await realBase(git, tip, recorded, targetOf(git, request) ?? "HEAD"), tip };
}

/** What a try at a task begins with. */
export interface Start {
  base: string;
  /** The work of earlier tries, as a commit or a tree. */
  earlier?: string;
  /** Those of the commit that this try makes. */
  parents: string[];
  /** The task's tip when the try began. */
  from?: string;
  /** The files in which `earlier` has git's marks of a conflict. */
  conflicts: string[];
  /** Others may have seen its commits, so it only gains more. */
  isPublished?: boolean;
  /** The unmerged tasks that it builds on, the nearest first. */
  below: Task[];
}
