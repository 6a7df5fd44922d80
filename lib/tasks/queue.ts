import { join } from "node:path";
import {
  type Answer,
  type ApprovalRequest,
  type Approver,
  type Database,
  failure,
  invalid,
  type Lock,
  messageOf,
  openDatabase,
  type Result,
  statusOf,
  type TerraEvent,
  tryLock,
} from "../base/mod.ts";
import { storeFolder } from "../config/mod.ts";
import type { Terra } from "../session/mod.ts";

const MIGRATIONS = [`
  CREATE TABLE tasks (seq INTEGER PRIMARY KEY, id TEXT UNIQUE NOT NULL, request TEXT NOT NULL, status TEXT NOT NULL, result TEXT);
  CREATE INDEX tasks_by_status ON tasks (status);
  CREATE TABLE events (task TEXT NOT NULL, seq INTEGER NOT NULL, event TEXT NOT NULL, PRIMARY KEY (task, seq));
`];
const MOST_KEPT = 1000;

interface TaskRequest {
  task: string;
  check?: string;
  goal?: boolean;
  /** A session to continue. */
  session?: string;
}

type TaskState = Omit<Result, "status"> & {
  id: string;
  status: Result["status"] | "queued" | "running" | "awaiting_approval";
};
type PendingApproval = Omit<ApprovalRequest, "needsPerson"> & { id: string; task: string; needs_person: boolean };

/** A stored queue of tasks for one workspace. They run one at a time, since they share its files. */
export class TaskQueue {
  #running: { id: string; controller: AbortController; done: Promise<void> } | undefined;
  #pending: { approval: PendingApproval; answer(answer: Answer): void } | undefined;
  readonly #readers = new Map<string, Set<() => void>>();
  #closing = false;

  private constructor(
    private readonly db: Database,
    private readonly lock: Lock,
    private readonly terra: Terra,
    private readonly most: number,
  ) {}

  static async open(terra: Terra, most: number): Promise<TaskQueue> {
    const stores = storeFolder(terra.repository.places);
    const lock = await tryLock(join(stores, "tasks.db.lock"));
    if (!lock) throw invalid("Another terra serve is running in this workspace. Use that one, or stop it.");
    const queue = new TaskQueue(
      await openDatabase(join(stores, "tasks.db"), { migrations: MIGRATIONS, holds: "the server's tasks" }),
      lock,
      terra,
      most,
    );
    for (const id of queue.#ids("running")) {
      queue.#finish(id, failure("interrupted", "The server stopped while this task ran. It was not run again."));
    }
    queue.#next();
    return queue;
  }

  #ids(status: string): string[] {
    return this.db.query<{ id: string }, [string]>("SELECT id FROM tasks WHERE status = ? ORDER BY seq").all(status)
      .map(({ id }) => id);
  }

  /** `undefined` if the queue is full. */
  submit(request: TaskRequest): string | undefined {
    if (this.#ids("queued").length >= this.most) return undefined;
    const id = crypto.randomUUID();
    const { lastInsertRowid } = this.db.query("INSERT INTO tasks (id, request, status) VALUES (?, ?, 'queued')").run(
      id,
      JSON.stringify(request),
    );
    const old = "FROM tasks WHERE seq <= ?1 AND result IS NOT NULL";
    for (const statement of [`DELETE FROM events WHERE task IN (SELECT id ${old})`, `DELETE ${old}`]) {
      this.db.query(statement).run(Number(lastInsertRowid) - this.most - MOST_KEPT);
    }
    this.#next();
    return id;
  }

  state(id: string): TaskState | undefined {
    const row = this.db.query<{ status: "queued" | "running"; result: string | null }, [string]>(
      "SELECT status, result FROM tasks WHERE id = ?",
    ).get(id);
    if (!row) return undefined;
    const status = this.#pending?.approval.task === id ? "awaiting_approval" : row.status;
    return { id, ...row.result ? JSON.parse(row.result) : { ...failure("failed", ""), status, error: null } };
  }

  async cancel(id: string): Promise<void> {
    if (this.state(id)?.status === "queued") this.#finish(id, failure("interrupted", "Cancelled."));
    if (this.#running?.id !== id) return;
    this.#running.controller.abort();
    await this.#running.done;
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

  /** A task's events after number `after`, to its result. They are read from the store, so a slow reader costs no memory. */
  async *events(
    id: string,
    after: number,
    signal: AbortSignal,
  ): AsyncGenerator<{ seq: number; event: string } | "idle"> {
    const page = this.db.query<{ seq: number; event: string }, [string, number]>(
      "SELECT seq, event FROM events WHERE task = ? AND seq > ? ORDER BY seq LIMIT 20",
    );
    for (let last = after; !signal.aborted && !this.#closing;) {
      const rows = page.all(id, last);
      last = rows.at(-1)?.seq ?? last;
      if (rows.length > 0) yield* rows;
      else if (!["queued", "running", "awaiting_approval"].includes(this.state(id)?.status ?? "")) return;
      else if (!await this.#change(id)) yield "idle";
    }
  }

  /** False after a quiet spell, at which a reader's connection should be tried. */
  #change(id: string): Promise<boolean> {
    const readers = this.#readers.get(id) ?? new Set();
    this.#readers.set(id, readers);
    return new Promise((resolve) => {
      const wake = () => (clearTimeout(timer), resolve(true));
      const timer = setTimeout(() => (readers.delete(wake), resolve(false)), 15_000);
      readers.add(wake);
    });
  }

  #record(id: string, event: TerraEvent | { type: "approval_request"; approval: PendingApproval }): void {
    this.db.query("INSERT INTO events SELECT ?1, coalesce(max(seq), 0) + 1, ?2 FROM events WHERE task = ?1").run(
      id,
      JSON.stringify(event),
    );
    for (const wake of this.#readers.get(id) ?? []) wake();
    this.#readers.delete(id);
  }

  #finish(id: string, result: Result): void {
    this.db.write(() => {
      this.db.query("UPDATE tasks SET status = ?, result = ? WHERE id = ?").run(
        result.status,
        JSON.stringify(result),
        id,
      );
      this.#record(id, { type: "result", result });
    });
  }

  #next(): void {
    const [id] = this.#running || this.#closing ? [] : this.#ids("queued");
    if (!id) return;
    const stored = this.db.query<{ request: string }, [string]>(
      "UPDATE tasks SET status = 'running' WHERE id = ? RETURNING request",
    ).get(id);
    const controller = new AbortController();
    const done = this.#run(id, JSON.parse(stored?.request ?? "{}"), controller.signal)
      .catch((error) => failure(statusOf(error), messageOf(error)))
      .then((result) => {
        this.#finish(id, result);
        this.#running = undefined;
        this.#next();
      });
    this.#running = { id, controller, done };
  }

  async #run(id: string, { task, check, goal, session: resume }: TaskRequest, signal: AbortSignal): Promise<Result> {
    const approver: Approver = (request, stop) =>
      new Promise<Answer>((answer) => {
        const { needsPerson: needs_person, ...rest } = request;
        this.#pending = { approval: { id: crypto.randomUUID(), task: id, ...rest, needs_person }, answer };
        stop.addEventListener("abort", () => answer({ kind: "nobody" }));
        this.#record(id, { type: "approval_request", approval: this.#pending.approval });
      }).finally(() => this.#pending = undefined);
    // The result is recorded with the task's status, in one transaction.
    const bus = { emit: (event: TerraEvent) => event.type === "result" ? undefined : this.#record(id, event) };
    await using session = await this.terra.openSession({ resume, approver, bus, ownScript: true });
    return await session.send(task, { signal, goal: check || goal ? { check } : undefined });
  }

  /** Stops the running task. Those that wait are run by the next server. */
  async close(): Promise<void> {
    this.#closing = true;
    if (this.#running) await this.cancel(this.#running.id);
    this.db.close();
    this.lock.release();
  }
}
