import type { Spending } from "../agent/mod.ts";
import { addUsage, failure, hashOf, type Result, usageSince } from "../base/mod.ts";
import type { IsolatedCheckout } from "../checkout/mod.ts";
import type { Gate, Proof } from "../log/mod.ts";
import type { Patience } from "../model/mod.ts";
import type { Session, SessionStart, Terra } from "../session/mod.ts";
import type { Project } from "../workspace/mod.ts";
import { briefingOf } from "./briefing.ts";
import { lastInstallIn, restoreFiles, restoreInstalled } from "./kept.ts";
import type { Start } from "./position.ts";
import { checksOfMerged, heldGoalOf, type Provers } from "./proving.ts";
import type { SharedStarts } from "./shared_starts.ts";
import type { Queue, Task } from "./task.ts";

const GO_ON = "Go on with the task.";
const RESOLVE = "Resolve the conflicts, so that no marks are left and the checks pass.";
const LOOK_FOR_WORDS_MS = 400;

/** What the sessions of one task are opened with. */
export interface Workshop extends Provers {
  terra: Terra;
  spending: Spending;
  patience?: Patience;
  starts?: SharedStarts;
  /** A person's chat, in place of the model's work alone. */
  chat?: {
    frontend: Pick<SessionStart, "bus" | "approver">;
    talk(session: Session): Promise<void>;
  };
}

export interface Assignment extends Workshop {
  project: Project;
  task: Task;
  queue: Queue;
  start: Start;
}

export interface Worked {
  result: Result;
  proof?: Proof;
  /** That verdict is about other files than those that are there now. */
  isStale?: boolean;
  gate?: Gate;
  cost?: number;
  editsOutside: string[];
  /** When the checkout had all that it was lent. */
  readyAt: number;
}

/** Known before it starts, so that a session can be resumed whenever its worker dies. */
export const sessionOf = (id: string, attempt: number): string =>
  hashOf(`${id} ${attempt}`).slice(0, 12);

export const wordsKey = (): string => `say ${crypto.randomUUID()}`;

/** Hands the session what `tasks say` has left for it. */
function listenForWords(
  session: Session,
  { queue: { notes }, task: { id } }: Assignment,
): Disposable {
  const heard = new Set<string>();
  const look = async () => {
    for (const [key, words] of Object.entries(await notes.get(id))) {
      if (!key.startsWith("say ") || heard.has(key)) continue;
      heard.add(key);
      session.steer(String(words));
      await notes.set(id, key, undefined);
    }
  };
  const timer = setInterval(() => look().catch(() => {}), LOOK_FOR_WORDS_MS);
  return { [Symbol.dispose]: () => clearInterval(timer) };
}

async function workAlone(session: Session, assignment: Assignment): Promise<Result> {
  const { project, task: { request }, start, backlog, signal } = assignment;
  const goal = heldGoalOf(request, await checksOfMerged(backlog));
  const given = request.again?.words ?? "";
  const words = start.conflicts.length > 0 ? `${RESOLVE} ${given}`.trim() : given;
  const begins = session.isNew || request.again?.hasNewGoal || (!goal.onlyHeld && !session.goal);
  using _listening = listenForWords(session, assignment);
  session.inform(briefingOf(project.git, start));
  if (!begins && given) session.answerAll(given);
  let result = begins
    ? await session.send(`${request.task}\n\n${words}`.trim(), {
      signal,
      goal,
      attached: request.attached,
    })
    : await session.send(words || GO_ON, { signal });
  // Words that came during the last step are not too late.
  for (
    let late = session.takeUnread();
    late.length > 0 && !signal.aborted;
    late = session.takeUnread()
  ) {
    const { usage, steps } = result;
    result = await session.send(late.join("\n"), { signal });
    result = { ...result, usage: addUsage(usage, result.usage), steps: steps + result.steps };
  }
  return result;
}

/** One session's work in a checkout. `onReady` is called once that has all earlier work. */
export async function work(
  assignment: Assignment,
  checkout: IsolatedCheckout,
  id: string,
  onReady: () => void,
): Promise<Worked> {
  const { terra, repository, spending, patience, starts, chat, project, task, start } = assignment;
  const installs = restoreInstalled(project, [
    ...start.below.map((one) => one.id).toReversed(),
    task.id,
  ], checkout.top);
  await using session = await terra.openSession({
    repository: repository.within(checkout),
    spending,
    patience,
    shareStart: starts?.among([
      start.base,
      installs,
      lastInstallIn(checkout.origin),
      task.request.local,
    ]),
    id,
    bus: assignment.bus,
    ownScript: true,
    ...chat?.frontend,
  });
  const { earlier } = start;
  if (task.request.again) {
    await session.takeOver(async () => {
      if (earlier) await checkout.files.moveTo(earlier);
      restoreFiles(project.places, task.id, checkout.top);
    });
  }
  await session.ready();
  const readyAt = Date.now();
  onReady();

  const [costBefore, usedBefore] = [spending.cost, spending.used];
  await chat?.talk(session);
  const result = chat
    ? {
      ...failure("done", ""),
      error: null,
      answer: session.lastReply,
      session: id,
      usage: usageSince(spending.used, usedBefore),
    }
    : await workAlone(session, assignment);
  const { proof, gate, editsOutside } = session;
  const isStale = Boolean(chat) && !session.isProofCurrent;
  return { result, proof, gate, editsOutside, isStale, readyAt, cost: spending.cost - costBefore };
}
