// What a person does to a finished task. Each holds the task meanwhile, as a worker would.
import { Spending } from "../agent/mod.ts";
import { type EventBus, invalid, TerraError } from "../base/mod.ts";
import { summaryOfProof, verdictLine } from "../proof/mod.ts";
import type { Terra } from "../session/mod.ts";
import type { Workshop } from "./attempt.ts";
import type { Backlog, Found } from "./backlog.ts";
import { liveThrough } from "./life_cycle.ts";
import { positionOf } from "./position.ts";
import {
  acceptedIn,
  checkoutWith,
  judgedBy,
  objectAt,
  proveAlone,
  withoutOutput,
} from "./proving.ts";
import { NotMerged } from "./refusal.ts";
import { unmergedBelow } from "./start.ts";
import {
  anotherTry,
  type Claim,
  endedWith,
  type Outcome,
  type Task,
  type TaskRequest,
} from "./task.ts";
import { repositoryFor } from "./worker.ts";

export interface Desk {
  terra: Terra;
  backlog: Backlog;
  bus: EventBus;
  signal: AbortSignal;
}

async function take({ task, queue }: Found, more: Partial<TaskRequest["again"]>): Promise<Claim> {
  const claim = await queue.take(task, anotherTry(task, { restores: true, ...more }));
  if (!claim) {
    throw invalid(`Someone else has just taken the task ${task.id}. See: terra tasks list`);
  }
  return claim;
}

/** It throws if the task stands as it did. */
async function tryAgain(
  found: Found,
  more: Partial<TaskRequest["again"]>,
  desk: Desk,
  chat?: Workshop["chat"],
): Promise<Task> {
  const { terra, backlog } = desk;
  const workshop = {
    ...desk,
    chat,
    repository: repositoryFor(found.task, terra, backlog),
    spending: new Spending({ spending: terra.spending, limits: {} }),
  };
  let fault: string | undefined;
  const ending = await liveThrough(
    workshop,
    await take(found, more),
    found.queue,
    (why) => fault = why,
  );
  if (fault !== undefined || typeof ending === "string") {
    throw new TerraError(fault ?? "It was cancelled.");
  }
  return endedWith(found.task, ending);
}

/** Puts a task on the current branch, or on the unmerged task that it builds on, and proves it there. */
export async function updateTask(typed: string, desk: Desk): Promise<Task> {
  const { backlog } = desk;
  const { git } = backlog.project;
  const found = await backlog.findFinished(typed);
  const { task } = found;
  const position = await positionOf(git, task);
  if (!position) {
    throw invalid(
      `The task ${task.id} has delivered no change. To run it again: terra tasks retry ${task.id}`,
    );
  }
  const [below] = await unmergedBelow(task, backlog);
  const onto = (below && await positionOf(git, below))?.tip ?? git.commitOf("HEAD");
  const isCurrent = onto === position.base && position.tip === task.delivery?.commit;
  return isCurrent ? task : await tryAgain(found, { onto }, desk);
}

/** A chat in the task's checkout, with its session. What it leaves is proved and delivered. */
export async function openTask(typed: string, desk: Desk, chat: Workshop["chat"]): Promise<Task> {
  return await tryAgain(await desk.backlog.findFinished(typed), {}, desk, chat);
}

/** Accepts the files behind a `needs_review` as they are now, if the task then passes. */
export async function acceptTask(typed: string, desk: Desk): Promise<Task> {
  const { terra, backlog, backlog: { project } } = desk;
  const found = await backlog.findFinished(typed);
  const { task, queue, task: { id, result, delivery } } = found;
  const position = await positionOf(project.git, task);
  if (!position || !result || !delivery || delivery.proof?.verdict !== "needs_review") {
    const why = delivery?.proof ? verdictLine(delivery.proof) : task.status.replace("_", " ");
    throw invalid(`There is nothing to accept in ${id}. It ended as ${why.replace(/\.?$/, ".")}`);
  }
  const { base, tip } = position;
  const accepted = new Set([
    ...await acceptedIn(tip, task, backlog),
    ...delivery.proof.tampered,
    ...delivery.proof.test_files,
  ]);
  const claim = await take(found, {});
  let outcome: Outcome = { result, delivery };
  try {
    await using checkout = await checkoutWith(project, task, { base, tree: tip }, desk.bus);
    const provers = { ...desk, repository: repositoryFor(task, terra, backlog) };
    const verified = await proveAlone(task, checkout, {
      base,
      accepted: [...accepted],
      probes: true,
    }, provers);
    if (!verified.accepted) {
      throw new NotMerged(
        "unverified",
        `Not accepted, since it is ${summaryOfProof(verified.proof)}`,
      );
    }
    await queue.notes.set(
      id,
      "accepted",
      Object.fromEntries([...accepted].map((path) => [path, objectAt(project.git, tip, path)])),
    );
    outcome = {
      result: judgedBy(result, verified),
      delivery: { ...delivery, proof: withoutOutput(verified.proof) },
    };
  } finally {
    await claim.finish(outcome);
  }
  return endedWith(task, outcome);
}
