import { copyFileSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { type EventBus, type Receipt, type Result, stat } from "../base/mod.ts";
import { type Places, storeFolder } from "../config/mod.ts";
import { logPath } from "../log/mod.ts";
import type { TerraOptions } from "../repository/mod.ts";
import type { Terra } from "../session/mod.ts";
import { faultOfFolder, folderStage } from "./folder_task.ts";
import { faultOfMined, minedStage } from "./mined_task.ts";
import { isNeedlessRefusal, type Trial } from "./results.ts";
import type { Stage } from "./stage.ts";
import { type EvalTask, isMined } from "./tasks.ts";

/** One try of one task. */
export interface TrialPlan {
  task: EvalTask;
  /** As `--model` gave it. */
  model: string | undefined;
  repeat: number;
}

/** What is wrong with a task, if anything. */
export const faultOf = (
  task: EvalTask,
  options: TerraOptions,
  signal: AbortSignal,
): Promise<string | null> =>
  isMined(task) ? faultOfMined(task, options, signal) : faultOfFolder(task, options, signal);

/**
 * To Terra's home, where no later trial can read it, and where it is not among the user's own
 * sessions.
 */
function putAway(places: Places, session: string | null, keeps: boolean): string | null {
  const log = logPath(storeFolder(places), `${session}`);
  const kept = keeps && stat(log) ? join(places.terraHome, "evals", `${session}.jsonl`) : null;
  if (kept) {
    mkdirSync(join(places.terraHome, "evals"), { recursive: true, mode: 0o700 });
    copyFileSync(log, kept);
  }
  rmSync(log, { force: true });
  return kept;
}

async function converse(
  terra: Terra,
  { repository, goal, prepare }: Stage,
  prompt: string,
  signal: AbortSignal,
) {
  let receipt: Receipt | undefined;
  const bus: EventBus = {
    emit: (event) => void (receipt = event.type === "receipt" ? event.receipt : receipt),
  };
  await using session = await terra.openSession({ repository, bus, ownScript: true });
  await prepare?.(session);
  const result: Result = await session.send(prompt, { signal, goal });
  return { ...result, model: session.model.name, cost: receipt?.cost ?? null };
}

/**
 * Gives the task to the agent as a goal, with an empty memory, and then judges the result apart
 * from Terra's verdict.
 */
export async function runTrial(
  plan: TrialPlan,
  terra: Terra,
  playsGold: boolean,
  signal: AbortSignal,
): Promise<Trial> {
  const { task, repeat } = plan;
  const given = terra.options;
  const options = {
    ...given,
    ...playsGold && { provider: "dry-run", script: undefined },
    model: plan.model,
    maxSeconds: given.maxSeconds ?? task.timeout_secs,
    forgetful: true,
  };
  await using stage = isMined(task)
    ? await minedStage(task, options, playsGold)
    : folderStage(task, options, playsGold);
  const started = performance.now();
  const { status, steps, usage, refused, error, verification, ...rest } = await converse(
    terra,
    stage,
    task.prompt,
    signal,
  );
  const seconds = Math.round((performance.now() - started) / 100) / 10;
  const session = putAway(stage.repository.places, rest.session, !playsGold);
  signal.throwIfAborted();
  const success = await stage.isSolved(signal);
  return {
    id: task.id,
    category: task.category,
    model: plan.model ?? rest.model,
    repeat,
    success,
    status,
    verdict: verification?.verdict ?? null,
    false_claim: status === "done" && !success,
    needless_refusal: isNeedlessRefusal({ status, success }),
    refused_claims: refused.filter(({ cage }) => cage === "verification").length,
    steps,
    tokens: usage.input + usage.output,
    cost: rest.cost,
    seconds,
    session,
    error,
  };
}
