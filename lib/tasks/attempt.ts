import { rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import type { Spending } from "../agent/mod.ts";
import {
  type EventBus,
  hashOf,
  Lease,
  listed,
  parseJson,
  readText,
  type Result,
  stat,
  TerraError,
  writeAtomic,
} from "../base/mod.ts";
import { checkoutsFolder, IsolatedCheckout } from "../checkout/mod.ts";
import { commitTree, pathsBetween } from "../git/mod.ts";
import type { Gate, GoalOptions, Proof } from "../log/mod.ts";
import type { Repository } from "../repository/mod.ts";
import type { Terra } from "../session/mod.ts";
import type { Project } from "../workspace/mod.ts";
import { commitMessage, setBranch } from "./branches.ts";
import { branchOf, type Task } from "./task.ts";

/** In a checkout's folder, it says whose unfinished work that is. */
const NOTE = "task.json";
const noteSchema = z.object({
  origin: z.string(),
  id: z.string(),
  base: z.string(),
  message: z.string(),
});
const GO_ON = "Go on with the task.";

export interface Assignment {
  terra: Terra;
  repository: Repository;
  spending: Spending;
  project: Project;
  task: Task;
  goal: GoalOptions;
  base: string;
  /** A commit with the work of an earlier try. */
  earlier: string | undefined;
  bus: EventBus;
  signal: AbortSignal;
}

export interface Attempt {
  result: Result;
  proof: Proof | undefined;
  gate: Gate | undefined;
  /** `null` if it changed nothing. */
  commit: string | null;
  size: number;
}

/** Known before it starts, so that a session can be resumed whenever its worker dies. */
export const sessionOf = (id: string, attempt: number): string =>
  hashOf(`${id} ${attempt}`).slice(0, 12);

async function committed(
  checkout: IsolatedCheckout,
  { git }: Project,
  base: string,
  message: string,
): Promise<{ commit: string | null; changed: string[] }> {
  const tree = await checkout.tree();
  const changed = await pathsBetween(git, base, tree);
  if (changed.length === 0) return { commit: null, changed };
  const filtered = changed.filter((path) => git.hasClosedFilter(path));
  if (filtered.length > 0) {
    throw new TerraError(
      `${listed(filtered)} would go through a git filter, which tasks do not run. Use terra run.`,
    );
  }
  return { commit: await commitTree(git, { tree, parent: base, message }), changed };
}

async function converse(
  checkout: IsolatedCheckout,
  id: string,
  { terra, repository, spending, task: { request }, goal, earlier, bus, signal }: Assignment,
) {
  await using session = await terra.openSession({
    repository: repository.within(checkout),
    spending,
    id,
    bus,
    ownScript: true,
  });
  if (earlier) await session.takeOver(() => checkout.moveTo(earlier));
  const words = request.again?.words ?? "";
  const begins = session.isNew || (!goal.onlyHeld && !session.goal);
  if (!begins && words) session.answerAll(words);
  const result = begins
    ? await session.send(`${request.task}\n\n${words}`.trim(), {
      signal,
      goal,
      attached: request.attached,
    })
    : await session.send(words || GO_ON, { signal });
  return { result, proof: session.proof, gate: session.gate };
}

/** One try, in a checkout of its own. With `keeps`, a kill leaves its work for `salvage`. */
export async function attempt(
  assignment: Assignment,
  session: string,
  keeps: boolean,
  cleanUp: AsyncDisposableStack,
): Promise<Attempt> {
  const { project, task, base } = assignment;
  const checkout = cleanUp.use(
    await IsolatedCheckout.create(project, session, base, branchOf(task.id)),
  );
  const note = {
    origin: checkout.origin,
    id: task.id,
    base,
    message: commitMessage(task, undefined),
  };
  const bus: EventBus = {
    emit(event) {
      // By its first request, the checkout has all earlier work.
      if (keeps && event.type === "request" && event.step === 1) {
        writeAtomic(join(checkout.folder, NOTE), JSON.stringify(note));
      }
      assignment.bus.emit(event);
    },
  };
  const { result, proof, gate } = await converse(checkout, session, { ...assignment, bus });
  const { commit, changed } = await committed(checkout, project, base, commitMessage(task, proof));
  const counts = commit && task.request.attempts
    ? await project.git.text(["diff-tree", "-r", "--numstat", base, commit])
    : "";
  const size = counts.split("\n").flatMap((line) => line.split("\t", 2)).reduce(
    (sum, lines) => sum + (Number(lines) || 0),
    0,
  );
  return { result: { ...result, changed }, proof, gate, commit, size };
}

const noteIn = (folder: string) =>
  noteSchema.safeParse(parseJson(readText(join(folder, NOTE)) ?? "")).data;

export function forgetNotes({ places }: Project, session: string): void {
  rmSync(join(checkoutsFolder(places), session, NOTE), { force: true });
}

/** Puts on its branch the work that each killed worker left, and removes those checkouts. */
export async function salvage(project: Project): Promise<void> {
  const folder = checkoutsFolder(project.places);
  const isOthers = (name: string) => {
    const origin = noteIn(join(folder, name))?.origin;
    return origin && origin !== project.git.top && stat(origin);
  };
  for await (const lease of Lease.abandoned(folder, (name) => !isOthers(name))) {
    const note = noteIn(lease.path);
    const checkout = new IsolatedCheckout(project, lease);
    try {
      const { commit } = note && note.origin === project.git.top
        ? await committed(checkout, project, note.base, note.message)
        : {};
      if (note && commit) await setBranch(project.git, note.id, commit);
      await checkout[Symbol.asyncDispose]();
    } catch {
      // Its work is kept for another try.
      lease.release();
    }
  }
}
