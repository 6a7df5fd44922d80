// The life of one try at a task. A kill may come between any two lines, so nothing is removed until
// what replaces it is safe:
//
//   killed in   the work is in   and is saved by
//   1, 2        the task's refs  nothing: it has not changed
//   3, 4        the checkout     `salvage`, which repeats 4 and 5 from the checkout's note
//   5, 6        the task's refs  the next try, which starts from the newest of them
import {
  addUsage,
  failure,
  listed,
  messageOf,
  noUsage,
  statusOf,
  TerraError,
} from "../base/mod.ts";
import { IsolatedCheckout } from "../checkout/mod.ts";
import { treeOf } from "../git/mod.ts";
import { tellIfLarge } from "../workspace/mod.ts";
import { type Assignment, sessionOf, work, type Workshop } from "./attempt.ts";
import { splitAnswer } from "./briefing.ts";
import { shed, tellsOfFullDisk } from "./full_disk.ts";
import { commitMessage } from "./history.ts";
import { type Attempt, betterFirst, conclude, markedIn, resolutionOf } from "./judging.ts";
import { keepFiles } from "./kept.ts";
import { packOf } from "./packs.ts";
import { TaskRefs } from "./refs.ts";
import {
  checkoutsOf,
  commitOf,
  leaveNote,
  publishOnBranch,
  removeNote,
  salvageTask,
} from "./saving.ts";
import { startOf } from "./start.ts";
import {
  anotherTry,
  type Claim,
  cutShort,
  isFinished,
  ORPHANED,
  type Outcome,
  type Queue,
  type Task,
  type TaskRequest,
  titleOf,
} from "./task.ts";

const RETRY_WRITE_MS = 1000;

/** `lost`: it was cancelled, or given up for dead. `given back`: it waits in the queue again. */
export type TryEnding = Outcome | "lost" | "given back";

/** Work with no conflict may need no model: it only has to be proved on its new base. */
async function withoutModel(assignment: Assignment, checkout: IsolatedCheckout) {
  const { task, start } = assignment;
  const { onto, words, result } = task.request.again ?? {};
  if (!onto || words || !result || start.conflicts.length > 0) return undefined;
  const quiet = { ...result, usage: noUsage() };
  const worked = { result: quiet, isStale: true, editsOutside: [], readyAt: Infinity };
  await checkout.files.moveTo(start.earlier ?? onto);
  const attempt = await conclude(worked, checkout, assignment);
  if (attempt.proof?.verdict !== "failed") return attempt;
  await checkout.files.moveTo(start.base);
}

/** Steps 2 to 4, for one of the sessions that try side by side. */
async function attemptIn(
  assignment: Assignment,
  session: string,
  isFirst: boolean,
  checkouts: AsyncDisposableStack,
) {
  const { project, task, start } = assignment;
  // 2. A checkout of the base.
  const { branch } = TaskRefs.of(project.git, task);
  tellIfLarge(project.git, assignment.bus, "Checking out");
  const checkout = checkouts.use(
    await IsolatedCheckout.create(project, session, start.base, branch),
  );
  const updated = await withoutModel(assignment, checkout);
  if (updated) return updated;

  // 3. The work. Half of a resolution is not worth saving, since the task stands without it.
  const isWorthSaving = isFirst && !task.request.again?.onto;
  const began = Date.now();
  const [working] = await Promise.allSettled([
    work(assignment, checkout, session, () => isWorthSaving && leaveNote(checkout, task.id, start)),
  ]);
  try {
    const removed = shed(project.places, checkout.top, began);
    if (working.status === "rejected" && removed.length === 0) throw working.reason;
    const worked = working.status === "fulfilled"
      ? working.value
      : { result: ORPHANED, editsOutside: [], readyAt: Infinity };
    const filled = {
      status: "failed",
      error: `It filled the disk, so Terra removed its ${listed(removed, 5)}.`,
    } as const;
    // 4. Its files are stored in the repository.
    return await conclude(
      removed.length > 0 ? { ...worked, result: { ...worked.result, ...filled } } : worked,
      checkout,
      assignment,
    );
  } catch (error) {
    checkout.abandon();
    throw error;
  }
}

function checkUpdate(
  { project: { git }, task }: Assignment,
  { result, start, tree, proof }: Attempt,
): void {
  if (!task.request.again?.onto) return;
  const marked = markedIn(git, tree, start.conflicts);
  if (marked.length > 0) {
    throw new TerraError(
      `The conflict in ${listed(marked)} was not resolved. ${result.error ?? ""}`,
    );
  }
  if (result.status !== "done" && proof?.verdict !== "needs_review") {
    throw new TerraError(result.error ?? result.questions.join(" "));
  }
}

/** The summary and the usage cover all tries. */
function overAllTries({ request: { again } }: Task, attempts: Attempt[], best: Attempt) {
  const { answer, message } = splitAnswer(best.result.answer);
  const earlier = again?.result?.status === "needs_input" ? "" : again?.result?.answer ?? "";
  const standsAlone = (message && !again?.onto) || best.result.status === "needs_input" ||
    answer === earlier;
  const usage = attempts.map(({ result }) => result.usage).reduce(
    addUsage,
    again?.result?.usage ?? noUsage(),
  );
  return {
    result: {
      ...best.result,
      usage,
      answer: standsAlone ? answer : [earlier, answer].filter(Boolean).join("\n\n"),
    },
    message: again?.onto || best.start.isPublished
      ? again?.delivery?.message
      : message ?? again?.delivery?.message,
    cost: (again?.delivery?.cost ?? 0) + Math.max(...attempts.map(({ cost = 0 }) => cost)) ||
      undefined,
  };
}

/** A published task's further commit tells only what it adds. */
function furtherMessage({ id, request }: Task, { start, result }: Attempt): string {
  if (start.parents.length === 1) {
    return splitAnswer(result.answer).message ?? `Follow up: ${titleOf(request)}`;
  }
  const other = request.again?.joins ? "what was pushed" : request.upstream ?? request.branch;
  return `Merge ${other ?? start.base.slice(0, 12)} into terra/${id}`;
}

/** Step 5: the commit gets its ref, and the branch moves if the task is still this worker's. */
async function deliver(
  assignment: Assignment,
  claim: Claim,
  attempts: Attempt[],
  best: Attempt,
): Promise<Outcome | "lost"> {
  const { project: { git, places }, task, queue } = assignment;
  const { start, tree, proof, gate = task.request.again?.delivery?.gate, checkout } = best;
  const { result, message, cost } = overAllTries(task, attempts, best);
  const written = start.isPublished ? furtherMessage(task, best) : message;
  const made = await commitOf(git, tree, start, commitMessage(task, written, proof));
  if (!task.request.again?.onto) keepFiles(places, task.id, checkout.top, best.leftOut);
  const isHeld = await claim.isHeld().catch(() => true);
  // One that was cancelled on a shared queue has no other worker, so its work may still stand.
  if (!isHeld && !isFinished(await queue.get(task.id) ?? task)) {
    if (made) await TaskRefs.of(git, task).keepAside(made);
    return "lost";
  }
  const { commit, branch, aside } = made ? await publishOnBranch(git, task, made, start) : {};
  const isEmpty = !commit ||
    (commit === made && result.changed.length === 0 && tree === await treeOf(git, start.base));
  const resolution = await resolutionOf(git, start, tree) ??
    task.request.again?.delivery?.resolution;
  const since = queue.isShared && start.below.length === 0 ? task.request.base : undefined;
  const delivery = {
    base: start.base,
    commit: isEmpty ? null : commit,
    branch,
    since,
    proof,
    gate,
    message,
    cost,
    resolution,
  };
  const error =
    `${branch} was changed while the task ran, and its work conflicts with that. The work is at ${aside}.`;
  return {
    result: aside ? { ...result, status: "needs_input", questions: [], error } : result,
    delivery: { ...delivery, pack: queue.isShared ? await packOf(git, delivery) : undefined },
  };
}

async function tryOnce(
  workshop: Workshop,
  claim: Claim,
  queue: Queue,
  checkouts: AsyncDisposableStack,
) {
  const { task } = claim;
  const { again, attempts = 1 } = task.request;
  const { backlog, repository } = workshop;
  // 1. Where it starts, with whatever a killed try has left.
  if (again) await salvageTask(backlog, task.id, workshop.signal);
  const [left] = checkoutsOf(backlog.project.places, task.id);
  if (left) {
    throw new TerraError(
      `Its earlier work in ${left.folder} could not be saved. Rescue it, and remove that folder.`,
    );
  }
  const [project, start] = await Promise.all([repository.look(), startOf(task, backlog, queue)]);
  // Until the task has a commit, nothing else keeps its base from an amend and a `git gc`.
  if (!start.earlier) await TaskRefs.of(project.git, task).pinBase(start.base);

  const assignment = { ...workshop, project, task, queue, start };
  const sessions = again
    ? [again.session ?? sessionOf(task.id, 0)]
    : Array.from({ length: attempts }, (_, at) => sessionOf(task.id, at));
  const tried = await Promise.allSettled(
    sessions.map((session, at) => attemptIn(assignment, session, at === 0, checkouts)),
  );
  const finished = tried.flatMap((one) => one.status === "fulfilled" ? one.value : []);
  const [best] = finished.toSorted(betterFirst);
  if (!best) throw tried.find((one) => one.status === "rejected")?.reason;
  checkUpdate(assignment, best);
  try {
    const outcome = await deliver(assignment, claim, finished, best);
    for (const { checkout } of finished) removeNote(checkout);
    return outcome;
  } catch (error) {
    best.checkout.abandon();
    throw error;
  }
}

/** The same task, to go on where this try was stopped through no fault of its own. */
function toGoOn(task: Task, outcome: Outcome): TaskRequest {
  const { again } = task.request;
  const next = anotherTry({ ...task, ...outcome }, {
    metFullDisk: tellsOfFullDisk(outcome.result.error),
  });
  const wasHeard = outcome.result.steps > 0 && !again?.onto;
  return again && !wasHeard
    ? { ...next, again: { ...again, metFullDisk: next.again?.metFullDisk } }
    : next;
}

/** With a full disk the outcome cannot be written at once, and must not be lost. */
async function whenThereIsRoom<T>(write: () => Promise<T>, signal: AbortSignal): Promise<T> {
  for (;; await Bun.sleep(RETRY_WRITE_MS)) {
    try {
      return await write();
    } catch (error) {
      if (signal.aborted || !tellsOfFullDisk(messageOf(error))) throw error;
    }
  }
}

/** Takes a claimed task through one try. `onFault` hears why an update left the task as it was. */
export async function liveThrough(
  workshop: Workshop,
  claim: Claim,
  queue: Queue,
  onFault?: (why: string) => void,
): Promise<TryEnding> {
  const { task, task: { request } } = claim;
  const { patience, signal } = workshop;
  await using checkouts = new AsyncDisposableStack();
  let fault: string | undefined;
  const outcome = await tryOnce(workshop, claim, queue, checkouts).catch((error) => {
    fault = messageOf(error).trim();
    return cutShort(request, failure(signal.aborted ? "interrupted" : statusOf(error), fault));
  });
  if (outcome === "lost") return await claim.finish({ result: ORPHANED }).then(() => outcome);

  // 6. The queue learns the outcome. 7. The checkouts go, as this function ends.
  const { status, error } = outcome.result;
  const lacksProvider = patience?.givenUp.aborted && !claim.signal.aborted &&
    (fault || status === "interrupted");
  const lackedRoom = tellsOfFullDisk(fault ?? error) && !request.again?.metFullDisk &&
    !request.again?.restores;
  if (lacksProvider || lackedRoom) {
    await whenThereIsRoom(() => claim.giveBack(toGoOn(task, outcome)), signal);
    return "given back";
  }
  if (fault) onFault?.(fault);
  return await whenThereIsRoom(() => claim.finish(outcome), signal) ? outcome : "lost";
}
