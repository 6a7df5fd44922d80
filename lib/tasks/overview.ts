// How all tasks stand against the current branch. It takes a few calls to git, however many there are.
import { compareAll, type Git, type TreeDifference } from "../git/mod.ts";
import { mergeLines } from "../undo/mod.ts";
import type { Backlog } from "./backlog.ts";
import { taskHistory } from "./history.ts";
import { type Position, positionOf } from "./position.ts";
import { type Published, publishedIn } from "./published.ts";
import { TaskRefs } from "./refs.ts";
import type { Task } from "./task.ts";

export interface Overview {
  task: Task;
  merged: boolean;
  reverted: boolean;
  published: Published;
  position?: Position;
  size: { files: number; added: number; removed: number } | null;
  /** The files in which it conflicts with the current branch. */
  conflicts: string[];
}

/** A file that both the task and the branch have changed, and not alike. */
interface Meeting {
  overview: Overview;
  own: TreeDifference;
  others: TreeDifference;
}

async function markConflicts(git: Git, meetings: Meeting[]): Promise<void> {
  const names = meetings.flatMap(({ own, others }) => [own.old, own.now, others.now]);
  const contents = await git.contents(names.filter((name) => name !== undefined));
  for (const { overview, own, others } of meetings) {
    const [base, ours, theirs] = [own.old, others.now, own.now].map((name) =>
      contents.get(name ?? "")
    );
    const merges = base && ours && theirs && mergeLines(base, ours, theirs, { needsGap: true });
    if (!merges) overview.conflicts.push(others.path);
  }
}

export async function overviewOf(
  backlog: Backlog,
  tasks: readonly Task[],
): Promise<Overview[]> {
  const { git } = backlog.project;
  const notes = await backlog.notes();
  const history = taskHistory(git);
  const refs = TaskRefs.readAll(git);
  const byTask = Map.groupBy(refs, ([name]) => /[\da-f]{8}/.exec(name)?.[0]);
  const all: Overview[] = [];
  for (const task of tasks) {
    const own = new TaskRefs(
      git,
      task,
      new Map([...byTask.get(task.id) ?? [], ...byTask.get(undefined) ?? []]),
    );
    const position = task.request.isolate
      ? await positionOf(git, task, own).catch(() => undefined)
      : undefined;
    const published = publishedIn(notes.get(task.id));
    const reverted = history.reverted.includes(task.id);
    const merged = history.merged.includes(task.id) || (published.ended === "merged" && !reverted);
    all.push({ task, merged, reverted, published, position, size: null, conflicts: [] });
  }

  const placed = all.flatMap((overview) =>
    overview.position ? { overview, ...overview.position } : []
  );
  // One that builds on an unmerged task can be judged only after that.
  const isWaiting = ({ request: { after } }: Task) =>
    after && !history.merged.includes(after) && tasks.some(({ id }) => id === after);
  const open = placed.filter(({ overview }) => !overview.merged && !isWaiting(overview.task));
  const head = placed.length > 0 ? git.commitOf("HEAD") ?? "" : "";
  const bases = head ? [...new Set(open.map(({ base }) => base))] : [];
  const [ofTasks, ofBranch] = await Promise.all([
    compareAll(git, placed.map(({ base, tip }) => ({ from: base, to: tip })), [
      "--no-renames",
      "--numstat",
    ]),
    compareAll(git, bases.map((from) => ({ from, to: head })), ["--find-renames"]),
  ]);
  const movedSince = new Map(
    bases.map((base, at) => [base, new Map(ofBranch[at]?.files.map((file) => [file.from, file]))]),
  );

  const meetings = placed.flatMap((one, at) => {
    const { files = [], added = 0, removed = 0 } = ofTasks[at] ?? {};
    one.overview.size = { files: files.length, added, removed };
    return (open.includes(one) ? files : []).flatMap((own) => {
      const others = movedSince.get(one.base)?.get(own.path);
      return others && others.now !== own.now ? { overview: one.overview, own, others } : [];
    });
  });
  if (meetings.length > 0) await markConflicts(git, meetings);
  return all;
}
