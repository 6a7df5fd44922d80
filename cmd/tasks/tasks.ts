import { clip, count, EXIT_CODES, invalid, readText, TerraError } from "../../lib/base/mod.ts";
import { changesBetween, gitTop } from "../../lib/git/mod.ts";
import { Repository } from "../../lib/repository/mod.ts";
import {
  Backlog,
  branchOf,
  isFinished,
  type Merged,
  mergedTasks,
  mergeTask,
  parseTaskList,
  stateOf,
  type Task,
} from "../../lib/tasks/mod.ts";
import { type CommonFlags, terraOptions } from "../cli/flags.ts";
import { print, printError, printJson, readStdin, report, table, write } from "../cli/io.ts";
import { interruption } from "../cli/signals.ts";
import { patch } from "../render/changes.ts";
import { progressScreen } from "../render/progress.ts";
import { renderer } from "../render/renderer.ts";
import { styleFor } from "../render/style.ts";
import { requestOf, settingsOf, type TaskFlags, warnOfUncommitted } from "./request.ts";
import { detailsOf, reportOf, standingOf } from "./wording.ts";

const open = (flags: CommonFlags) => Backlog.open(new Repository(terraOptions(flags)));

async function listIn(file: string): Promise<ReturnType<typeof parseTaskList>> {
  const text = file === "-"
    ? (await readStdin(8, { fatal: true })).replace(/\r\n?/g, "\n")
    : readText(file, 8);
  if (text === undefined) {
    throw invalid(`There is no file ${file}. Give --from a Markdown list or JSON Lines.`);
  }
  return parseTaskList(text, file);
}

export async function add(words: string[], flags: TaskFlags & { from?: string }): Promise<void> {
  const task = words.join(" ").trim();
  if (Boolean(task) === Boolean(flags.from)) {
    throw invalid(
      'Give one task, as in terra tasks add "fix the parser", or a list with --from FILE.',
    );
  }
  const tasks = flags.from ? await listIn(flags.from) : [{ task }];
  await using backlog = await open(flags);
  const ids = await backlog.add(tasks.map((own) => ({ ...requestOf(own.task, flags), ...own })));
  warnOfUncommitted(backlog);
  report(flags, flags.from ? { id: ids[0], ids } : { id: ids[0] }, () => ids.join("\n"));
  if (!flags.asJson && process.stderr.isTTY) {
    printError(`Queued ${count(ids.length, "task")}. To run what waits: terra work --until-empty`);
  }
}

export async function list(flags: CommonFlags): Promise<void> {
  await using backlog = await open(flags);
  const tasks = await backlog.list();
  const merged = mergedTasks(backlog.project.git);
  const rows = tasks.map((
    task,
  ) => [task.id, standingOf(task, merged), clip(task.request.task, 60)]);
  const states = tasks.map((task) => ({ ...stateOf(task), merged: merged.includes(task.id) }));
  report(
    flags,
    states,
    () => table(rows) || 'There are no tasks. Queue one with: terra tasks add "TASK"',
  );
}

export async function show(id: string, flags: CommonFlags & { markdown?: boolean }): Promise<void> {
  if (flags.asJson && flags.markdown) throw invalid("Choose --as-json or --markdown.");
  await using backlog = await open(flags);
  const { task } = await backlog.find(id);
  const merged = mergedTasks(backlog.project.git).includes(task.id);
  report(
    flags,
    { ...stateOf(task), merged },
    () => flags.markdown ? reportOf(task) : detailsOf(task, merged),
  );
}

export async function diff(id: string, flags: CommonFlags): Promise<void> {
  await using backlog = await open(flags);
  const { task } = await backlog.find(id);
  const { git } = backlog.project;
  const { base, commit } = task.delivery ?? {};
  if (commit && !git.commitOf(commit)) {
    throw new TerraError(
      `Its commit ${commit.slice(0, 12)} is missing from this clone. Fetch its base.`,
    );
  }
  const files = base && commit
    ? await changesBetween(git, base, git.commitOf(`refs/heads/${branchOf(task.id)}`) ?? commit)
    : [];
  if (flags.asJson) printJson({ ...stateOf(task), files });
  else if (files.length === 0) printError(`The task ${task.id} has delivered no change.`);
  else write(process.stdout, `${patch(files, styleFor(process.stdout))}\n`);
}

export async function merge(
  ids: string[],
  flags: CommonFlags & { force?: boolean },
): Promise<number> {
  const repository = new Repository(terraOptions(flags));
  await using backlog = await Backlog.open(repository);
  gitTop(backlog.project.git);
  const tasks: Task[] = [];
  for (const id of ids) tasks.push((await backlog.find(id)).task);
  const screen = progressScreen(process.stderr, false);
  const parts = {
    repository,
    backlog,
    force: Boolean(flags.force),
    bus: renderer(screen),
    signal: interruption(),
  };
  const outcomes: Merged[] = [];
  for (const task of tasks) {
    const outcome = await mergeTask(task, parts).catch((error) =>
      parts.signal.aborted ? undefined : Promise.reject(error)
    );
    screen.endLine();
    if (!outcome) break;
    outcomes.push(outcome);
    if (!flags.asJson) print(`${outcome.id}  ${outcome.summary}`);
  }
  const status = parts.signal.aborted
    ? "interrupted"
    : outcomes.find((one) => one.status !== "done")?.status ?? "done";
  if (flags.asJson) printJson({ status, tasks: outcomes });
  return EXIT_CODES[status];
}

export async function retry(id: string, words: string[], flags: CommonFlags): Promise<void> {
  await using backlog = await open(flags);
  const task = await backlog.retry(id, words.join(" ").trim(), settingsOf(flags));
  report(
    flags,
    { id: task.id },
    () => `Queued ${task.id} again. To run it: terra work --until-empty`,
  );
}

export async function cancel(id: string, flags: CommonFlags): Promise<void> {
  await using backlog = await open(flags);
  const { task, queue } = await backlog.find(id);
  if (isFinished(task)) {
    throw invalid(
      `The task ${task.id} has ended already. To remove it: terra tasks drop ${task.id}`,
    );
  }
  await queue.cancel(task.id);
  for (let waited = 0; waited < 100 && (await queue.get(task.id))?.status === "running"; waited++) {
    await Bun.sleep(100);
  }
  report(flags, { id: task.id }, () => `Cancelled ${task.id}.`);
}

export async function drop(id: string, flags: CommonFlags): Promise<void> {
  await using backlog = await open(flags);
  const { id: dropped, delivery } = await backlog.drop(id);
  report(
    flags,
    { id: dropped },
    () =>
      `Dropped ${dropped}${
        delivery?.commit ? `, and its branch (it was ${delivery.commit.slice(0, 12)})` : ""
      }.`,
  );
}
