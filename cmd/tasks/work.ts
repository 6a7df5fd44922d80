import { clip, count, EXIT_CODES, plain } from "../../lib/base/mod.ts";
import { gitTop } from "../../lib/git/mod.ts";
import { resolveEndpoint } from "../../lib/model/mod.ts";
import { checkPrices, Terra } from "../../lib/session/mod.ts";
import {
  Backlog,
  stateOf,
  type TaskState,
  TaskWorker,
  type WorkerParts,
} from "../../lib/tasks/mod.ts";
import { type CommonFlags, jobsOf, terraOptions } from "../cli/flags.ts";
import { printError, report, write } from "../cli/io.ts";
import { interruption, starting } from "../cli/signals.ts";
import { endingOf } from "./wording.ts";

export const progressLines = (
  say: (line: string) => void,
): Pick<WorkerParts, "onStart" | "onEnd"> => ({
  onStart: ({ id, request }) => say(`${id}  started: ${clip(request.task, 70)}`),
  onEnd: ({ id }, outcome) =>
    say(
      `${id}  ${
        outcome ? endingOf(outcome) : "not delivered: it was cancelled, or given up for dead"
      }`,
    ),
});

export async function work(
  flags: CommonFlags & { jobs: string; untilEmpty?: boolean },
): Promise<number> {
  const jobs = jobsOf(flags);
  const stop = interruption();
  const terra = new Terra(terraOptions(flags));
  await using backlog = await starting(stop, Backlog.open(terra.repository));
  const { project } = backlog;
  gitTop(project.git);
  checkPrices(project);
  // A task may bring its own provider. The others should not all fail for want of one.
  const waiting = (await backlog.list()).filter(({ status, request }) =>
    status === "queued" && request.isolate
  );
  const needsProvider = !flags.untilEmpty ||
    waiting.some(({ request: { local } }) => !local?.script && !local?.provider);
  if (needsProvider && !flags.script) resolveEndpoint(project.settings.provider);
  project.notices.forEach(printError);

  const ended: TaskState[] = [];
  const lines = progressLines((line) => write(process.stderr, `${plain(line)}\n`));
  const worker = new TaskWorker({
    backlog,
    jobs,
    terra,
    limits: { max_cost: flags.maxCost ? project.settings.limits.max_cost : undefined },
    onStart: lines.onStart,
    onEnd(task, outcome) {
      lines.onEnd?.(task, outcome);
      if (outcome) ended.push(stateOf({ ...task, ...outcome, status: outcome.result.status }));
    },
    onTrouble: printError,
  });
  if (!flags.untilEmpty && waiting.length === 0) printError("Waiting for tasks. Ctrl-C stops.");
  await worker.run(stop, Boolean(flags.untilEmpty));

  const tally = [...Map.groupBy(ended, ({ status }) => status)].map(([status, { length }]) =>
    `${length} ${status.replace("_", " ")}`
  );
  report(
    flags,
    ended,
    () =>
      `Ran ${count(ended.length, "task")}${
        tally.length > 0 ? `: ${tally.join(", ")}` : ""
      }. See: terra tasks list`,
  );
  if (worker.spent) printError(`${worker.spent} The other tasks stay queued.`);
  if (stop.aborted) return EXIT_CODES.interrupted;
  return worker.spent ? EXIT_CODES.limit : EXIT_CODES.done;
}
