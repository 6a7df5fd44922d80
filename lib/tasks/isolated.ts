import { addUsage, type EventBus } from "../base/mod.ts";
import type { Project } from "../workspace/mod.ts";
import {
  type Assignment,
  type Attempt,
  attempt,
  forgetNotes,
  salvage,
  sessionOf,
} from "./attempt.ts";
import { ensureCommit, packOf, receive, setBranch } from "./branches.ts";
import { branchOf, type Delivery, type Outcome, type Queue, type Task } from "./task.ts";

const BEST_FIRST = ["proved", "unbroken", "done", "needs_review", "needs_input"];

function rankOf({ result: { status, verification } }: Attempt): number {
  const verdict = verification?.verdict;
  const rank = BEST_FIRST.indexOf(
    verdict && (status === "done" || verdict === "needs_review") ? verdict : status,
  );
  return rank < 0 ? BEST_FIRST.length : rank;
}

/** A try that changed nothing has the smallest diff, and has done the least. */
const better = (a: Attempt, b: Attempt) =>
  rankOf(a) - rankOf(b) || Number(!a.commit) - Number(!b.commit) || a.size - b.size;

/** The commit that a task starts from. One that comes after another builds on it. */
async function baseOf({ request }: Task, queue: Queue, project: Project): Promise<string> {
  const before = request.after && !request.again?.delivery
    ? (await queue.get(request.after))?.delivery
    : undefined;
  const base = request.again?.delivery?.base ?? before?.commit ?? before?.base ?? request.base ??
    "";
  if (project.git.commitOf(base) && !request.again) return base;
  const chain: Delivery[] = [];
  for (let id = request.after; id && queue.isShared && chain.length < 1000;) {
    const earlier = await queue.get(id);
    if (earlier?.delivery) chain.unshift(earlier.delivery);
    id = earlier?.request.after;
  }
  await ensureCommit(project, chain[0]?.base ?? base, queue.isShared);
  for (const delivery of [...chain, request.again?.delivery ?? []].flat()) {
    await receive(project.git, delivery);
  }
  await ensureCommit(project, base, false);
  return base;
}

/** Runs a task in checkouts of its own, and leaves the best attempt as one commit on its branch. */
export async function runIsolated(
  opener: Pick<Assignment, "terra" | "repository" | "spending" | "goal">,
  task: Task,
  queue: Queue,
  bus: EventBus,
  signal: AbortSignal,
): Promise<Outcome> {
  const { id, request: { again, attempts = 1 } } = task;
  const project = await opener.repository.look();
  const { git } = project;
  const base = await baseOf(task, queue, project);
  if (again) await salvage(project);
  const branch = again && git.commitOf(`refs/heads/${branchOf(id)}`);
  const delivered = again?.delivery?.commit ?? undefined;
  // On a shared queue, this clone's branch may be from a try before the last.
  const earlier = queue.isShared ? delivered ?? branch : branch ?? delivered;
  const sessions = again
    ? [again.session ?? sessionOf(id, 0)]
    : Array.from({ length: attempts }, (_, at) => sessionOf(id, at));

  await using checkouts = new AsyncDisposableStack();
  const assignment = { ...opener, project, task, base, earlier, bus, signal };
  const tried = await Promise.allSettled(
    sessions.map((session, at) => attempt(assignment, session, at === 0, checkouts)),
  );
  const finished = tried.flatMap((one) => one.status === "fulfilled" ? one.value : []);
  const [best] = finished.toSorted(better);
  if (!best) throw tried.find((one) => one.status === "rejected")?.reason;
  forgetNotes(project, sessions[0] ?? "");
  await setBranch(git, id, best.commit);
  const delivery = { base, commit: best.commit, proof: best.proof, gate: best.gate };
  const usage = finished.map(({ result }) => result.usage).reduce(addUsage);
  return {
    result: { ...best.result, usage },
    delivery: { ...delivery, pack: queue.isShared ? await packOf(git, delivery) : undefined },
  };
}
