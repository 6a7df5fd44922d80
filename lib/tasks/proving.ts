import { join, relative } from "node:path";
import * as z from "zod";
import type { Check, EventBus, Result } from "../base/mod.ts";
import { IsolatedCheckout } from "../checkout/mod.ts";
import { type Git, gitTop } from "../git/mod.ts";
import type { Gate, GoalOptions, Proof, ProofOptions } from "../log/mod.ts";
import { checksGiven, type ShownProof, summaryOfProof, verificationOf } from "../proof/mod.ts";
import type { Repository } from "../repository/mod.ts";
import { type Verified, verifyChange } from "../verify/mod.ts";
import { type Project, tellIfLarge } from "../workspace/mod.ts";
import type { Backlog } from "./backlog.ts";
import { mergedTasks } from "./history.ts";
import { restoreInstalled } from "./kept.ts";
import type { Task, TaskRequest } from "./task.ts";

/** What a task that runs in place is to prove, if anything. */
export function goalOf({ check, goal, proof }: TaskRequest): ProofOptions | undefined {
  return check || goal ? { ...proof, check } : undefined;
}

/** A task in the backlog is also held to the project's gate, whatever it has of its own. */
export function heldGoalOf(request: TaskRequest, mergedChecks: Check[]): GoalOptions {
  const own = goalOf(request);
  // The project's gate is then the goal's too, and what is red in it need not be this task's.
  const knownFailures = request.proof?.knownFailures ||
    (own && !request.check && request.proof?.baseline !== false);
  const probe = request.proof?.probe ?? true;
  return {
    ...request.proof,
    ...own,
    probe,
    knownFailures,
    heldTo: mergedChecks,
    onlyHeld: !own,
  };
}

/** The gate that it was proved by. An earlier release kept only the command. */
function gateOfTask({ request, result, delivery }: Task, { git, places }: Project): Gate {
  const check = request.check ?? (result ?? request.again?.result)?.verification?.command;
  const folder = relative(places.workspace, join(gitTop(git), request.folder ?? "")) || ".";
  return (delivery ?? request.again?.delivery)?.gate ?? { checks: checksGiven({ check }, folder) };
}

/** The own checks of the tasks that this branch has. They stand for a gate where there is none. */
export async function checksOfMerged(backlog: Backlog): Promise<Check[]> {
  const checks: Check[] = [];
  for (const id of mergedTasks(backlog.project.git).toReversed()) {
    const { task } = await backlog.get(id) ?? {};
    if (task) {
      checks.push(...gateOfTask(task, backlog.project).checks.filter(({ guard }) => !guard));
    }
  }
  return checks;
}

export interface Provers {
  repository: Repository;
  backlog: Backlog;
  bus: EventBus;
  signal: AbortSignal;
}

/** By path, the object that the file was when a person accepted it. */
const acceptedFiles = z.record(z.string(), z.string()).catch({});

export const objectAt = (git: Git, tree: string, path: string): string =>
  git.ask(["rev-parse", "--verify", "--quiet", `${tree}:./${path}`])?.trim() ?? "";

/** Those of a task's accepted files that `tree` still has as they were. */
export async function acceptedIn(tree: string, { id }: Task, backlog: Backlog): Promise<string[]> {
  const { accepted } = await (await backlog.get(id))?.queue.notes.get(id) ?? {};
  return Object.entries(acceptedFiles.parse(accepted))
    .flatMap(([path, object]) => objectAt(backlog.project.git, tree, path) === object ? path : []);
}

/**
 * Proves a checkout's files with no model: by the task's own gate as it was settled, and the
 * project's as it is now.
 */
export async function proveAlone(
  task: Task,
  checkout: IsolatedCheckout,
  { base, accepted, probes }: { base: string; accepted: readonly string[]; probes: boolean },
  { repository, backlog, bus, signal }: Provers,
): Promise<Verified> {
  const goal = heldGoalOf(task.request, await checksOfMerged(backlog));
  return await verifyChange(repository.within(checkout), {
    ...goal,
    ...!probes && { probe: false },
    allowTestChanges: [
      ...goal.allowTestChanges ?? [],
      ...accepted.map((path) => `/${path.replace(/[*?[\\ ]/g, "\\$&")}`),
    ],
    task: { gate: gateOfTask(task, backlog.project), words: task.request.task, accepted: {} },
    review: false,
    base,
    bus,
    signal,
  });
}

/** The result that a verdict makes of another. */
export function judgedBy(
  result: Result,
  { proof, accepted }: Pick<Verified, "proof" | "accepted">,
): Result {
  return {
    ...result,
    status: accepted ? "done" : "unverified",
    questions: [],
    verification: verificationOf(proof),
    error: accepted ? null : `Not verified. ${summaryOfProof(proof)}`,
  };
}

/** A checkout of `base` with the files of `tree`, and what the task installed. */
export async function checkoutWith(
  project: Project,
  { id }: Task,
  { base, tree }: { base: string; tree: string },
  bus: EventBus,
): Promise<IsolatedCheckout> {
  tellIfLarge(project.git, bus, "Checking out");
  await using failing = new AsyncDisposableStack();
  const checkout = failing.use(
    await IsolatedCheckout.create(project, crypto.randomUUID(), base, "terra-merge"),
  );
  await checkout.files.moveTo(tree);
  restoreInstalled(project, [id], checkout.top);
  failing.move();
  return checkout;
}

export const withoutOutput = ({ output: _, ...proof }: ShownProof): Proof => proof;
