// The commands that reach a forge. Others load this only when they need it.
import { type EventBus, EXIT_CODES, invalid, messageOf, plain } from "../../lib/base/mod.ts";
import {
  addIssue,
  DEFAULT_LABEL,
  type ForgeLink,
  forgeNumber,
  type Happening,
  linkToForge,
  maskingToken,
  type PublishedTask,
  publishTask,
  requireToken,
  syncOnce,
} from "../../lib/forge/mod.ts";
import { Repository, type TerraOptions } from "../../lib/repository/mod.ts";
import { Backlog } from "../../lib/tasks/mod.ts";
import { type CommonFlags, terraOptions } from "../cli/flags.ts";
import { print, printError, printJson, report, write } from "../cli/io.ts";
import { interruption, starting } from "../cli/signals.ts";
import { requestOf, type TaskFlags, warnOfUncommitted } from "./request.ts";

const SYNC_EVERY_MS = 60_000;

type SyncFlags = CommonFlags & { label?: string };

function labelOf({ label = DEFAULT_LABEL }: SyncFlags): string {
  if (!label.trim() || label.includes(",")) throw invalid("--label takes the name of one label.");
  return label;
}

/** The link, and options by which all else masks its token. */
export async function reachForge(
  options: TerraOptions,
  signal: AbortSignal,
): Promise<{ link: ForgeLink; options: TerraOptions }> {
  const repository = new Repository(options);
  const bus: EventBus = {
    emit: (event) => void (event.type === "notice" && printError(event.text)),
  };
  const link = await linkToForge(repository, { bus, signal });
  requireToken(link);
  return { link, options: maskingToken(repository, link).options };
}

/** Every step can be repeated, so there is nothing to save at Ctrl-C. */
function withForge<T>(
  flags: CommonFlags,
  work: (link: ForgeLink, backlog: Backlog) => Promise<T>,
): Promise<T> {
  const signal = interruption();
  const run = async () => {
    const { link, options } = await reachForge(terraOptions(flags), signal);
    await using backlog = await Backlog.open(new Repository(options));
    return await work(link, backlog);
  };
  return starting(signal, run());
}

export function addFromIssue(typed: string, flags: TaskFlags): Promise<void> {
  const number = forgeNumber(typed, "--issue");
  return withForge(flags, async (link, backlog) => {
    const { id, notice } = await addIssue(link, backlog, number, requestOf("", flags));
    report(flags, { id }, () => id);
    if (notice) printError(notice);
    warnOfUncommitted(backlog);
  });
}

export function publishTasks(typed: string[], flags: CommonFlags): Promise<number> {
  return withForge(flags, async (link, backlog) => {
    const tasks: PublishedTask[] = [];
    for (const { task } of await backlog.findAll(typed)) {
      const outcome = await publishTask(link, backlog, task);
      tasks.push(outcome);
      if (!flags.asJson) print(`${outcome.id}  ${outcome.summary}`);
    }
    const status = tasks.find((one) => one.status !== "done")?.status ?? "done";
    if (flags.asJson) printJson({ status, tasks });
    return EXIT_CODES[status];
  });
}

const lineOf = ({ id, kind, url, summary }: Happening) =>
  id ? `${id}  ${summary}` : kind === "problem" ? `${url}: ${summary}` : summary;

export function syncTasks(flags: SyncFlags & TaskFlags): Promise<number> {
  const [label, template] = [labelOf(flags), requestOf("", flags)];
  return withForge(flags, async (link, backlog) => {
    const events: Happening[] = [];
    const onHappening = (happening: Happening) => {
      events.push(happening);
      if (!flags.asJson) (happening.kind === "problem" ? printError : print)(lineOf(happening));
    };
    await syncOnce(link, backlog, { label, template, onHappening });
    const status = events.some(({ kind }) => kind === "problem") ? "failed" : "done";
    if (flags.asJson) printJson({ status, events });
    else if (events.length === 0) print("Nothing is new.");
    return EXIT_CODES[status];
  });
}

/** Syncs beside a worker: each minute, and when it is told that a task has ended. */
export class Syncing {
  /** The last pass left something undone. */
  hasProblem = false;
  readonly #label: string;
  /** What the last pass said. A problem that lasts is told once. */
  #said = new Set<string>();
  #latest = Promise.resolve();
  #isPending = false;

  constructor(
    private readonly link: ForgeLink,
    private readonly backlog: Backlog,
    flags: SyncFlags,
    private readonly stop: AbortSignal,
  ) {
    this.#label = labelOf(flags);
  }

  /** If `mustWork`, a pass that cannot be made is an error. */
  async #pass(mustWork: boolean): Promise<void> {
    const earlier = this.#said;
    this.#said = new Set();
    this.hasProblem = false;

    const onHappening = (happening: Happening) => {
      const line = lineOf(happening);
      const lasts = ["problem", "passed_over"].includes(happening.kind) && earlier.has(line);
      if (!lasts) write(process.stderr, `${plain(line)}\n`);
      this.#said.add(line);
      this.hasProblem ||= happening.kind === "problem";
    };
    await syncOnce(this.link, this.backlog, { label: this.#label, template: {}, onHappening })
      .catch((error) => {
        if (this.stop.aborted) return;
        if (mustWork) throw error;
        onHappening({
          kind: "problem",
          id: null,
          url: this.link.forge.address.web,
          summary: messageOf(error),
        });
      });
  }

  /** A pass that begins after this call. Calls that come before it begins share it. */
  soon(): void {
    if (this.#isPending) return;
    this.#isPending = true;
    this.#latest = this.#latest.then(async () => {
      this.#isPending = false;
      if (!this.stop.aborted) await this.#pass(false);
    });
  }

  /** `work` returns when it has no task, or may take none. A pass after that may bring more. */
  async around(work: () => Promise<void>): Promise<void> {
    await this.#pass(true);
    const timer = setInterval(() => this.soon(), SYNC_EVERY_MS);
    try {
      let before;
      do {
        before = this.#latest;
        await work();
        await this.#latest;
      } while (this.#latest !== before);
    } finally {
      clearInterval(timer);
      await this.#latest;
    }
  }
}
