import { fromBunSql, PgBoss } from "pg-boss";
import * as z from "zod";
import { hashOf, invalid, messageOf, TerraError } from "../../base/mod.ts";
import {
  CANCELLED,
  type Claim,
  cutShort,
  delivery,
  isFinished,
  notesById,
  type NoteStore,
  ORPHANED,
  type Outcome,
  type Queue,
  storedResult,
  type Task,
  taskId,
  type TaskRequest,
  taskRequest,
} from "../task.ts";

const YEAR_S = 365 * 86_400;
/** A job lives by its worker's heartbeat, and is never started again unasked. */
const QUEUE = {
  heartbeatSeconds: 20,
  retryLimit: 0,
  expireInSeconds: 86_399,
  retentionSeconds: YEAR_S,
  deleteAfterSeconds: YEAR_S,
};
const BEAT_MS = 2000;
const OUTAGE_MS = 300_000;
const RETRY_MS = 500;

/**
 * Each try at a task is a job of its own, so that a worker which was given up for dead can finish
 * only its own.
 */
const jobData = z.object({
  version: z.literal(1),
  id: taskId,
  round: z.int(),
  request: taskRequest.omit({ local: true }),
});
const jobOutput = z.object({ result: storedResult, delivery: delivery.optional() });

const NOTES =
  `CREATE TABLE IF NOT EXISTS terra_queue.terra_notes (seq bigserial, queue text, task text, key text,
  value text NOT NULL, PRIMARY KEY (queue, task, key))`;
type JobData = z.infer<typeof jobData>;
interface QueueJob {
  id: string;
  name: string;
  state: string;
  data: JobData;
  output: unknown;
}

/** PostgreSQL's JSON can hold neither a NUL nor half a character. */
const storable = <Value>(value: Value): Value =>
  JSON.parse(
    JSON.stringify(value, (_, part) =>
      typeof part === "string" ? part.toWellFormed().replaceAll("\0", "") : part),
  );

/** The same for whoever sends it, so that sending twice makes one job. */
const jobIdOf = (queue: string, { id, round }: JobData) =>
  hashOf(`${queue} ${id} ${round}`).replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, "$1-$2-$3-$4-$5");

const affected = (response: object) => "affected" in response && Number(response.affected) > 0;

function taskOf({ data: { id, request }, name, state, output }: QueueJob): Task {
  // No worker looks for tasks where one that is taken lies.
  const waits = (state === "created" || state === "retry") && !name.endsWith("-taken");
  if (waits) return { id, request, status: "queued" };
  if (state === "active") return { id, request, status: "running" };
  const outcome = state === "completed" ? jobOutput.safeParse(output).data : undefined;
  const { result, delivery } = outcome ??
    cutShort(request, state === "cancelled" ? CANCELLED : ORPHANED);
  return { id, request, status: result.status, result, delivery };
}

function notesIn(sql: Bun.SQL, queue: string): NoteStore {
  const rows = async (id: string | null) =>
    notesById(
      await sql`SELECT task, key, value FROM terra_queue.terra_notes
      WHERE queue = ${queue} AND task = coalesce(${id}, task) ORDER BY seq`,
    );
  return {
    get: async (id) => (await rows(id)).get(id) ?? {},
    all: () => rows(null),
    async set(id, key, value) {
      await (value === undefined
        ? sql`DELETE FROM terra_queue.terra_notes WHERE queue = ${queue} AND task = ${id} AND key = ${key}`
        : sql`INSERT INTO terra_queue.terra_notes (queue, task, key, value) VALUES (${queue}, ${id}, ${key}, ${
          JSON.stringify(value)
        })
          ON CONFLICT (queue, task, key) DO UPDATE SET value = excluded.value`);
    },
  };
}

/**
 * A queue for several machines: pg-boss. A repository has one queue for tasks that are ready, one for
 * those that wait for others, and one for those that a person has taken.
 */
export class PostgresQueue implements Queue {
  readonly isShared = true;
  readonly notes: NoteStore;
  readonly #held: string;
  readonly #taken: string;
  /** The jobs that this process holds. */
  readonly #claimed = new Set<string>();
  #supervisedAt = 0;

  private constructor(
    private readonly boss: PgBoss,
    private readonly sql: Bun.SQL,
    private readonly name: string,
  ) {
    this.#held = `${name}-held`;
    this.#taken = `${name}-taken`;
    const notes = notesIn(sql, name);
    this.notes = {
      get: (id) => this.#throughOutage(() => notes.get(id)),
      all: () => this.#throughOutage(() => notes.all()),
      set: (id, key, value) => this.#throughOutage(() => notes.set(id, key, value)),
    };
  }

  static async open(url: string, repository: string): Promise<PostgresQueue> {
    if (!/^postgres(ql)?:\/\//i.test(url) || !URL.canParse(url)) {
      throw invalid(
        "TERRA_QUEUE_URL is not a postgres:// URL. Mend it, or unset it to use SQLite.",
      );
    }
    const sql = new Bun.SQL(url, { max: 4, connectionTimeout: 5 });
    const boss = new PgBoss({
      db: fromBunSql(sql),
      schema: "terra_queue",
      schedule: false,
      supervise: false,
      registerInstance: false,
      monitorIntervalSeconds: 1,
    });
    // Each call reports its own failure.
    boss.on("error", () => {});
    const queue = new PostgresQueue(boss, sql, `terra-${repository.slice(0, 16)}`);
    try {
      await boss.start();
      for (const name of [queue.name, queue.#held, queue.#taken]) {
        await boss.createQueue(name, QUEUE);
      }
      await sql.begin((one) =>
        one.unsafe(`SELECT pg_advisory_xact_lock(hashtext('terra_notes')); ${NOTES}`)
      );
      return queue;
    } catch (error) {
      await queue[Symbol.asyncDispose]();
      throw new TerraError(
        `Cannot use the queue at ${new URL(url).host} (${
          messageOf(error)
        }). Check TERRA_QUEUE_URL.`,
      );
    }
  }

  /** While a task is held, a restart of the database is waited out, or the task would fail for it. */
  async #throughOutage<T>(call: () => Promise<T>): Promise<T> {
    for (const deadline = Date.now() + OUTAGE_MS;; await Bun.sleep(RETRY_MS)) {
      try {
        return await call();
      } catch (error) {
        if (this.#claimed.size === 0 || Date.now() > deadline) throw error;
      }
    }
  }

  #jobs(id?: string): Promise<QueueJob[]> {
    return this.#throughOutage(() => this.#readJobs(id));
  }

  /** pg-boss's own search stops at 1,000 jobs, and would load every pack. */
  async #readJobs(id?: string): Promise<QueueJob[]> {
    if (Date.now() - this.#supervisedAt > BEAT_MS) {
      this.#supervisedAt = Date.now();
      for (const name of [this.name, this.#taken]) await this.boss.supervise(name);
    }
    const [data, output] = id ? ["data", "output"] : [
      "data #- '{request,again,delivery,pack}'",
      "CASE WHEN state = 'completed' THEN output #- '{delivery,pack}' END",
    ];
    const all: QueueJob[] = await this.sql.unsafe(
      `SELECT id, name, state::text, ${data} AS data, ${output} AS output FROM terra_queue.job
      WHERE name IN ($1, $2, $3) AND ($4::text IS NULL OR data ->> 'id' = $4) ORDER BY created_on`,
      [this.name, this.#held, this.#taken, id ?? null],
    );
    return all.flatMap((job) => {
      const { data } = jobData.safeParse(job.data);
      return data ? { ...job, data } : [];
    });
  }

  async #latest(id: string): Promise<QueueJob | undefined> {
    return (await this.#jobs(id)).sort((a, b) => a.data.round - b.data.round).at(-1);
  }

  async #send(
    data: JobData,
    name = data.request.after ? this.#held : this.name,
  ): Promise<string | null> {
    return await this.boss.send(name, storable(data), { id: jobIdOf(name, data) });
  }

  async add(id: string, request: TaskRequest): Promise<void> {
    if (!await this.#latest(id)) await this.#send({ version: 1, id, round: 0, request });
  }

  async list(): Promise<Task[]> {
    const tries = Map.groupBy(await this.#jobs(), ({ data }) => data.id).values();
    return [...tries].flatMap((jobs) => jobs.sort((a, b) => a.data.round - b.data.round).slice(-1))
      .map(taskOf);
  }

  async get(id: string): Promise<Task | undefined> {
    const job = await this.#latest(id);
    return job && taskOf(job);
  }

  async #release(isMerged: (id: string) => boolean): Promise<void> {
    for (const { id, data: raw } of await this.boss.findJobs(this.#held, { queued: true })) {
      const { data } = jobData.safeParse(raw);
      const earlier = data && await this.get(data.request.after ?? "");
      if (!data || (earlier && earlier.status !== "done" && !isMerged(earlier.id))) continue;
      await this.#send(data, this.name);
      await this.boss.deleteJob(this.#held, id);
    }
  }

  async claim(isMerged = (_id: string) => false): Promise<Claim | undefined> {
    await this.#release(isMerged);
    const [job] = await this.boss.fetch(this.name);
    if (!job) return undefined;
    const { data } = jobData.safeParse(job.data);
    if (!data) return this.boss.fail(this.name, job.id).then(() => this.claim(isMerged));
    return this.#hold(this.name, job.id, data);
  }

  take({ id }: Task, request: TaskRequest): Promise<Claim | undefined> {
    return this.exclusively("again", async () => {
      const latest = await this.#latest(id);
      if (!latest || !isFinished(taskOf(latest))) return undefined;
      const data = { version: 1, id, round: latest.data.round + 1, request } as const;
      const job = await this.#send(data, this.#taken);
      if (!job) return undefined;
      await this
        .sql`UPDATE terra_queue.job SET state = 'active', started_on = now(), heartbeat_on = now()
        WHERE name = ${this.#taken} AND id = ${job}`;
      return this.#hold(this.#taken, job, data);
    });
  }

  #hold(queue: string, job: string, data: JobData): Claim {
    const lost = new AbortController();
    const isHeld = () => this.boss.touch(queue, job).then(affected);
    const heartbeat = setInterval(
      () => isHeld().then((held) => held || lost.abort(), () => {}),
      BEAT_MS,
    );
    this.#claimed.add(job);
    const finish = (outcome: Outcome) =>
      this.#throughOutage(() => this.#complete(queue, job, outcome)).finally(() => {
        clearInterval(heartbeat);
        this.#claimed.delete(job);
      });
    return {
      task: { id: data.id, request: data.request, status: "running" },
      signal: lost.signal,
      isHeld,
      finish,
      giveBack: async (request) => {
        const next = { ...data, round: data.round + 1, request };
        await this.#throughOutage(async () => await isHeld() && this.#send(next, this.name));
        await finish({ result: ORPHANED });
      },
    };
  }

  /** The lock goes with the connection, if this process dies. */
  async exclusively<T>(name: string, work: () => Promise<T>): Promise<T> {
    using connection = await this.sql.reserve();
    const key = `${this.name} ${name}`;
    await connection`SELECT pg_advisory_lock(hashtext(${key}))`;
    try {
      return await work();
    } finally {
      await connection`SELECT pg_advisory_unlock(hashtext(${key}))`;
    }
  }

  /** Whether an earlier call that broke off had counted, the job itself says. */
  async #complete(queue: string, id: string, outcome: Outcome): Promise<boolean> {
    if (affected(await this.boss.complete(queue, id, storable(outcome)))) return true;
    return (await this.boss.findJobs(queue, { id }))[0]?.state === "completed";
  }

  requeue({ id }: Task, request: TaskRequest): Promise<void> {
    return this.exclusively("again", async () => {
      const job = await this.#latest(id);
      if (job && isFinished(taskOf(job))) {
        await this.#send({ version: 1, id, round: job.data.round + 1, request });
      }
    });
  }

  async cancel(id: string): Promise<void> {
    const job = await this.#latest(id);
    if (job) await this.boss.cancel(job.name, job.id);
  }

  async remove(id: string): Promise<void> {
    for (const job of await this.#jobs(id)) await this.boss.deleteJob(job.name, job.id);
    await this.sql`DELETE FROM terra_queue.terra_notes WHERE queue = ${this.name} AND task = ${id}`;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.boss.stop({ graceful: false, close: false }).catch(() => {});
    await this.sql.close({ timeout: 1 });
  }
}
