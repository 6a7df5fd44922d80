import { join, relative } from "node:path";
import { listed, messageOf, stat, statusOf, type Verification } from "../base/mod.ts";
import type { IsolatedCheckout } from "../checkout/mod.ts";
import { commitTree, type Git, gitTop, mergeTrees, readHead, treeOf } from "../git/mod.ts";
import { summaryOfProof, verificationOf } from "../proof/mod.ts";
import { type Desk, updateTask } from "./by_hand.ts";
import { commitMessage, mergedTasks } from "./history.ts";
import { throughHooks } from "./hooks.ts";
import { hasInstalled } from "./kept.ts";
import { type Position, positionOf, realBase } from "./position.ts";
import { acceptedIn, checkoutWith, proveAlone, type Provers } from "./proving.ts";
import { TaskRefs } from "./refs.ts";
import { NotMerged } from "./refusal.ts";
import { unmergedBelow } from "./start.ts";
import type { Task } from "./task.ts";

export interface MergeParts extends Desk {
  force?: boolean;
  /** A task that conflicts with the branch, or fails on it, is brought up to date on the way. */
  resolves?: boolean;
}

export interface Merged {
  id: string;
  status: "done" | NotMerged["status"];
  commit: string | null;
  verification: Verification | null;
  summary: string;
}

const UNDER_WAY = {
  "rebase-merge": "a rebase",
  "rebase-apply": "a rebase",
  BISECT_LOG: "a bisect",
  MERGE_HEAD: "a merge",
  CHERRY_PICK_HEAD: "a cherry-pick",
  REVERT_HEAD: "a revert",
};

/** The branch that is to advance, and where it is. */
function placeToMerge(git: Git): { head: string; branch: string } {
  const [, what] =
    Object.entries(UNDER_WAY).find(([name]) => stat(join(git.folders[0] ?? "", name))) ?? [];
  if (what) {
    throw new NotMerged("needs_input", `You are in the middle of ${what}. Finish it first.`);
  }
  const [head = "", branch = "HEAD"] = readHead(git).split(" ");
  if (branch === "HEAD") {
    throw new NotMerged("needs_input", "You are on no branch. Switch to one first.");
  }
  return { head, branch };
}

/** The task's work, if nothing speaks against merging it. */
async function workOf(task: Task, head: string, { backlog, force }: MergeParts): Promise<Position> {
  const { id, status, result, delivery } = task;
  const { git } = backlog.project;
  if (!result) throw new NotMerged("invalid", `It is ${status}. Run it first: terra work`);
  const position = await positionOf(git, task);
  // A person's own commits may have mended it, and the proof is made again anyway.
  const wasMended = position && delivery?.commit && !TaskRefs.of(git, task).isOwn(position.tip);
  if (status !== "done" && !force && !wasMended) {
    const why = delivery?.proof ? summaryOfProof(delivery.proof) : status.replace("_", " ");
    const remedy = delivery?.proof?.verdict === "needs_review"
      ? `If the change is right: terra tasks accept ${id}`
      : "Retry it, or merge it with --force.";
    throw new NotMerged("unverified", `It ended as ${why.replace(/\.?$/, ".")} ${remedy}`);
  }
  if (!position && delivery?.commit) {
    throw new NotMerged(
      "needs_input",
      `Its commit ${
        delivery.commit.slice(0, 12)
      } is missing from this clone. Fetch it, or add the task again.`,
    );
  }
  if (!position) throw new NotMerged("invalid", "It delivered no change.");
  const below = (await unmergedBelow(task, backlog)).find(({ delivery }) => delivery?.commit);
  if (below && !force) {
    throw new NotMerged("needs_input", `It builds on another task. Merge ${below.id} first.`);
  }
  return { ...position, base: await realBase(git, position.tip, position.base, head) };
}

async function treeOnTop(
  { id }: Task,
  { base, tip }: Position,
  head: string,
  git: Git,
): Promise<string> {
  const { tree, conflicts } = await mergeTrees(git, { base, ours: head, theirs: tip });
  if (conflicts.length > 0) {
    const message = `It conflicts with this branch in ${
      listed(conflicts)
    }. To have that resolved: terra tasks merge --resolve ${id}`;
    throw new NotMerged("needs_input", message, undefined, true);
  }
  if (tree === await treeOf(git, head)) {
    throw new NotMerged("invalid", "This branch has all of its change already.");
  }
  return tree;
}

async function ensureRoomFor(git: Git, head: string, tree: string): Promise<void> {
  const top = gitTop(git);
  const changing = await git.call(["diff-tree", "-r", "-z", "--name-only", head, tree], {
    cwd: top,
  });
  const dirty = new Set(git.status(top)?.map(({ path }) => relative(top, path)));
  const inTheWay = changing.toString().split("\0").filter((path) => dirty.has(path));
  if (inTheWay.length > 0) {
    throw new NotMerged(
      "needs_input",
      `Your uncommitted ${listed(inTheWay)} is in the way. Commit or stash it first.`,
    );
  }
}

async function proofOn(
  checkout: IsolatedCheckout,
  task: Task,
  { base, tip }: Position,
  provers: Provers,
  force = false,
) {
  const accepted = await acceptedIn(tip, task, provers.backlog);
  const verified = await proveAlone(task, checkout, { base, accepted, probes: false }, provers)
    .catch((error) => force && statusOf(error) === "invalid" ? undefined : Promise.reject(error));
  if (!verified || verified.accepted || force) return verified?.proof;
  const remedy = `To have it brought up to date: terra tasks update ${task.id}`;
  const message = `On this branch: ${
    summaryOfProof(verified.proof).replace(/\.?$/, ".")
  } ${remedy}`;
  throw new NotMerged("unverified", message, verified.proof, base !== task.delivery?.base);
}

/** Git does this whole or not at all, and no Ctrl-C reaches it. */
async function advance(git: Git, head: string, commit: string): Promise<void> {
  if (placeToMerge(git).head !== head) {
    throw new NotMerged("needs_input", "The branch moved while the proof ran. Merge it again.");
  }
  await git.call([
    "merge",
    "--ff-only",
    "--quiet",
    "--no-autostash",
    "--no-overwrite-ignore",
    commit,
  ]).catch((error) => {
    throw new NotMerged("needs_input", `A file of yours is in the way. ${messageOf(error)}`);
  });
}

async function merge(task: Task, parts: MergeParts): Promise<Omit<Merged, "id">> {
  const { terra, signal, backlog: { project, project: { git } } } = parts;
  const { head, branch } = placeToMerge(git);
  if (mergedTasks(git).includes(task.id)) {
    return { status: "done", commit: null, verification: null, summary: "It is merged already." };
  }
  const work = await workOf(task, head, parts);
  const onTop = await treeOnTop(task, work, head, git);
  await ensureRoomFor(git, head, onTop);

  const provers = { ...parts, repository: terra.repository };
  await using checkout = await checkoutWith(project, task, { base: head, tree: onTop }, parts.bus);
  const draft = { tree: onTop, message: commitMessage(task, task.delivery?.message) };
  const { tree, message } = await throughHooks(checkout, draft, provers).catch((error) => {
    throw new NotMerged(
      "unverified",
      messageOf(error).replace(/^git commit failed.*/, "Your git hook refuses it:"),
    );
  });
  const proof = await proofOn(checkout, task, { base: head, tip: work.tip }, provers, parts.force);

  const words = message.replace(/^Terra-Task: .*\n?/m, "").trim();
  const commit = await commitTree(git, {
    tree,
    parents: [head],
    message: commitMessage(task, words, proof),
    signed: true,
  });
  signal.throwIfAborted();
  await advance(git, head, commit);
  const installs = hasInstalled(project.places, task.id)
    ? " It changed the dependencies, so install them here too."
    : "";
  const summary = `Merged into ${branch}. ${proof ? summaryOfProof(proof) : "No check was run."}`;
  const verification = proof ? verificationOf(proof) : null;
  return {
    status: "done",
    commit,
    verification,
    summary: installs ? summary.replace(/\.?$/, ".") + installs : summary,
  };
}

async function mergeResolving(task: Task, parts: MergeParts): Promise<Omit<Merged, "id">> {
  try {
    return await merge(task, parts);
  } catch (error) {
    if (!parts.resolves || !(error instanceof NotMerged) || !error.isBehind) throw error;
    const updated = await updateTask(task.id, parts).catch((fault) => {
      throw new NotMerged(
        error.status,
        `It could not be brought up to date, and stands as it did. ${messageOf(fault)}`,
      );
    });
    const merged = await merge(updated, parts);
    const { files = [] } = updated.delivery?.resolution ?? {};
    const note = files.length > 0
      ? `Resolved ${listed(files)} (terra tasks diff --resolution ${task.id}). `
      : "";
    return { ...merged, summary: note + merged.summary };
  }
}

/** Proves a task again on top of the current branch, and advances that only on a pass. Otherwise nothing changes. */
export async function mergeTask(task: Task, parts: MergeParts): Promise<Merged> {
  try {
    return { id: task.id, ...await mergeResolving(task, parts) };
  } catch (error) {
    parts.signal.throwIfAborted();
    const { status, proof } = error instanceof NotMerged
      ? error
      : { status: statusOf(error), proof: undefined };
    const verification = proof ? verificationOf(proof) : null;
    return {
      id: task.id,
      status,
      commit: null,
      verification,
      summary: `Not merged. ${messageOf(error)}`,
    };
  }
}
