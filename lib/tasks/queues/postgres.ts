import { fromBunSql, type JobWithMetadata, PgBoss } from "pg-boss";
import * as z from "zod";
import { EXIT_CODES, hashOf, invalid, messageOf, type Status, TerraError } from "../../base/mod.ts";
import {
  CANCELLED,
  type Claim,
  delivery,
  isFinished,
  ORPHANED,
  type Outcome,
  type Queue,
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
const jobOutput = z.object({
  result: z.looseObject({ status: z.enum(Object.keys(EXIT_CODES) as Status[]) }),
  delivery: delivery.optional(),
});
type JobData = z.infer<typeof jobData>;
type QueueJob = JobWithMetadata<JobData>;

/** The same for whoever sends it, so that sending twice makes one job. */
const jobIdOf = (queue: string, { id, round }: JobData) =>
  hashOf(`${queue} ${id} ${round}`).replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, "$1-$2-$3-$4-$5");

const affected = (response: object) => "affected" in response && Number(response.affected) > 0;

function taskOf({ data: { id, request }, state, output }: QueueJob): Task {
  if (state === "created" || state === "retry") return { id, request, status: "queued" };
  if (state === "active") return { id, request, status: "running" };
  const outcome = state === "completed"
    ? jobOutput.safeParse(output).data as Outcome | undefined
    : undefined;
  const { result, delivery } = outcome ?? { result: state === "cancelled" ? CANCELLED : ORPHANED };
  return { id, request, status: result.status, result, delivery };
}

/**
 * A queue for several machines: pg-boss, with one queue for each repository and one for its tasks
 * that wait for others.
 */
export class PostgresQueue implements Queue {
  readonly isShared = true;
  readonly #held: string;
  #supervisedAt = 0;

  private constructor(
    private readonly boss: PgBoss,
    private readonly sql: Bun.SQL,
    private readonly name: string,
  ) {
    this.#held = `${name}-held`;
  }

  static async open(url: string, repository: string): Promise<PostgresQueue> {
    if (!/^postgres(ql)?:\/\//i.test(url) || !URL.canParse(url)) {
      throw invalid(
        "TERRA_QUEUE_URL is not a postgres:// URL. Mend it, or unset it to use SQLite.",
      );
    }
    const sql = new Bun.SQL(url, { max: 3, connectionTimeout: 5 });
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
      for (const name of [queue.name, queue.#held]) await boss.createQueue(name, QUEUE);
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

  async #jobs(filter: { id?: string } = {}): Promise<QueueJob[]> {
    if (Date.now() - this.#supervisedAt > BEAT_MS) {
      this.#supervisedAt = Date.now();
      await this.boss.supervise(this.name);
    }
    // In this order, a job that is just being released is seen at least once.
    const held = await this.boss.findJobs<JobData>(this.#held, { data: filter });
    const all = [...held, ...await this.boss.findJobs<JobData>(this.name, { data: filter })];
    return all.flatMap((job) => {
      const { data } = jobData.safeParse(job.data);
      return data ? { ...job, data } : [];
    }).sort((a, b) => +a.createdOn - +b.createdOn);
  }

  async #latest(id: string): Promise<QueueJob | undefined> {
    return (await this.#jobs({ id })).sort((a, b) => a.data.round - b.data.round).at(-1);
  }

  async #send(data: JobData, name = data.request.after ? this.#held : this.name): Promise<void> {
    await this.boss.send(name, data, { id: jobIdOf(name, data) });
  }

  add(id: string, request: TaskRequest): Promise<void> {
    return this.#send({ version: 1, id, round: 0, request });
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

  async #release(): Promise<void> {
    for (const { id, data: raw } of await this.boss.findJobs(this.#held, { queued: true })) {
      const { data } = jobData.safeParse(raw);
      if (!data || (await this.get(data.request.after ?? ""))?.status !== "done") continue;
      await this.#send(data, this.name);
      await this.boss.deleteJob(this.#held, id);
    }
  }

  async claim(): Promise<Claim | undefined> {
    await this.#release();
    const [job] = await this.boss.fetch(this.name);
    if (!job) return undefined;
    const { data } = jobData.safeParse(job.data);
    if (!data) return this.boss.fail(this.name, job.id).then(() => this.claim());
    const lost = new AbortController();
    const beat = () =>
      this.boss.touch(this.name, job.id).then(
        (response) => affected(response) || lost.abort(),
        () => {},
      );
    const heartbeat = setInterval(beat, BEAT_MS);
    return {
      task: { id: data.id, request: data.request, status: "running" },
      signal: lost.signal,
      finish: (outcome) => this.#complete(job.id, outcome).finally(() => clearInterval(heartbeat)),
    };
  }

  /**
   * It waits out a restart of the database. Whether a call that broke off had counted, the job
   * itself says.
   */
  async #complete(id: string, outcome: Outcome): Promise<boolean> {
    // PostgreSQL's JSON can hold neither a NUL nor half a character.
    const output = JSON.parse(
      JSON.stringify(
        outcome,
        (_, value) => typeof value === "string" ? value.toWellFormed().replaceAll("\0", "") : value,
      ),
    );
    for (const deadline = Date.now() + OUTAGE_MS;; await Bun.sleep(500)) {
      try {
        if (affected(await this.boss.complete(this.name, id, output))) return true;
        return (await this.boss.findJobs(this.name, { id }))[0]?.state === "completed";
      } catch (error) {
        if (Date.now() > deadline) throw error;
      }
    }
  }

  async requeue({ id }: Task, request: TaskRequest): Promise<void> {
    const job = await this.#latest(id);
    if (job && isFinished(taskOf(job))) {
      await this.#send({ version: 1, id, round: job.data.round + 1, request });
    }
  }

  async cancel(id: string): Promise<void> {
    const job = await this.#latest(id);
    if (job) await this.boss.cancel(job.name, job.id);
  }

  async remove(id: string): Promise<void> {
    for (const job of await this.#jobs({ id })) await this.boss.deleteJob(job.name, job.id);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.boss.stop({ graceful: false, close: false }).catch(() => {});
    await this.sql.close({ timeout: 1 });
  }
}
