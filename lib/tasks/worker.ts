import { join } from "node:path";
import { type Limits, Spending } from "../agent/mod.ts";
import { failure, messageOf, stat, statusOf, type TerraEvent } from "../base/mod.ts";
import type { Approver } from "../executor/mod.ts";
import { Repository } from "../repository/mod.ts";
import type { Terra } from "../session/mod.ts";
import { salvage } from "./attempt.ts";
import type { Backlog } from "./backlog.ts";
import { runIsolated } from "./isolated.ts";
import type { Claim, Outcome, Queue, Task } from "./task.ts";
import { checksOfMerged, goalOf, heldGoalOf } from "./task_gate.ts";

const LOOK_AGAIN_MS = 300;
/** Tasks that start together stay in step, and then all want the processor at once. */
const STAGGER_MS = 200;

export interface WorkerParts {
  backlog: Backlog;
  terra: Terra;
  jobs: number;
  /**
   * What all the tasks together may spend. Without it, the settings' limits are for all of them,
   * and not for each.
   */
  limits?: Limits;
  onStart?(task: Task): void;
  /** `outcome` is absent if the task had become another worker's. */
  onEnd?(task: Task, outcome: Outcome | undefined): void;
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

  /** Until `stop`; with `untilEmpty`, also until no task can be taken. */
  async run(stop: AbortSignal, untilEmpty: boolean): Promise<void> {
    const { backlog, jobs } = this.parts;
    await backlog.local.recover();
    if (backlog.project.git.top) await salvage(backlog.project);
    while (!stop.aborted && !this.spent) {
      const woken = new Promise<void>((wake) => this.#wake = wake);
      const wasIdle = this.#running.size === 0;
      const next = this.#running.size - this.#delivering.size < jobs
        ? await this.#claim()
        : undefined;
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

  async #claim(): Promise<{ claim: Claim; queue: Queue } | undefined> {
    const { backlog: { local, shared }, approverFor, onTrouble } = this.parts;
    const inPlace = Boolean(approverFor) &&
      [...this.#running.keys()].every(({ request }) => request.isolate);
    const own = await local.claim({ isolated: true, inPlace });
    if (own || !shared) return own && { claim: own, queue: local };
    try {
      const claim = await shared.claim();
      this.#trouble = "";
      return claim && { claim, queue: shared };
    } catch (error) {
      if (!this.#trouble) {
        onTrouble(`The queue cannot be reached (${messageOf(error)}). Trying again.`);
      }
      this.#trouble = messageOf(error);
      return undefined;
    }
  }

  start({ task, signal: lost, finish }: Claim, queue: Queue, stop: AbortSignal): Promise<Outcome> {
    const { onStart, onEnd, onTrouble } = this.parts;
    const own = new AbortController();
    onStart?.(task);
    const work = async () => {
      const outcome = await this.#outcomeOf(task, queue, AbortSignal.any([stop, lost, own.signal]))
        .catch((
          error,
        ): Outcome => ({
          result: failure(statusOf(error), messageOf(error)),
          delivery: task.request.again?.delivery,
        }));
      const delivered = await finish(outcome).catch((error) =>
        onTrouble(`${task.id} could not be delivered: ${messageOf(error)}`)
      );
      onEnd?.(task, delivered ? outcome : undefined);
      this.#running.delete(task);
      this.#delivering.delete(task);
      this.#wake();
      return outcome;
    };
    const done = work();
    this.#running.set(task, { done, stop: own });
    return done;
  }

  async #outcomeOf(task: Task, queue: Queue, signal: AbortSignal): Promise<Outcome> {
    const { backlog: { project: { git, places } }, terra, limits, onEvent, approverFor } =
      this.parts;
    const { isolate, settings, local, attempts = 1, folder = "", session: resume } = task.request;
    const wanted = isolate && git.top ? join(git.top, folder) : places.cwd;
    const own = {
      ...terra.options,
      // That flag is then for all the tasks together.
      ...limits?.max_cost && { maxCost: undefined },
      ...local,
      ...settings,
      folder: stat(wanted)?.isDirectory() ? wanted : places.cwd,
    };
    const place = {
      repository: new Repository(own),
      spending: limits ? new Spending({ spending: terra.spending, limits }) : terra.spending,
    };
    const emit = (event: TerraEvent) => {
      if (event.type === "request" && event.step === 1) this.#onFirstRequest();
      if (event.type === "result" && isolate && attempts === 1) {
        this.#delivering.add(task);
        this.#wake();
      }
      // The result is recorded with the task's status.
      if (event.type !== "result") onEvent?.(task, event);
    };
    const bus = { emit };
    if (isolate) {
      const goal = heldGoalOf(task.request, await checksOfMerged(this.parts.backlog));
      return await runIsolated({ terra, ...place, goal }, task, queue, bus, signal);
    }
    await using session = await terra.openSession({
      ...place,
      resume,
      approver: approverFor?.(task),
      bus,
      ownScript: true,
    });
    return {
      result: await session.send(task.request.task, { signal, goal: goalOf(task.request) }),
    };
  }
}
