import { count, invalid, type Status, TerraError } from "../base/mod.ts";
import {
  type Backlog,
  type Found,
  positionOf,
  publishedIn,
  type Task,
  TaskRefs,
} from "../tasks/mod.ts";
import type { ForgeLink } from "./connect.ts";
import type { Pull } from "./forge.ts";
import { OWN_BRANCHES } from "./origin.ts";
import { pullTextOf, statusOfTask } from "./report.ts";
import { masked, NOTHING_HEARD, Visit } from "./visit.ts";

export type Publication =
  | { kind: "opened" | "updated" | "unchanged"; pull: Pull }
  /** Someone pushed while it worked. It is queued, to take that in and be proved again. */
  | { kind: "joining" }
  | { kind: "ended"; pull: Pull };

export const branchOnForge = (id: string): string => OWN_BRANCHES + id;

/** Moves the task's branch to what others pushed, where that loses nothing. Returns whether it has that now. */
export async function takeInPushed(
  { git }: Visit,
  { task, queue }: Found,
  remote: string,
): Promise<boolean> {
  const refs = TaskRefs.of(git, task);
  const tip = await refs.tip();
  if (tip && await git.isAncestor(remote, tip)) return true;
  const { pull } = publishedIn(await queue.notes.get(task.id));
  // If all was pushed, then whoever rewrote the branch meant to.
  const losesNothing = !tip || tip === pull?.pushed || await git.isAncestor(tip, remote);
  if (!losesNothing) return false;
  if (refs.isCheckedOut) {
    throw new TerraError(
      `You have ${refs.branch} checked out, and origin's is ahead. Pull, or switch.`,
    );
  }
  return await refs.moveBranch(remote);
}

async function queueJoin(
  { backlog }: Visit,
  { task }: Found,
  remote: string,
  base: string,
): Promise<void> {
  const { id, request: { heard = NOTHING_HEARD } } = task;
  const branch = branchOnForge(id);
  const trouble = `pushed ${remote}`;
  if (heard.troubles.includes(trouble)) {
    throw new TerraError(
      `origin's ${branch} has commits that Terra could not join with its own. Merge origin/${branch} into ${branch}, and publish again.`,
    );
  }
  const troubles = [...heard.troubles, trouble];
  await backlog.retry(id, "", {
    onto: remote,
    joins: true,
    upstream: base,
    heard: { ...heard, troubles },
  });
}

/** The open pull request of the task that it builds on, or else the branch that it is for. */
async function baseFor(
  visit: Visit,
  { request: { after, upstream, branch } }: Task,
): Promise<string> {
  const below = after ? publishedIn((await visit.backlog.notes()).get(after)) : {};
  if (after && below.pull?.number && !below.ended) return branchOnForge(after);
  const wanted = upstream ?? branch;
  return wanted && await visit.baseTip(wanted) ? wanted : await visit.defaultBranch();
}

/** Pushing a branch pushes all that is below it, which may be the user's own unfinished work. */
async function requirePushedBase(
  visit: Visit,
  task: Task,
  commit: string,
  base: string,
  remote: string | undefined,
) {
  const { git } = visit;
  const known = [await visit.baseTip(base), remote].filter((tip) => tip !== undefined);
  const unpushed = Number(await git.text(["rev-list", "--count", commit, "--not", ...known, "--"]));
  if (unpushed === 0) return;
  const remedy = task.request.after
    ? `Publish ${task.request.after} first.`
    : `Push ${unpushed === 1 ? "that" : "those"} first.`;
  throw invalid(`It builds on ${count(unpushed, "commit")} that origin's ${base} lacks. ${remedy}`);
}

/**
 * Each step may be repeated, so a kill anywhere is made good by publishing again. The note comes
 * before the push, since from then on no try may replace the task's commit.
 */
export async function publish(visit: Visit, id: string): Promise<Publication> {
  const { forge, git, backlog, link: { origin, masker } } = visit;
  const found = await backlog.findFinished(id);
  const { task, queue } = found;
  const before = await positionOf(git, task);
  if (!before || !task.delivery?.commit) {
    throw invalid(`It has delivered no change. To run it again: terra tasks retry ${task.id}`);
  }
  const branch = branchOnForge(task.id);
  const noted = publishedIn(await queue.notes.get(task.id)).pull;
  const wanted = noted?.number ? "" : await baseFor(visit, task);
  const existing = noted?.number
    ? await forge.pull(noted.number)
    : await forge.pullFrom(branch, wanted);
  if (existing && existing.state !== "open") return { kind: "ended", pull: existing };
  const base = existing?.base ?? wanted;

  const remote = await origin.fetch(branch);
  const isAnothers = remote && !noted && !await git.isAncestor(remote, before.tip) &&
    !await git.isAncestor(before.tip, remote);
  if (isAnothers) {
    throw new TerraError(
      `origin has other work on ${branch}, from another clone. To leave it at that: terra tasks drop ${task.id}`,
    );
  }
  if (remote && !await takeInPushed(visit, found, remote)) {
    await queueJoin(visit, found, remote, base);
    return { kind: "joining" };
  }
  const { tip, base: start } = await positionOf(git, task) ?? before;
  await requirePushedBase(visit, task, start, base, remote);

  if (!noted) await queue.notes.set(task.id, "pull", {});
  // A try that began before the note would still replace the commit.
  await backlog.findFinished(task.id);
  if (remote !== tip) await origin.push(tip, branch);
  const shown = masked(task, masker);
  const text = pullTextOf(shown, tip);
  const pull = existing ?? await forge.createPull(branch, base, text);
  const hasOtherText = existing && (pull.body !== text.body || pull.draft !== text.draft);
  // The title may be a person's by now.
  if (hasOtherText) await forge.updatePull(pull, { ...text, title: pull.title });
  const proved = task.delivery.commit;
  if (await git.isAncestor(proved, tip)) {
    await forge.setStatus(proved, statusOfTask(shown, pull.url));
  }
  await queue.notes.set(task.id, "pull", { number: pull.number, url: pull.url, pushed: tip });
  const change = hasOtherText || remote !== tip ? "updated" : "unchanged";
  return { kind: existing ? change : "opened", pull: { ...pull, draft: text.draft, head: tip } };
}

export interface PublishedTask {
  id: string;
  status: Status;
  issue: string | null;
  pull_request: string | null;
  summary: string;
}

export function summaryOfPublication(publication: Publication): string {
  if (publication.kind === "joining") {
    return "Someone pushed to its branch meanwhile. It is queued, to build on that and be proved again.";
  }
  const { kind, pull: { url, state, draft } } = publication;
  if (kind === "ended") return `${url} was ${state}.`;
  if (kind === "unchanged") return `${url} is up to date.`;
  return `${kind === "opened" ? "Opened" : "Updated"} ${url}${draft ? ", as a draft" : ""}`;
}

/** For a person who asked for it. Nothing is thrown but an interruption. */
export async function publishTask(
  link: ForgeLink,
  backlog: Backlog,
  { id, request }: Task,
): Promise<PublishedTask> {
  const common = { id, issue: request.issue?.url ?? null, pull_request: null };
  try {
    const publication = await Visit.make(link, backlog, (visit) => publish(visit, id));
    const summary = summaryOfPublication(publication);
    if (publication.kind === "joining") {
      return {
        ...common,
        status: "needs_input",
        summary: `${summary} Run terra work, and publish again.`,
      };
    }
    const { kind, pull } = publication;
    if (kind !== "ended") return { ...common, status: "done", pull_request: pull.url, summary };
    const remedy = pull.state === "closed"
      ? "Reopen it first."
      : "Add a new task for what remains.";
    return {
      ...common,
      status: "invalid",
      pull_request: pull.url,
      summary: `Not published. ${summary} ${remedy}`,
    };
  } catch (error) {
    if (!(error instanceof TerraError)) throw error;
    return { ...common, status: error.status, summary: `Not published. ${error.message}` };
  }
}
