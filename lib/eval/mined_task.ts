import { join, resolve } from "node:path";
import { invalid, Masker, writeAtomic } from "../base/mod.ts";
import type { CheckRun } from "../log/mod.ts";
import { passes, passesOf } from "../proof/mod.ts";
import type { TerraOptions } from "../repository/mod.ts";
import { Past } from "./past.ts";
import { lastWordsOf, type Stage } from "./stage.ts";
import { checkOf, type MinedTask } from "./tasks.ts";

async function pastOf(task: MinedTask, options: TerraOptions): Promise<Past> {
  const folder = resolve(task.folder, task.mined.project);
  const past = await Past.open(folder, checkOf(task), options);
  if (
    past.project.git.commitOf(task.mined.commit) && past.project.git.commitOf(task.mined.parent)
  ) return past;
  throw invalid(
    `${folder} lacks the commits of the task ${task.id}. Fetch them, or mine the tasks again.`,
  );
}

function solves(run: CheckRun, { mined: { fixes, known_failures } }: MinedTask): boolean {
  return passes(run, new Set(known_failures)) && new Set(fixes).isSubsetOf(passesOf(run));
}

export async function faultOfMined(
  task: MinedTask,
  options: TerraOptions,
  signal: AbortSignal,
): Promise<string | null> {
  const { mined: { commit, parent }, timeout_secs } = task;
  const past = await pastOf(task, options);
  if (solves(await past.run(await past.withTestsOf(commit, parent), timeout_secs, signal), task)) {
    return "the baseline does not fail";
  }
  const run = await past.run(commit, timeout_secs, signal);
  return solves(run, task) ? null : `the gold solution fails: ${lastWordsOf(run)}`;
}

/**
 * The agent gets the commit's parent, and no other commit. The commit's tests come only when it is
 * judged.
 */
export async function minedStage(
  task: MinedTask,
  options: TerraOptions,
  playsGold: boolean,
): Promise<Stage> {
  const { commit, parent, known_failures } = task.mined;
  const past = await pastOf(task, options);
  await using resources = new AsyncDisposableStack();
  const checkout = resources.use(await past.checkOut(parent));
  await checkout.seal(parent);
  const script = playsGold ? join(checkout.folder, "gold.jsonl") : options.script;
  if (playsGold && script) writeAtomic(script, '{"text":"Done."}\n'.repeat(3));
  const repository = past.repository.withOptions({ script }).within(checkout);
  const owned = resources.move();
  return {
    repository,
    goal: {
      check: past.command,
      knownFailures: known_failures.length > 0,
      requireProof: playsGold,
    },
    prepare: playsGold
      ? (session) => session.takeOver(() => checkout.files.moveTo(commit))
      : undefined,
    async isSolved(signal) {
      const judged = await past.withTestsOf(
        commit,
        (await checkout.files.stage(new Masker())).tree,
      );
      return solves(await past.run(judged, task.timeout_secs, signal), task);
    },
    [Symbol.asyncDispose]: () => owned.disposeAsync(),
  };
}
