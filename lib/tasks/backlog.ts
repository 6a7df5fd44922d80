import { join, relative } from "node:path";
import { checked, failure, invalid, type Result, stat } from "../base/mod.ts";
import { type Git, gitTop } from "../git/mod.ts";
import type { Repository } from "../repository/mod.ts";
import type { Project } from "../workspace/mod.ts";
import { salvage } from "./attempt.ts";
import { mergedTasks, receive, setBranch } from "./branches.ts";
import { SqliteQueue } from "./queues/sqlite.ts";
import {
  branchOf,
  isFinished,
  type Queue,
  type Task,
  type TaskRequest,
  taskRequest,
} from "./task.ts";

const MOST_TASKS = 10_000;

/** `run`'s object, with what the queue knows. */
export type TaskState = Omit<Result, "status"> & {
  id: string;
  task: string;
  branch: string | null;
  status: Task["status"] | "awaiting_approval";
};

export type NewTask = Omit<TaskRequest, "base" | "folder" | "again"> & { base?: string };

export const newTaskId = (): string => crypto.randomUUID().slice(0, 8);

export function stateOf({ id, request, status, result, delivery }: Task): TaskState {
  const branch = delivery?.commit ? branchOf(id) : null;
  return {
    id,
    ...result ?? { ...failure("failed", ""), error: null },
    status,
    task: request.task,
    branch,
  };
}

/** What every clone of a repository has in common. */
function firstCommitOf(git: Git): string {
  const first = git.ask(["rev-list", "--first-parent", "--max-parents=0", "HEAD"])?.trim();
  if (first && !stat(join(git.folders.at(-1) ?? "", "shallow"))) return first;
  throw invalid(
    "A shared queue knows a repository by its first commit, which this clone lacks. Run: git fetch --unshallow",
  );
}

/**
 * A repository's tasks. Those that run in place, or at once, are always in this machine's own
 * queue.
 */
export class Backlog implements AsyncDisposable {
  private constructor(
    readonly project: Project,
    readonly local: SqliteQueue,
    readonly shared: Queue | undefined,
  ) {}

  static async open(repository: Repository): Promise<Backlog> {
    const project = await repository.look();
    const stores = repository.sharedStores(project, "tasks.db");
    const url = process.env.TERRA_QUEUE_URL?.trim();
    const shared = url && gitTop(project.git)
      ? await (await import("./queues/postgres.ts")).PostgresQueue.open(
        url,
        firstCommitOf(project.git),
      )
      : undefined;
    return new Backlog(project, await SqliteQueue.open(stores), shared);
  }

  get #queues(): Queue[] {
    return this.shared ? [this.local, this.shared] : [this.local];
  }

  /** Fixes the commit that the task starts from. */
  async prepare({ base: ref = "HEAD", after, ...request }: NewTask): Promise<TaskRequest> {
    const { git, places } = this.project;
    const folder = relative(gitTop(git), places.cwd);
    const base = git.commitOf(ref);
    if (!base) {
      throw invalid(
        ref === "HEAD"
          ? "A task starts from a commit, and this branch has none yet. Make one."
          : `There is no commit "${ref}". Give --base one that is here.`,
      );
    }
    const earlier = after ? await this.find(after) : undefined;
    if (
      earlier && (!earlier.task.request.isolate || earlier.queue !== (this.shared ?? this.local))
    ) {
      throw invalid(
        `The task ${earlier.task.id} is not one of this queue's isolated tasks. Give --after one that is.`,
      );
    }
    return checked(taskRequest, {
      ...request,
      isolate: true,
      base,
      folder,
      after: earlier?.task.id,
    }, "The task");
  }

  /** All are checked before any is queued. */
  async add(tasks: NewTask[]): Promise<string[]> {
    if (this.local.waiting + tasks.length > MOST_TASKS) {
      throw invalid("At most 10,000 tasks may wait. Run some first: terra work");
    }
    if (this.shared && tasks.some(({ local }) => local)) {
      throw invalid(
        "A shared queue carries no flag that loosens the sandbox, or names a provider or a file. Give those to terra work.",
      );
    }
    const requests: TaskRequest[] = [];
    for (const task of tasks) requests.push(await this.prepare(task));
    const ids: string[] = [];
    for (const request of requests) {
      ids.push(newTaskId());
      await (this.shared ?? this.local).add(ids.at(-1) ?? "", request);
    }
    return ids;
  }

  /** A commit from another machine gets its branch here the first time that it is seen. */
  async #received(task: Task): Promise<Task> {
    const { git } = this.project;
    if (task.delivery && await receive(git, task.delivery)) {
      await setBranch(git, task.id, task.delivery.commit);
    }
    return task;
  }

  async list(): Promise<Task[]> {
    const tasks = (await Promise.all(this.#queues.map((queue) => queue.list()))).flat();
    for (const task of tasks) await this.#received(task);
    return tasks;
  }

  async get(id: string): Promise<{ task: Task; queue: Queue } | undefined> {
    for (const queue of this.#queues) {
      const task = await queue.get(id);
      if (task) return { task: await this.#received(task), queue };
    }
    return undefined;
  }

  /** By its id, the start of that, or its branch. */
  async find(typed: string): Promise<{ task: Task; queue: Queue }> {
    const start = typed.trim().toLowerCase().replace(/^terra\//, "");
    const exact = await this.get(start);
    const [match, other] = exact || !start
      ? []
      : (await this.list()).filter(({ id }) => id.startsWith(start));
    const found = exact ?? (match && !other ? await this.get(match.id) : undefined);
    if (found) return found;
    throw invalid(
      `${
        other ? "Several tasks start with" : "There is no task"
      } "${typed}". List them with: terra tasks list`,
    );
  }

  async retry(typed: string, words: string, more: Partial<TaskRequest> = {}): Promise<Task> {
    const { task, queue } = await this.find(typed);
    const { id, request, result, delivery } = task;
    if (!isFinished(task)) {
      throw invalid(`The task ${id} is ${task.status}. Wait for it, or cancel it first.`);
    }
    if (!request.isolate) {
      throw invalid(
        `The task ${id} ran in place. Go on with: terra run --resume ${
          result?.session ?? "SESSION"
        }`,
      );
    }
    if (mergedTasks(this.project.git).includes(id)) {
      throw invalid(`The task ${id} is merged. Add a new one for what remains.`);
    }
    if (queue.isShared && more.local) {
      throw invalid(
        "A shared queue carries no flag that loosens the sandbox. Give those to terra work.",
      );
    }
    const again = {
      words,
      session: result?.session ?? request.again?.session ?? null,
      delivery: delivery ?? request.again?.delivery,
    };
    const settings = { ...request.settings, ...more.settings };
    await queue.requeue(task, {
      ...request,
      settings,
      ...(more.local && { local: { ...request.local, ...more.local } }),
      again,
    });
    return task;
  }

  async drop(typed: string): Promise<Task> {
    const { task, queue } = await this.find(typed);
    if (task.status === "running") {
      throw invalid(`The task ${task.id} is running. First: terra tasks cancel ${task.id}`);
    }
    const waiting = (await queue.list()).find((other) =>
      other.request.after === task.id && !isFinished(other)
    );
    if (waiting) throw invalid(`The task ${waiting.id} comes after it. Drop that first.`);
    if (task.request.isolate) {
      await salvage(this.project);
      await setBranch(this.project.git, task.id, null);
    }
    await queue.remove(task.id);
    return task;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const queue of this.#queues) await queue[Symbol.asyncDispose]();
  }
}
