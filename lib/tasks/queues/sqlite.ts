import { rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Database, invalid, Lease, openDatabase, stat } from "../../base/mod.ts";
import {
  CANCELLED,
  type Claim,
  cutShort,
  delivery,
  notesById,
  type NoteStore,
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
  `
  CREATE TABLE notes (task TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (task, key));
  `,
];
const LOOK_FOR_CANCEL_MS = 200;
const IS_ISOLATED = "coalesce(request ->> 'isolate', 0)";
/** It waits only for a task that is there, and is neither done nor merged. */
const IS_READY =
  `NOT EXISTS (SELECT 1 FROM tasks AS earlier WHERE earlier.id = tasks.request ->> 'after'
  AND earlier.status != 'done' AND earlier.id NOT IN (SELECT value FROM json_each(?)))`;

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

const openStore = (path: string) =>
  openDatabase(path, { migrations: MIGRATIONS, holds: "the queued tasks" });

function notesIn(db: Database): NoteStore {
  const rows = (condition: string, ...values: string[]) =>
    notesById(
      db.query<Parameters<typeof notesById>[0][number]>(
        `SELECT * FROM notes ${condition} ORDER BY rowid`,
      ).all(...values),
    );
  return {
    get: (id) => Promise.resolve(rows("WHERE task = ?", id).get(id) ?? {}),
    all: () => Promise.resolve(rows("")),
    set(id, key, value) {
      if (value === undefined) {
        db.query("DELETE FROM notes WHERE task = ? AND key = ?").run(id, key);
      } else {
        db.query("INSERT OR REPLACE INTO notes VALUES (?, ?, ?)").run(
          id,
          key,
          JSON.stringify(value),
        );
      }
      return Promise.resolve();
    },
  };
}

/**
 * This machine's queue. A worker is alive for as long as it holds its lock, which the kernel frees
 * when it dies.
 */
export class SqliteQueue implements Queue {
  readonly isShared = false;
  readonly events: TaskEvents;
  readonly notes: NoteStore;
  readonly #worker = crypto.randomUUID().slice(0, 8);
  #lease: Promise<Lease | undefined> | undefined;

  private constructor(private readonly db: Database) {
    this.events = new TaskEvents(db);
    this.notes = notesIn(db);
  }

  static async open(folder: string): Promise<SqliteQueue> {
    return new SqliteQueue(await openStore(join(folder, "tasks.db")));
  }

  get path(): string {
    return this.db.path;
  }

  /** Moves in the tasks of a queue in its earlier place. That is removed once they are here. */
  async takeIn(folder: string): Promise<void> {
    const path = join(folder, "tasks.db");
    if (path === this.path || !stat(path)) return;
    await this.exclusively("move", async () => {
      if (!stat(path)) return;
      await using earlier = await SqliteQueue.open(folder);
      if ((await earlier.list()).some(({ status }) => status === "running")) {
        throw invalid(
          `An earlier Terra is still running tasks from ${path}. Stop it, or let it finish.`,
        );
      }
      const columns = "id, request, status, result, delivery, worker, cancelled";
      this.db.query("ATTACH ? AS earlier").run(path);
      this.db.write(() =>
        this.db.run(
          `INSERT OR IGNORE INTO tasks (${columns}) SELECT ${columns} FROM earlier.tasks ORDER BY seq;
          INSERT OR IGNORE INTO events SELECT * FROM earlier.events`,
        )
      );
      this.db.run("DETACH earlier; PRAGMA wal_checkpoint(FULL)");
      for (const end of ["", "-wal", "-shm"]) rmSync(path + end, { force: true });
    });
  }

  async exclusively<T>(name: string, work: () => Promise<T>): Promise<T> {
    for (;; await Bun.sleep(25)) {
      using lease = await this.#leaseOf(name);
      if (lease) return await work();
    }
  }

  #leaseOf(worker: string): Promise<Lease | undefined> {
    return Lease.take(`${this.db.path}.${worker}`);
  }

  /** Marks the tasks of dead workers. */
  async recover(): Promise<void> {
    const running = this.db.query<{ id: string; request: string; worker: string | null }, []>(
      "SELECT id, request, worker FROM tasks WHERE status = 'running'",
    ).all();
    for (const [worker, tasks] of Map.groupBy(running, (task) => task.worker)) {
      using dead = worker === this.#worker ? undefined : await this.#leaseOf(worker ?? "serve");
      if (!dead) continue;
      for (const { id, request } of tasks) {
        this.#finish(
          id,
          cutShort(JSON.parse(request), ORPHANED),
          "status = 'running' AND worker IS ?",
          worker,
        );
      }
    }
  }

  /** Removes the locks of workers that died with no task. */
  async sweep(): Promise<void> {
    await this.recover();
    const isWorkers = (name: string) =>
      /^tasks\.db\.[\da-f]{8}$/.test(name) && !name.endsWith(this.#worker);
    for await (using _dead of Lease.abandoned(dirname(this.path), isWorkers));
  }

  add(id: string, request: TaskRequest): Promise<void> {
    this.db.query("INSERT OR IGNORE INTO tasks (id, request, status) VALUES (?, ?, 'queued')").run(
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

  /** Tasks that run in place are only for a worker that says so. */
  async claim(isMerged = (_id: string) => false, inPlace = false): Promise<Claim | undefined> {
    await (this.#lease ??= this.#leaseOf(this.#worker));
    const awaited = this.db.query<{ id: string }, []>(
      "SELECT DISTINCT request ->> 'after' AS id FROM tasks WHERE status = 'queued' AND request ->> 'after' NOT NULL",
    ).all();
    const merged = awaited.map(({ id }) => id).filter(isMerged);
    return this.#claim(
      `(${IS_ISOLATED} OR ?) AND ${IS_READY}`,
      Number(inPlace),
      JSON.stringify(merged),
    );
  }

  async take(task: Task, request: TaskRequest): Promise<Claim | undefined> {
    await (this.#lease ??= this.#leaseOf(this.#worker));
    return this.db.write(() =>
      this.#queueAgain(task.id, request, "result IS NOT NULL")
        ? this.#claim("id = ?", task.id)
        : undefined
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
    const isOwn = `status = 'running' AND worker = '${this.#worker}'`;
    const end = <T>(write: () => T) => Promise.try(() => (clearInterval(watch), write()));
    return {
      task: taskOf(row),
      signal: cancelled.signal,
      isHeld: () =>
        Promise.resolve(
          this.db.query(`SELECT 1 FROM tasks WHERE id = ? AND ${isOwn}`).get(id) !== null,
        ),
      finish: (outcome) => end(() => this.#finish(id, outcome, isOwn)),
      giveBack: (request) => end(() => void this.#queueAgain(id, request, isOwn)),
    };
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

  #queueAgain(id: string, request: TaskRequest, condition: string): boolean {
    return this.db.query(
      `UPDATE tasks SET status = 'queued', request = ?, result = NULL, delivery = NULL, cancelled = 0 WHERE id = ? AND ${condition}`,
    ).run(JSON.stringify(request), id).changes > 0;
  }

  requeue({ id }: Task, request: TaskRequest): Promise<void> {
    this.#queueAgain(id, request, "result IS NOT NULL");
    return Promise.resolve();
  }

  cancel(id: string): Promise<void> {
    const task = this.peek(id);
    if (task) this.#finish(id, cutShort(task.request, CANCELLED), "status = 'queued'");
    this.db.query("UPDATE tasks SET cancelled = 1 WHERE id = ? AND status = 'running'").run(id);
    return Promise.resolve();
  }

  #removeWhere(condition: string, value: string | number): void {
    this.db.write(() => {
      for (const table of ["events", "notes"]) {
        this.db.query(
          `DELETE FROM ${table} WHERE task IN (SELECT id FROM tasks WHERE ${condition})`,
        ).run(value);
      }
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
