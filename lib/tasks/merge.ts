import { relative } from "node:path";
import { type EventBus, listed, messageOf, statusOf, type Verification } from "../base/mod.ts";
import { IsolatedCheckout } from "../checkout/mod.ts";
import { commitTree, Git, gitTop, readHead } from "../git/mod.ts";
import type { Proof } from "../log/mod.ts";
import { summaryOfProof, verificationOf } from "../proof/mod.ts";
import type { Repository } from "../repository/mod.ts";
import { verifyChange } from "../verify/mod.ts";
import type { Backlog } from "./backlog.ts";
import { commitMessage, mergedTasks } from "./branches.ts";
import { branchOf, type Task } from "./task.ts";
import { checksOfMerged, gateOfTask, heldGoalOf } from "./task_gate.ts";

interface MergeParts {
  repository: Repository;
  backlog: Backlog;
  force: boolean;
  bus: EventBus;
  signal: AbortSignal;
}

export interface Merged {
  id: string;
  /** `unverified` is for a verdict, and `needs_input` for what the user must mend in git. */
  status: "done" | "unverified" | "needs_input" | "invalid" | "failed";
  commit: string | null;
  verification: Verification | null;
  summary: string;
}

class NotMerged extends Error {
  constructor(readonly status: Merged["status"], message: string, readonly proof?: Proof) {
    super(message);
  }
}

/** The task's commit and its base, if nothing speaks against merging it into `head`. */
async function workOf(
  { id, status, result, delivery, request }: Task,
  head: string,
  { backlog, force }: MergeParts,
) {
  const { git } = backlog.project;
  if (!result) throw new NotMerged("invalid", `It is ${status}. Run it first: terra work`);
  if (status !== "done" && !force) {
    const why = delivery?.proof ? summaryOfProof(delivery.proof) : status.replace("_", " ");
    throw new NotMerged(
      "unverified",
      `It ended as ${why.replace(/\.?$/, ".")} Retry it, or merge it with --force.`,
    );
  }
  if (!delivery?.commit) throw new NotMerged("invalid", "It delivered no change.");
  const { base } = delivery;
  const tip = git.commitOf(`refs/heads/${branchOf(id)}`) ?? git.commitOf(delivery.commit);
  if (!tip || !git.commitOf(base)) {
    throw new NotMerged(
      "needs_input",
      `Its commit ${
        (tip ? base : delivery.commit).slice(0, 12)
      } is missing from this clone. Fetch it, or add the task again.`,
    );
  }
  if (
    await git.isAncestor(base, head) || force ||
    (request.after && mergedTasks(git).includes(request.after))
  ) {
    return { base, tip };
  }
  const remedy = request.after
    ? `Merge ${request.after} first`
    : "Switch to the branch that has it, or pass --force";
  throw new NotMerged(
    "needs_input",
    `Its base has moved: this branch does not have ${base.slice(0, 12)}. ${remedy}.`,
  );
}

/** Puts the task's change on the checkout's files, and returns the commit that they would make. */
async function rebased(
  checkout: IsolatedCheckout,
  task: Task,
  { base, tip }: Record<"base" | "tip", string>,
  head: string,
  git: Git,
) {
  const message = commitMessage(task, undefined);
  const single = await commitTree(git, { tree: `${tip}^{tree}`, parent: base, message });
  const own = await Git.open(checkout.top);
  await own.call(["update-index", "-q", "--refresh"]).catch(() => {});
  await own.call(["cherry-pick", "--no-commit", single]).catch((error) => {
    const conflicts =
      own.ask(["diff", "--name-only", "-z", "--diff-filter=U"])?.split("\0").filter(Boolean) ?? [];
    if (conflicts.length === 0) throw error;
    throw new NotMerged(
      "needs_input",
      `It conflicts with this branch in ${listed(conflicts)}. Merge ${
        branchOf(task.id)
      } by hand, or add the task again.`,
    );
  });
  const tree = await checkout.tree();
  if (tree === await git.text(["rev-parse", `${head}^{tree}`])) {
    throw new NotMerged("invalid", "This branch has all of its change already.");
  }
  return tree;
}

/** Its own gate as it was settled, and the project's as it is now. */
async function proofOf(
  checkout: IsolatedCheckout,
  task: Task,
  head: string,
  parts: MergeParts,
): Promise<Proof | undefined> {
  const { repository, backlog, force, bus, signal } = parts;
  const verified = await verifyChange(repository.within(checkout), {
    ...heldGoalOf(task.request, await checksOfMerged(backlog)),
    task: { gate: gateOfTask(task, backlog.project), words: task.request.task, accepted: {} },
    review: false,
    base: head,
    bus,
    signal,
  }).catch((error) => force && statusOf(error) === "invalid" ? undefined : Promise.reject(error));
  if (!verified || verified.accepted || force) return verified?.proof;
  throw new NotMerged(
    "unverified",
    `On this branch: ${summaryOfProof(verified.proof)}`,
    verified.proof,
  );
}

async function ensureRoomFor(git: Git, head: string, tree: string): Promise<void> {
  const top = gitTop(git);
  const changing =
    (await git.call(["diff-tree", "-r", "-z", "--name-only", head, tree], { cwd: top })).toString()
      .split("\0").filter(Boolean);
  const dirty = new Set(git.status(top)?.map(({ path }) => relative(top, path)));
  const inTheWay = changing.filter((path) => dirty.has(path));
  if (inTheWay.length > 0) {
    throw new NotMerged(
      "needs_input",
      `Your uncommitted ${listed(inTheWay)} is in the way. Commit or stash it first.`,
    );
  }
}

async function merge(task: Task, parts: MergeParts): Promise<Omit<Merged, "id">> {
  const { project } = parts.backlog;
  const { git } = project;
  const place = readHead(git);
  const [head = "", branch] = place.split(" ");
  if (mergedTasks(git).includes(task.id)) {
    return { status: "done", commit: null, verification: null, summary: "It is merged already." };
  }
  const work = await workOf(task, head, parts);
  await using checkout = await IsolatedCheckout.create(
    project,
    crypto.randomUUID(),
    head,
    branchOf(task.id),
  );
  const tree = await rebased(checkout, task, work, head, git);
  await ensureRoomFor(git, head, tree);
  const proof = await proofOf(checkout, task, head, parts);
  const commit = await commitTree(git, {
    tree,
    parent: head,
    message: commitMessage(task, proof),
    signed: true,
  });
  if (readHead(git) !== place) {
    throw new NotMerged("needs_input", "The branch moved while the proof ran. Merge it again.");
  }
  await git.call([
    "merge",
    "--ff-only",
    "--quiet",
    "--no-autostash",
    "--no-overwrite-ignore",
    commit,
  ]).catch(
    (error) => {
      throw new NotMerged("needs_input", `A file of yours is in the way. ${messageOf(error)}`);
    },
  );
  const summary = `Merged into ${branch}. ${proof ? summaryOfProof(proof) : "No check was run."}`;
  return {
    status: "done",
    commit,
    verification: proof ? verificationOf(proof) : null,
    summary,
  };
}

/**
 * Proves a task again on top of the current branch, and advances that only on a pass. Otherwise
 * nothing changes.
 */
export async function mergeTask(task: Task, parts: MergeParts): Promise<Merged> {
  try {
    return { id: task.id, ...await merge(task, parts) };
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
