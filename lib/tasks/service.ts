import { invalid, type Lock, tryLock } from "../base/mod.ts";
import type { Answer, ApprovalRequest, Approver } from "../executor/mod.ts";
import type { Terra } from "../session/mod.ts";
import { Backlog, type NewTask, stateOf, type TaskState } from "./backlog.ts";
import type { StoredEvent } from "./queues/events.ts";
import { isFinished } from "./task.ts";
import { TaskWorker, type WorkerParts } from "./worker.ts";

const MOST_KEPT = 1000;
/** After a quiet spell, a reader's connection should be tried. */
const QUIET_MS = 15_000;

type PendingApproval = Omit<ApprovalRequest, "needsPerson"> & {
  id: string;
  task: string;
  needs_person: boolean;
};

/**
 * The backlog for a server: a worker, each task's events, and the questions of a task that runs in
 * place.
 */
export class TaskService implements AsyncDisposable {
  readonly #worker: TaskWorker;
  readonly #closing = new AbortController();
  readonly #working: Promise<void>;
  #pending: { approval: PendingApproval; answer(answer: Answer): void } | undefined;

  private constructor(
    private readonly backlog: Backlog,
    private readonly lock: Lock,
    private readonly most: number,
    worker: Pick<WorkerParts, "terra" | "jobs" | "onTrouble">,
  ) {
    this.#worker = new TaskWorker({
      ...worker,
      backlog,
      approverFor: ({ id }) => this.#approverFor(id),
    });
    this.#working = this.#worker.run(this.#closing.signal, false);
  }

  static async open(
    terra: Terra,
    most: number,
    worker: Pick<WorkerParts, "jobs" | "onTrouble">,
  ): Promise<TaskService> {
    const backlog = await Backlog.open(terra.repository);
    const lock = await tryLock(`${backlog.local.path}.lock`);
    if (lock) return new TaskService(backlog, lock, most, { ...worker, terra });
    await backlog[Symbol.asyncDispose]();
    throw invalid("Another terra serve is running in this repository. Use that one, or stop it.");
  }

  /** `undefined` if the queue is full. */
  async submit(request: NewTask): Promise<string | undefined> {
    const { local } = this.backlog;
    if (local.waiting >= this.most) return undefined;
    const [id = ""] = request.isolate ? await this.backlog.add([request]) : [crypto.randomUUID()];
    if (!request.isolate) await local.add(id, this.backlog.withoutSecrets(request));
    local.keepLast(this.most + MOST_KEPT);
    this.#worker.wake();
    return id;
  }

  async state(id: string): Promise<TaskState | undefined> {
    const { task } = await this.backlog.get(id) ?? {};
    return task &&
      {
        ...stateOf(task),
        ...(this.#pending?.approval.task === id && { status: "awaiting_approval" }),
      };
  }

  async cancel(id: string): Promise<void> {
    await (await this.backlog.get(id))?.queue.cancel(id);
    await this.#worker.stop(id);
  }

  get approvals(): PendingApproval[] {
    return this.#pending ? [this.#pending.approval] : [];
  }

  /** Returns whether that question was open. */
  answer(id: string, answer: Answer): boolean {
    const open = this.#pending?.approval.id === id;
    if (open) this.#pending?.answer(answer);
    return open;
  }

  #approverFor(task: string): Approver {
    return ({ needsPerson: needs_person, ...request }, stop) =>
      new Promise<Answer>((answer) => {
        this.#pending = {
          approval: { id: crypto.randomUUID(), task, ...request, needs_person },
          answer,
        };
        stop.addEventListener("abort", () => answer({ kind: "nobody" }));
        this.backlog.local.events.record(task, {
          type: "approval_request",
          approval: this.#pending.approval,
        });
      }).finally(() => this.#pending = undefined);
  }

  /**
   * A task's events after number `after`, to its result. Of one that another process runs, there is
   * only that.
   */
  async *events(
    id: string,
    after: number,
    signal: AbortSignal,
  ): AsyncGenerator<StoredEvent | "idle"> {
    const { local, shared } = this.backlog;
    let [last, heardAt] = [after, Date.now()];
    while (!signal.aborted && !this.#closing.signal.aborted) {
      const own = local.peek(id);
      const rows = local.events.after(id, last);
      if (rows.length > 0) {
        [last, heardAt] = [rows.at(-1)?.seq ?? last, Date.now()];
        yield* rows;
        continue;
      }
      const task = own ?? await shared?.get(id);
      if (task?.result && !own) {
        yield { seq: last + 1, event: JSON.stringify({ type: "result", result: task.result }) };
      }
      if (!task || isFinished(task)) return;
      await local.events.change(id);
      if (Date.now() - heardAt < QUIET_MS) continue;
      heardAt = Date.now();
      yield "idle";
    }
  }

  /** Stops the running tasks. Those that wait are run by the next server. */
  async [Symbol.asyncDispose](): Promise<void> {
    this.#closing.abort();
    this.#worker.wake();
    await this.#working;
    await this.backlog[Symbol.asyncDispose]();
    this.lock.release();
  }
}
