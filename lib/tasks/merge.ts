import { join, relative } from "node:path";
import {
  type EventBus,
  listed,
  messageOf,
  stat,
  statusOf,
  type Verification,
} from "../base/mod.ts";
import { IsolatedCheckout } from "../checkout/mod.ts";
import { commitTree, Git, gitTop, readHead } from "../git/mod.ts";
import type { Proof, ProofOptions } from "../log/mod.ts";
import { summaryOfProof, verificationOf } from "../proof/mod.ts";
import type { Repository } from "../repository/mod.ts";
import { verifyChange } from "../verify/mod.ts";
import type { Backlog } from "./backlog.ts";
import { commitMessage, mergedTasks } from "./branches.ts";
import { branchOf, type Task } from "./task.ts";

/**
 * So many checks of tasks that were merged before are run again, where they differ from the task's
 * own.
 */
const MOST_EARLIER_CHECKS = 5;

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

/**
 * Its own check, and those of the tasks before it: two changes may pass alone and fail together.
 */
async function proofOf(
  checkout: IsolatedCheckout,
  task: Task,
  head: string,
  parts: MergeParts,
): Promise<Proof | undefined> {
  const { repository, backlog, force, bus, signal } = parts;
  const { origin, top } = checkout;
  const checkOf = ({ request, result }: Task) => request.check ?? result?.verification?.command;
  const verify = ({ request }: Task, check: string | undefined, options: ProofOptions = {}) => {
    const folder = join(origin, request.folder ?? "");
    const there = repository.withOptions({ folder: stat(folder) ? folder : origin }).within(
      checkout,
    );
    return verifyChange(there, {
      ...options,
      check: check?.replaceAll(origin, top),
      base: head,
      bus,
      signal,
    });
  };
  const verified = await verify(task, task.request.check, { ...task.request.proof, review: false })
    .catch((error) => force && statusOf(error) === "invalid" ? undefined : Promise.reject(error));
  if (!verified || force) return verified?.proof;
  const { proof, accepted } = verified;
  if (!accepted) {
    throw new NotMerged("unverified", `On this branch: ${summaryOfProof(proof)}`, proof);
  }

  const tasks = new Map((await backlog.list()).map((one) => [one.id, one]));
  const earlier = mergedTasks(backlog.project.git).flatMap((id) => tasks.get(id) ?? []);
  const others = new Map(earlier.toReversed().map((one) => [checkOf(one), one]));
  for (
    const [check, other] of [...others].filter(([check]) => check && check !== proof.command).slice(
      -MOST_EARLIER_CHECKS,
    )
  ) {
    const { proof: theirs } = await verify(other, check);
    const breaks = theirs.verdict === "failed" &&
      (theirs.baselinePassed || theirs.broken.length > 0);
    if (breaks) {
      throw new NotMerged(
        "unverified",
        `It breaks the check of ${other.id}: ${summaryOfProof(theirs)}`,
        theirs,
      );
    }
  }
  return proof;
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
    verification: proof ? verificationOf(proof.command, null, proof) : null,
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
    const verification = proof ? verificationOf(proof.command, null, proof) : null;
    return {
      id: task.id,
      status,
      commit: null,
      verification,
      summary: `Not merged. ${messageOf(error)}`,
    };
  }
}
