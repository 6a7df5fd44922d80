import { EXIT_CODES, invalid, messageOf, type Status, statusOf } from "../../lib/base/mod.ts";
import { gitTop, readHead } from "../../lib/git/mod.ts";
import { Terra } from "../../lib/session/mod.ts";
import {
  acceptTask,
  Backlog,
  type Desk,
  endingOf,
  mergeTask,
  NotMerged,
  publishedIn,
  type Task,
  taskHistory,
  type TaskRequest,
  updateTask,
} from "../../lib/tasks/mod.ts";
import { type CommonFlags, terraOptions } from "../cli/flags.ts";
import { print, printError, printJson } from "../cli/io.ts";
import { interruption } from "../cli/signals.ts";
import { progressScreen } from "../render/progress.ts";
import { renderer } from "../render/renderer.ts";

/** Runs `act` on each task in turn, with its progress on the error stream, until Ctrl-C. */
async function forEach<Done extends { id: string; status: Status; summary: string }>(
  flags: CommonFlags,
  choose: (backlog: Backlog) => Promise<Task[]>,
  act: (task: Task, desk: Desk) => Promise<Done>,
): Promise<number> {
  const terra = new Terra(terraOptions(flags));
  await using backlog = await Backlog.open(terra.repository);
  gitTop(backlog.project.git);
  const tasks = await choose(backlog);
  const screen = progressScreen(process.stderr, false);
  const desk = { terra, backlog, bus: renderer(screen), signal: interruption() };
  const outcomes: Done[] = [];
  for (const task of tasks) {
    const outcome = await act(task, desk).catch((error) =>
      desk.signal.aborted ? undefined : Promise.reject(error)
    );
    screen.endLine();
    if (!outcome) break;
    outcomes.push(outcome);
    if (!flags.asJson) print(`${outcome.id}  ${outcome.summary}`);
  }
  const status = desk.signal.aborted
    ? "interrupted"
    : outcomes.find((one) => one.status !== "done")?.status ?? "done";
  if (flags.asJson) printJson({ status, tasks: outcomes });
  return EXIT_CODES[status];
}

const named = (ids: string[]) => async (backlog: Backlog) =>
  (await backlog.findAll(ids)).map(({ task }) => task);

/** A task is younger than the one that it comes after, so the queue's order respects that. */
async function allThatPassed(backlog: Backlog): Promise<Task[]> {
  const { git } = backlog.project;
  const { merged, reverted } = taskHistory(git);
  const [, here] = readHead(git).split(" ");
  const isForHere = ({ branch = here }: TaskRequest) =>
    branch === here || !git.commitOf(`refs/heads/${branch}`);
  const notes = await backlog.notes();
  // One that has a pull request is merged there, or was turned down.
  const isOnForge = (id: string) =>
    publishedIn(notes.get(id)).pull?.number ?? publishedIn(notes.get(id)).ended;
  const passed = (await backlog.list()).filter(({ id, status, delivery, request }) =>
    status === "done" && delivery?.commit && !merged.includes(id) && !reverted.includes(id) &&
    isForHere(request) && !isOnForge(id)
  );
  if (passed.length === 0) {
    printError("No task that passed waits to be merged here. See: terra tasks list");
  }
  return passed;
}

export function merge(
  ids: string[],
  flags: CommonFlags & { all?: boolean; resolve?: boolean; force?: boolean },
): Promise<number> {
  if (Boolean(flags.all) === ids.length > 0) {
    throw invalid("Name the tasks to merge, or pass --all.");
  }
  const how = { force: flags.force, resolves: flags.resolve };
  return forEach(
    flags,
    flags.all ? allThatPassed : named(ids),
    (task, desk) => mergeTask(task, { ...desk, ...how }),
  );
}

/** The line for a task that was worked on by hand, or for why it stands as it did. */
export async function outcomeOf(
  { id }: Task,
  lead: string,
  doing: Promise<Task>,
  signal: AbortSignal,
) {
  try {
    const { result, delivery } = await doing;
    const ending = result ? endingOf({ result, delivery }) : "";
    return {
      id,
      status: result?.status ?? "done",
      verification: result?.verification ?? null,
      summary: `${lead}. ${ending}`,
    };
  } catch (error) {
    signal.throwIfAborted();
    const status = error instanceof NotMerged
      ? error.status
      : statusOf(error) === "invalid"
      ? "invalid"
      : "needs_input";
    return {
      id,
      status: status as Status,
      verification: null,
      summary: `It stands as it did. ${messageOf(error)}`,
    };
  }
}

export const update = (ids: string[], flags: CommonFlags): Promise<number> =>
  forEach(
    flags,
    named(ids),
    (task, desk) => outcomeOf(task, "Up to date", updateTask(task.id, desk), desk.signal),
  );

export const accept = (id: string, flags: CommonFlags): Promise<number> =>
  forEach(
    flags,
    named([id]),
    (task, desk) => outcomeOf(task, "Accepted", acceptTask(task.id, desk), desk.signal),
  );
