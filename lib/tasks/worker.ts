import { join } from "node:path";
import { type Limits, Spending } from "../agent/mod.ts";
import { type EventBus, failure, messageOf, stat, statusOf, type TerraEvent } from "../base/mod.ts";
import type { Approver } from "../executor/mod.ts";
import type { Patience } from "../model/mod.ts";
import { Repository, type TerraOptions } from "../repository/mod.ts";
import type { Terra } from "../session/mod.ts";
import type { Backlog } from "./backlog.ts";
import { isDiskShort } from "./full_disk.ts";
import { mergedTasks } from "./history.ts";
import { liveThrough, type TryEnding } from "./life_cycle.ts";
import { goalOf } from "./proving.ts";
import { SharedStarts } from "./shared_starts.ts";
import { type Claim, cutShort, type Queue, type Task } from "./task.ts";

const LOOK_AGAIN_MS = 300;
/** Tasks that start together stay in step, and then all want the processor at once. */
const STAGGER_MS = 200;

const LOOK_AT_HISTORY_MS = 3000;

/** The process's options, with those that the task brought, in the folder where it was added. */
export function repositoryFor(
  { request: { isolate, settings, local, folder = "" } }: Task,
  terra: Terra,
  { project: { git, places } }: Backlog,
  overrides: TerraOptions = {},
): Repository {
  const wanted = isolate && git.top ? join(git.top, folder) : places.cwd;
  const own = { ...terra.options, ...overrides, ...local, ...settings };
  return new Repository({ ...own, folder: stat(wanted)?.isDirectory() ? wanted : places.cwd });
}

export interface WorkerParts {
  backlog: Backlog;
  terra: Terra;
  jobs: number;
  /** What all the tasks together may spend. By default, the limits in the settings. */
  limits?: Limits;
  /** Without it, trouble with the provider ends a task. */
  patience?: Patience;
  onStart?(task: Task): void;
  onEnd?(task: Task, ending: TryEnding): void;
  onEvent?(task: Task, event: TerraEvent): void;
  onTrouble(text: string): void;
  /** Only a worker that can put questions to someone takes the tasks that run in place. */
  approverFor?(task: Task): Approver;
}

/** Takes tasks from the backlog, and runs several at a time. */
export class TaskWorker {
  readonly #running = new Map<Task, { done: Promise<unknown>; stop: AbortController }>();
  #wake = () => {};
  /**
   * Their work is over, so the next task need not wait while they are committed and cleared away.
   */
  readonly #delivering = new Set<Task>();
  #onFirstRequest = () => {};
  readonly #starts = new SharedStarts();
  #merged = { at: 0, ids: [] as string[] };
  #trouble = "";

  constructor(private readonly parts: WorkerParts) {}

  /** The limit that keeps it from taking more tasks, if any. */
  get spent(): string | undefined {
    return this.parts.terra.spending.exceeded(this.parts.limits ?? {});
  }

  /** There may be a new task. */
  wake(): void {
    this.#wake();
  }

  /** Settles when that task has ended, if it runs here. */
  async stop(id: string): Promise<void> {
    const [, running] = [...this.#running].find(([task]) => task.id === id) ?? [];
    running?.stop.abort();
    await running?.done;
  }

  /** Until it is interrupted or gives up on the provider; with `untilEmpty`, until no task can be taken. */
  async run(interrupt: AbortSignal, untilEmpty: boolean): Promise<void> {
    const { backlog, jobs, patience } = this.parts;
    const stop = AbortSignal.any([interrupt, ...patience ? [patience.givenUp] : []]);
    await backlog.tidy();
    while (!stop.aborted && !this.spent) {
      const woken = new Promise<void>((wake) => this.#wake = wake);
      const wasIdle = this.#running.size === 0;
      const hasPlace = this.#running.size - this.#delivering.size < jobs &&
        (wasIdle || !patience?.isWaiting);
      const next = hasPlace ? await this.#claim() : undefined;
      if (next) {
        await Promise.race([
          this.start(next.claim, next.queue, stop),
          this.#requested(),
          Bun.sleep(STAGGER_MS),
        ]);
      } else if (untilEmpty && wasIdle && !this.#trouble) break;
      else await Promise.race([woken, Bun.sleep(LOOK_AGAIN_MS)]);
    }
    await Promise.all([...this.#running.values()].map(({ done }) => done));
  }

  /** Settles when a task next makes its first request. */
  #requested(): Promise<void> {
    return new Promise((resolve) => this.#onFirstRequest = resolve);
  }

  readonly #isMerged = (id: string): boolean => {
    if (Date.now() - this.#merged.at > LOOK_AT_HISTORY_MS) {
      this.#merged = { at: Date.now(), ids: mergedTasks(this.parts.backlog.project.git) };
    }
    return this.#merged.ids.includes(id);
  };

  /** Each trouble is told once. */
  #waitFor(trouble: string): undefined {
    if (trouble !== this.#trouble) this.parts.onTrouble(trouble);
    this.#trouble = trouble;
  }

  async #claim(): Promise<{ claim: Claim; queue: Queue } | undefined> {
    const { backlog: { local, shared, project: { places } }, approverFor } = this.parts;
    const inPlace = Boolean(approverFor) &&
      [...this.#running.keys()].every(({ request }) => request.isolate);
    if (isDiskShort(places) && (shared || local.waiting > 0)) {
      return this.#waitFor(`Waiting for room on the disk of ${places.terraHome}.`);
    }
    try {
      const own = await local.claim(this.#isMerged, inPlace);
      const claim = own ?? await shared?.claim(this.#isMerged);
      this.#trouble = "";
      return claim && { claim, queue: own || !shared ? local : shared };
    } catch (error) {
      return this.#waitFor(`The queue cannot be reached (${messageOf(error)}). Trying again.`);
    }
  }

  start(claim: Claim, queue: Queue, stop: AbortSignal): Promise<TryEnding> {
    const { onStart, onEnd, onTrouble } = this.parts;
    const { task } = claim;
    const own = new AbortController();
    onStart?.(task);
    const work = async () => {
      const ending = await this.#live(
        claim,
        queue,
        AbortSignal.any([stop, claim.signal, own.signal]),
      ).catch((error) => {
        onTrouble(`${task.id} could not be delivered: ${messageOf(error)}`);
        return "lost" as const;
      });
      onEnd?.(task, ending);
      this.#running.delete(task);
      this.#delivering.delete(task);
      this.#wake();
      return ending;
    };
    const done = work();
    this.#running.set(task, { done, stop: own });
    return done;
  }

  #busFor(task: Task): EventBus {
    const { backlog, onEvent, approverFor } = this.parts;
    const { isolate, attempts = 1 } = task.request;
    return {
      emit: (event) => {
        if (event.type === "request" && event.step === 1) this.#onFirstRequest();
        if (event.type === "result" && isolate && attempts === 1) {
          this.#delivering.add(task);
          this.#wake();
        }
        // The result is recorded with the task's status.
        if (event.type === "result") return;
        onEvent?.(task, event);
        if (approverFor) backlog.local.events.record(task.id, event);
        else backlog.local.events.recordForWatchers(task.id, event);
      },
    };
  }

  async #live(claim: Claim, queue: Queue, signal: AbortSignal): Promise<TryEnding> {
    const { backlog, terra, limits, patience, approverFor } = this.parts;
    const { task, task: { request } } = claim;
    const bus = this.#busFor(task);
    try {
      // The worker's --max-cost is for all the tasks together, so no task has it as its own.
      const repository = repositoryFor(
        task,
        terra,
        backlog,
        limits?.max_cost ? { maxCost: undefined } : {},
      );
      const outer = { spending: terra.spending, limits: limits ?? backlog.project.settings.limits };
      if (request.isolate) {
        const workshop = {
          terra,
          backlog,
          repository,
          bus,
          signal,
          patience,
          starts: this.#starts,
        };
        return await liveThrough({ ...workshop, spending: new Spending(outer) }, claim, queue);
      }
      const start = {
        repository,
        resume: request.session,
        approver: approverFor?.(task),
        bus,
        ownScript: true,
      };
      const result = await terra.openSession(start).then(async (opened) => {
        await using session = opened;
        return await session.send(request.task, { signal, goal: goalOf(request) });
      });
      return await claim.finish({ result }) ? { result } : "lost";
    } catch (error) {
      const outcome = cutShort(request, failure(statusOf(error), messageOf(error)));
      return await claim.finish(outcome) ? outcome : "lost";
    }
  }
}
