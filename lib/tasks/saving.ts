// Turning a checkout's files into a commit, for a live worker and after a dead one alike.
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { Lease, type Masker, parseJson, readText, stat, writeAtomic } from "../base/mod.ts";
import { CheckoutFiles, checkoutsFolder, type IsolatedCheckout } from "../checkout/mod.ts";
import type { Places } from "../config/mod.ts";
import { commitTree, type Git, mergeTrees, treeOf } from "../git/mod.ts";
import type { Project } from "../workspace/mod.ts";
import { commitMessage } from "./history.ts";
import { keepFiles } from "./kept.ts";
import type { Start } from "./position.ts";
import { TaskRefs } from "./refs.ts";
import type { Task } from "./task.ts";

/** In a checkout's folder, it says whose unfinished work that is. */
const NOTE = "task.json";
const [SAVING_TAKES_MS, LOOK_AGAIN_MS] = [120_000, 100];
const noteSchema = z.object({
  origin: z.string(),
  id: z.string(),
  base: z.string(),
  /** An earlier release wrote neither. */
  parents: z.array(z.string()).optional(),
  from: z.string().optional(),
});
type Note = z.infer<typeof noteSchema>;

const noteIn = (folder: string) =>
  noteSchema.safeParse(parseJson(readText(join(folder, NOTE)) ?? "")).data;

export const leaveNote = (
  { folder, origin }: IsolatedCheckout,
  id: string,
  { base, parents, from }: Start,
): void => writeAtomic(join(folder, NOTE), JSON.stringify({ origin, id, base, parents, from }));

export const removeNote = ({ folder }: IsolatedCheckout): void =>
  rmSync(join(folder, NOTE), { force: true });

/** The checkouts that hold unfinished work of a task, whether its worker lives or not. */
export function checkoutsOf(places: Places, id: string): { folder: string; base: string }[] {
  const parent = checkoutsFolder(places);
  return (stat(parent) ? readdirSync(parent) : []).flatMap((name) => {
    const note = noteIn(join(parent, name));
    return note?.id === id ? { folder: join(parent, name), base: note.base } : [];
  });
}

/** `undefined` for a first try that changed nothing. */
export async function commitOf(
  git: Git,
  tree: string,
  { parents, from }: Pick<Start, "parents" | "from">,
  message: string,
): Promise<string | undefined> {
  const [first = "", second] = parents;
  const addsNothing = !second && tree === await treeOf(git, first);
  if (addsNothing && (!from || from === first)) return from;
  return await commitTree(git, { tree, parents, message });
}

/**
 * Gives a commit a ref, and returns the commit that now stands for the task. If a person has moved
 * the branch since the try began, the work goes on top of theirs, or else it is kept aside.
 */
export async function publishOnBranch(
  git: Git,
  task: Task,
  commit: string,
  { from, base }: Pick<Start, "from" | "base">,
): Promise<{ commit: string; branch: string; aside?: string }> {
  const refs = TaskRefs.of(git, task);
  const { branch } = refs;
  const tip = await refs.tip();
  if (tip && tip !== from && tip !== commit) {
    const aside = await refs.keepAside(commit);
    const merged = refs.isOwn(tip)
      ? undefined
      : await mergeTrees(git, { base: from ?? base, ours: tip, theirs: commit });
    if (!merged || merged.conflicts.length > 0) return { commit: tip, branch, aside };
    const message = await git.text(["log", "-1", "--format=%B", commit, "--"]);
    const parents = await git.isAncestor(base, tip) ? [tip] : [tip, base];
    commit = await commitTree(git, { tree: merged.tree, parents, message });
  }
  await refs.keep(commit);
  await refs.pinBase(base);
  const isEmpty = await treeOf(git, commit) === await treeOf(git, base);
  await refs.moveBranch(isEmpty ? null : commit);
  return { commit, branch };
}

/** What saving needs of a backlog. */
interface Keeper {
  project: Project;
  masker: Masker;
  peek(id: string): Promise<{ task: Task } | undefined>;
}

async function saveAbandoned(
  backlog: Keeper,
  folder: string,
  note: Note,
  task: Task,
): Promise<void> {
  const { project, masker, project: { git, places } } = backlog;
  const files = new CheckoutFiles(project, folder);
  const { tree, refused, ignored } = await files.stage(masker);
  keepFiles(places, task.id, files.top, [...refused.keys(), ...ignored]);
  const refs = TaskRefs.of(git, task);
  const start = {
    base: note.base,
    parents: note.parents ?? [note.base],
    from: note.parents ? note.from : await refs.tip(),
  };
  // The kill may have come after the commit was made.
  const tip = await refs.tip();
  const isSaved = tip && refs.isOwn(tip) && await treeOf(git, tip) === tree;
  const commit = isSaved ? tip : await commitOf(git, tree, start, commitMessage(task, undefined));
  if (commit) await publishOnBranch(git, task, commit, start);
}

async function saveAndRemove(backlog: Keeper, lease: Lease): Promise<void> {
  const { git } = backlog.project;
  try {
    const note = noteIn(lease.path);
    const task = note && (await backlog.peek(note.id))?.task;
    // It is another repository's, or has no base here to be saved on.
    const mustStay = note && (task ? !git.commitOf(note.base) : note.origin !== git.top);
    if (mustStay) return lease.release();
    if (note && task) await saveAbandoned(backlog, lease.path, note, task);
    lease[Symbol.dispose]();
  } catch {
    // It stays, and `tasks show` says where.
    lease.release();
  }
}

/** Saves the work that each killed worker left, and only then removes its checkout. */
export async function salvage(backlog: Keeper): Promise<void> {
  const { git, places } = backlog.project;
  if (!git.top) return;
  for await (const lease of Lease.abandoned(checkoutsFolder(places))) {
    await saveAndRemove(backlog, lease);
  }
}

/** The same for one task. Another process may be saving its work just now, and is waited for. */
export async function salvageTask(backlog: Keeper, id: string, signal: AbortSignal): Promise<void> {
  const deadline = Date.now() + SAVING_TAKES_MS;
  for (const { folder } of checkoutsOf(backlog.project.places, id)) {
    let lease = await Lease.take(folder);
    while (!lease && !signal.aborted && Date.now() < deadline) {
      await Bun.sleep(LOOK_AGAIN_MS);
      lease = await Lease.take(folder);
    }
    if (lease) await saveAndRemove(backlog, lease);
  }
}
