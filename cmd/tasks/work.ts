import * as z from "zod";
import {
  checked,
  count,
  EXIT_CODES,
  invalid,
  listed,
  messageOf,
  plain,
} from "../../lib/base/mod.ts";
import { gitTop } from "../../lib/git/mod.ts";
import { Patience, resolveEndpoint } from "../../lib/model/mod.ts";
import { checkPrices, Terra } from "../../lib/session/mod.ts";
import {
  Backlog,
  endedWith,
  endingOf,
  stateOf,
  type Task,
  type TaskState,
  TaskWorker,
  titleOf,
  type WorkerParts,
} from "../../lib/tasks/mod.ts";
import { type CommonFlags, jobsOf, terraOptions } from "../cli/flags.ts";
import { printError, report, write } from "../cli/io.ts";
import { interruption, starting } from "../cli/signals.ts";

const UNFINISHED = {
  "lost": "not delivered: it was cancelled, or given up for dead",
  "given back": "queued again, to go on where it was",
};

export const progressLines = (
  say: (line: string) => void,
): Pick<WorkerParts, "onStart" | "onEnd"> => ({
  onStart: ({ id, request }) => say(`${id}  started: ${titleOf(request)}`),
  onEnd: ({ id }, ending) =>
    say(`${id}  ${typeof ending === "string" ? UNFINISHED[ending] : endingOf(ending)}`),
});

/** What was run, what still waits and for what, and the next command. */
function summaryOf(ended: TaskState[], waiting: Task[]): string {
  const standingOf = ({ status, verification }: TaskState) =>
    (status === "unverified" && verification?.verdict) || status;
  const tally = [...Map.groupBy(ended, standingOf)].map(([status, { length }]) =>
    `${length} ${status.replace("_", " ")}`
  );
  const held = waiting.flatMap(({ id, request: { after } }) =>
    after ? `${id} waits for ${after}` : []
  );
  const next = waiting.length > held.length ? "terra work --until-empty" : "terra tasks review";
  return [
    `Ran ${count(ended.length, "task")}${tally.length > 0 ? `: ${tally.join(", ")}` : ""}.`,
    waiting.length > 0 &&
    `${waiting.length} still queued${held.length > 0 ? ` (${listed(held, 5)})` : ""}.`,
    `Next: ${next}`,
  ].filter(Boolean).join(" ");
}

export async function work(
  flags: CommonFlags & {
    jobs: string;
    untilEmpty?: boolean;
    maxWait: string;
    sync?: boolean;
    label?: string;
  },
): Promise<number> {
  const jobs = jobsOf(flags);
  const maxWait = checked(z.coerce.number().min(0).max(30 * 86_400), flags.maxWait, "--max-wait");
  const patience = new Patience(maxWait * 1000, (text) => printError(backlog.masker.mask(text)));
  const stop = interruption({ outlivesTerminal: true });
  if (flags.label && !flags.sync) throw invalid("--label is for --sync. Pass that too.");
  const forge = flags.sync ? await import("./forge.ts") : undefined;
  const reached = forge && await starting(stop, forge.reachForge(terraOptions(flags), stop));
  const terra = new Terra(reached?.options ?? terraOptions(flags));
  await using backlog = await starting(stop, Backlog.open(terra.repository));
  const { project } = backlog;
  gitTop(project.git);
  checkPrices(project);
  // A task may bring its own provider. The others should not all fail for want of one.
  const queued = async () =>
    (await backlog.list()).filter(({ status, request }) => status === "queued" && request.isolate);
  const waiting = await queued();
  const syncing = forge && reached && new forge.Syncing(reached.link, backlog, flags, stop);
  const needsProvider = !flags.untilEmpty || syncing ||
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
    patience,
    onStart: lines.onStart,
    onEnd(task, outcome) {
      lines.onEnd?.(task, outcome);
      syncing?.soon();
      if (typeof outcome === "object") ended.push(stateOf(endedWith(task, outcome)));
    },
    onTrouble: printError,
  });
  if (!flags.untilEmpty && waiting.length === 0) printError("Waiting for tasks. Ctrl-C stops.");
  const run = () => worker.run(stop, Boolean(flags.untilEmpty));
  await (syncing ? syncing.around(run) : run());
  const left = await queued().catch(() => []);
  report(flags, ended, () => summaryOf(ended, left));
  if (patience.givenUp.aborted) {
    printError(`${backlog.masker.mask(messageOf(patience.givenUp.reason))} The tasks stay queued.`);
    return EXIT_CODES.failed;
  }
  if (worker.spent) printError(`${worker.spent} The other tasks stay queued.`);
  if (stop.aborted) return EXIT_CODES.interrupted;
  if (worker.spent) return EXIT_CODES.limit;
  return syncing?.hasProblem ? EXIT_CODES.failed : EXIT_CODES.done;
}
