import { EXIT_CODES, invalid, TerraError } from "../../lib/base/mod.ts";
import { resolveEndpoint } from "../../lib/model/mod.ts";
import { Terra } from "../../lib/session/mod.ts";
import { Backlog, endedWith, newTaskId, stateOf, TaskWorker } from "../../lib/tasks/mod.ts";
import { resumeOf, terraOptions } from "../cli/flags.ts";
import { print, printError, printJson } from "../cli/io.ts";
import { progressScreen } from "../render/progress.ts";
import { renderer } from "../render/renderer.ts";
import { interruption, starting } from "../cli/signals.ts";
import { requestOf, type TaskFlags, warnOfUncommitted } from "./request.ts";
import { nextStep } from "./wording.ts";

/**
 * One isolated task, now. It is in the backlog like any other, so that it can be merged or retried.
 */
export async function runNow(
  task: string,
  attached: string,
  flags: TaskFlags & { events?: boolean; schema?: string; image?: string[] },
): Promise<number> {
  if (flags.schema || flags.image || resumeOf(flags)) {
    throw invalid(
      "An isolated task has a session of its own, and takes no --schema or --image. To go on with one: terra tasks retry ID",
    );
  }
  const stop = interruption();
  const terra = new Terra(terraOptions(flags));
  await using backlog = await starting(stop, Backlog.open(terra.repository));
  const request = await backlog.prepare({ ...requestOf(task, flags), attached });
  if (!flags.script) resolveEndpoint(backlog.project.settings.provider);
  warnOfUncommitted(backlog);
  const claim = await backlog.local.addAndClaim(newTaskId(), request);
  if (!claim) throw new TerraError("The task could not be queued.");
  const bus = flags.events ? { emit: printJson } : renderer(progressScreen(process.stderr, false));
  const worker = new TaskWorker({
    backlog,
    jobs: 1,
    terra,
    limits: {},
    onEvent: (_, event) => bus.emit(event),
    onTrouble: printError,
  });
  const outcome = await worker.start(claim, backlog.local, stop);
  if (typeof outcome === "string") {
    throw new TerraError(`The task ${claim.task.id} did not end here. See: terra tasks list`);
  }
  const ended = endedWith(claim.task, outcome);
  const state = stateOf(ended);
  if (flags.events) printJson({ type: "result", result: state });
  else if (flags.asJson) printJson(state);
  else if (state.answer) print(state.answer.trim());
  const next = nextStep(ended);
  printError(
    [state.error, state.branch && `The change is on ${state.branch}.`, next && `Next: ${next}`]
      .filter(Boolean).join(
        " ",
      ) || "Nothing was changed.",
  );
  return EXIT_CODES[outcome.result.status];
}
