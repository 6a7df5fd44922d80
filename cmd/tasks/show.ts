import { join } from "node:path";
import { invalid, plain, stat, TerraError } from "../../lib/base/mod.ts";
import { CheckoutFiles } from "../../lib/checkout/mod.ts";
import { changesBetween, commitTree } from "../../lib/git/mod.ts";
import {
  type Backlog,
  checkoutsOf,
  keptFilesOf,
  type Overview,
  overviewOf,
  type Position,
  positionOf,
  stateOf,
  type Task,
  TaskRefs,
} from "../../lib/tasks/mod.ts";
import type { Project } from "../../lib/workspace/mod.ts";
import type { CommonFlags } from "../cli/flags.ts";
import { print, printError, printJson, report, write } from "../cli/io.ts";
import { diffLines } from "../render/changes.ts";
import { type Style, styleFor } from "../render/style.ts";
import { jsonOf } from "./list.ts";
import { openBacklog } from "./request.ts";
import { detailsOf } from "./wording.ts";

export async function show(id: string, flags: CommonFlags & { markdown?: boolean }): Promise<void> {
  if (flags.asJson && flags.markdown) throw invalid("Choose --as-json or --markdown.");
  await using backlog = await openBacklog(flags);
  const { task } = await backlog.find(id);
  if (task.status === "interrupted") await backlog.tidy();
  if (flags.markdown) return print((await import("../../lib/forge/mod.ts")).reportOf(task));
  const [overview] = await overviewOf(backlog, [task]) as [Overview];
  const kept = placesOfWork(backlog.project, task);
  report(
    flags,
    { ...jsonOf(overview), kept },
    () => detailsOf(overview, kept),
  );
}

/** Where it has work that is not on its branch. */
function placesOfWork({ places, git }: Project, task: Task): string[] {
  const checkouts = task.status === "running"
    ? []
    : checkoutsOf(places, task.id).map(({ folder }) => join(folder, "files"));
  const refs = TaskRefs.of(git, task);
  const offBranch = task.delivery?.commit && refs.latest && refs.latest !== refs.branchTip &&
    !(refs.branchTip && !refs.isOwn(refs.branchTip));
  return [
    ...checkouts,
    ...[keptFilesOf(places, task.id)].filter((folder) => stat(folder)),
    ...offBranch ? [`commit ${refs.latest?.slice(0, 12)}`] : [],
  ];
}

/** The two trees of a task's change. One that runs here has its files as they are this moment. */
async function treesOf(backlog: Backlog, task: Task): Promise<Position | undefined> {
  const { project, project: { git } } = backlog;
  const [live] = checkoutsOf(project.places, task.id);
  if (live) {
    const tree = await new CheckoutFiles(project, live.folder).peek(backlog.masker).catch(() =>
      undefined
    );
    if (tree) {
      return {
        base: live.base,
        tip: await commitTree(git, { tree, parents: [live.base], message: "So far" }),
      };
    }
  }
  const position = await positionOf(git, task);
  const commit = task.delivery?.commit;
  if (!position && commit) {
    throw new TerraError(
      `Its commit ${commit.slice(0, 12)} is missing from this clone. Fetch its base.`,
    );
  }
  return position;
}

export const coloured = (patch: string, style: Style): string => diffLines(patch, style).join("\n");

export async function diffOfTask(backlog: Backlog, task: Task, how = "--patch"): Promise<string> {
  const trees = await treesOf(backlog, task);
  const args = trees &&
    ["diff-tree", "-r", "--relative", "--find-renames", how, trees.base, trees.tip];
  return args
    ? (await backlog.project.git.call(["-c", "core.quotePath=false", ...args])).toString()
    : "";
}

export async function diff(
  id: string,
  flags: CommonFlags & { stat?: boolean; resolution?: boolean },
): Promise<void> {
  await using backlog = await openBacklog(flags);
  const { task } = await backlog.find(id);
  if (flags.asJson) {
    const trees = await treesOf(backlog, task);
    const files = trees ? await changesBetween(backlog.project.git, trees.base, trees.tip) : [];
    return printJson({ ...stateOf(task), files, resolution: task.delivery?.resolution ?? null });
  }
  const text = flags.resolution
    ? task.delivery?.resolution?.diff
    : await diffOfTask(backlog, task, flags.stat ? "--stat" : undefined);
  if (!text) {
    return printError(
      `The task ${task.id} has ${
        flags.resolution ? "had no conflict resolved" : "no change so far"
      }.`,
    );
  }
  write(
    process.stdout,
    `${process.stdout.isTTY ? coloured(text, styleFor(process.stdout)) : plain(text).trimEnd()}\n`,
  );
}
