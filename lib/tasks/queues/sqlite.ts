import { join } from "node:path";
import { type Database, Lease, openDatabase } from "../../base/mod.ts";
import {
  CANCELLED,
  type Claim,
  delivery,
  ORPHANED,
  type Outcome,
  type Queue,
  type Task,
  type TaskRequest,
} from "../task.ts";
import { TaskEvents } from "./events.ts";

const MIGRATIONS = [
  `
  CREATE TABLE tasks (seq INTEGER PRIMARY KEY, id TEXT UNIQUE NOT NULL, request TEXT NOT NULL, status TEXT NOT NULL, result TEXT);
  CREATE INDEX tasks_by_status ON tasks (status);
  CREATE TABLE events (task TEXT NOT NULL, seq INTEGER NOT NULL, event TEXT NOT NULL, PRIMARY KEY (task, seq));
  `,
  `
  ALTER TABLE tasks ADD COLUMN delivery TEXT;
  ALTER TABLE tasks ADD COLUMN worker TEXT;
  ALTER TABLE tasks ADD COLUMN cancelled INTEGER NOT NULL DEFAULT 0;
  `,
];
const LOOK_FOR_CANCEL_MS = 200;
const IS_ISOLATED = "coalesce(request ->> 'isolate', 0)";
const IS_READY =
  "(request ->> 'after' IS NULL OR request ->> 'after' IN (SELECT id FROM tasks WHERE status = 'done'))";

interface TaskRow {
  id: string;
  request: string;
  status: Task["status"];
  result: string | null;
  delivery: string | null;
}

const deliveryIn = (json: string) => delivery.parse(JSON.parse(json));

const taskOf = ({ id, request, status, result, delivery }: TaskRow): Task => ({
  id,
  status,
  request: JSON.parse(request),
  ...(result && { result: JSON.parse(result) }),
  ...(delivery && { delivery: deliveryIn(delivery) }),
});

/**
 * This machine's queue. A worker is alive for as long as it holds its lock, which the kernel frees
 * when it dies.
 */
export class SqliteQueue implements Queue {
  readonly isShared = false;
  readonly events: TaskEvents;
  readonly #worker = crypto.randomUUID().slice(0, 8);
  #lease: Promise<Lease | undefined> | undefined;

  private constructor(private readonly db: Database) {
    this.events = new TaskEvents(db);
  }

  static async open(stores: string): Promise<SqliteQueue> {
    return new SqliteQueue(
      await openDatabase(join(stores, "tasks.db"), {
        migrations: MIGRATIONS,
        holds: "the queued tasks",
      }),
    );
  }

  #leaseOf(worker: string): Promise<Lease | undefined> {
    return Lease.take(`${this.db.path}.${worker}`);
  }

  /** Marks the tasks of dead workers. */
  async recover(): Promise<void> {
    const running = this.db.query<{ id: string; worker: string | null }, []>(
      "SELECT id, worker FROM tasks WHERE status = 'running'",
    ).all();
    for (const [worker, tasks] of Map.groupBy(running, (task) => task.worker)) {
      using dead = worker === this.#worker ? undefined : await this.#leaseOf(worker ?? "serve");
      if (!dead) continue;
      for (const { id } of tasks) {
        this.#finish(id, { result: ORPHANED }, "status = 'running' AND worker IS ?", worker);
      }
    }
  }

  add(id: string, request: TaskRequest): Promise<void> {
    this.db.query("INSERT INTO tasks (id, request, status) VALUES (?, ?, 'queued')").run(
      id,
      JSON.stringify(request),
    );
    return Promise.resolve();
  }

  /** For a task that no other worker may take. */
  async addAndClaim(id: string, request: TaskRequest): Promise<Claim | undefined> {
    await (this.#lease ??= this.#leaseOf(this.#worker));
    return this.db.write(() => {
      this.add(id, request);
      return this.#claim("id = ?", id);
    });
  }

  async list(): Promise<Task[]> {
    await this.recover();
    return this.db.query<TaskRow, []>("SELECT * FROM tasks ORDER BY seq").all().map(taskOf);
  }

  /** As it is stored, whether its worker lives or not. */
  peek(id: string): Task | undefined {
    const row = this.db.query<TaskRow, [string]>("SELECT * FROM tasks WHERE id = ?").get(id);
    return row ? taskOf(row) : undefined;
  }

  async get(id: string): Promise<Task | undefined> {
    await this.recover();
    return this.peek(id);
  }

  get waiting(): number {
    return this.db.query<{ tasks: number }, []>(
      "SELECT count(*) AS tasks FROM tasks WHERE status = 'queued'",
    ).get()
      ?.tasks ?? 0;
  }

  /** `kinds` says which the worker can take now. */
  async claim(kinds = { isolated: true, inPlace: false }): Promise<Claim | undefined> {
    await (this.#lease ??= this.#leaseOf(this.#worker));
    return this.#claim(
      `${IS_ISOLATED} IN (?, ?) AND ${IS_READY}`,
      kinds.isolated ? 1 : -1,
      kinds.inPlace ? 0 : -1,
    );
  }

  #claim(condition: string, ...values: (string | number)[]): Claim | undefined {
    const next =
      `SELECT seq FROM tasks WHERE status = 'queued' AND ${condition} ORDER BY seq LIMIT 1`;
    const [row] = this.db.query<TaskRow>(
      `UPDATE tasks SET status = 'running', worker = ? WHERE seq = (${next}) RETURNING *`,
    ).all(this.#worker, ...values);
    if (!row) return undefined;
    const { id } = row;
    const cancelled = new AbortController();
    const isWanted = this.db.query("SELECT 1 FROM tasks WHERE id = ? AND NOT cancelled");
    const watch = setInterval(() => isWanted.get(id) || cancelled.abort(), LOOK_FOR_CANCEL_MS);
    const finish = (outcome: Outcome) => {
      clearInterval(watch);
      return Promise.resolve(
        this.#finish(id, outcome, "status = 'running' AND worker = ?", this.#worker),
      );
    };
    return { task: taskOf(row), signal: cancelled.signal, finish };
  }

  /** The result is the task's last event, in the same transaction. */
  #finish(
    id: string,
    { result, delivery }: Outcome,
    condition: string,
    ...values: (string | null)[]
  ): boolean {
    return this.db.write(() => {
      const { changes } = this.db.query(
        `UPDATE tasks SET status = ?, result = ?, delivery = ? WHERE id = ? AND ${condition}`,
      )
        .run(
          result.status,
          JSON.stringify(result),
          delivery ? JSON.stringify(delivery) : null,
          id,
          ...values,
        );
      if (changes > 0) this.events.record(id, { type: "result", result });
      return changes > 0;
    });
  }

  requeue({ id }: Task, request: TaskRequest): Promise<void> {
    this.db.query(
      "UPDATE tasks SET status = 'queued', request = ?, result = NULL, delivery = NULL, cancelled = 0 WHERE id = ? AND result IS NOT NULL",
    ).run(JSON.stringify(request), id);
    return Promise.resolve();
  }

  cancel(id: string): Promise<void> {
    this.#finish(id, { result: CANCELLED }, "status = 'queued'");
    this.db.query("UPDATE tasks SET cancelled = 1 WHERE id = ? AND status = 'running'").run(id);
    return Promise.resolve();
  }

  #removeWhere(condition: string, value: string | number): void {
    this.db.write(() => {
      this.db.query(`DELETE FROM events WHERE task IN (SELECT id FROM tasks WHERE ${condition})`)
        .run(value);
      this.db.query(`DELETE FROM tasks WHERE ${condition}`).run(value);
    });
  }

  remove(id: string): Promise<void> {
    this.#removeWhere("id = ?", id);
    return Promise.resolve();
  }

  /**
   * Forgets old tasks that ran in place. An isolated one has a branch, and stays until it is
   * dropped.
   */
  keepLast(tasks: number): void {
    this.#removeWhere(
      `seq <= (SELECT max(seq) FROM tasks) - ? AND result IS NOT NULL AND NOT ${IS_ISOLATED}`,
      tasks,
    );
  }

  async [Symbol.asyncDispose](): Promise<void> {
    using _lease = await this.#lease;
    this.db.close();
  }
}
