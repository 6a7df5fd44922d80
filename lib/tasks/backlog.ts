import { dirname, join, relative } from "node:path";
import {
  checked,
  count,
  failure,
  hashOf,
  invalid,
  type Masker,
  removeTree,
  type Result,
  stat,
  sweepTemporary,
} from "../base/mod.ts";
import { isWritable } from "../config/mod.ts";
import { type Git, gitTop, readHead } from "../git/mod.ts";
import { sealed } from "../proof/mod.ts";
import { maskerFor, type Repository } from "../repository/mod.ts";
import { type Project, queueFolderIn } from "../workspace/mod.ts";
import { mergedTasks } from "./history.ts";
import { forgetKept } from "./kept.ts";
import { receive } from "./packs.ts";
import { SqliteQueue } from "./queues/sqlite.ts";
import { TaskRefs } from "./refs.ts";
import { checkoutsOf, salvage } from "./saving.ts";
import {
  anotherTry,
  isFinished,
  type Notes,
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

export type NewTask = Omit<TaskRequest, "base" | "folder" | "again"> & {
  base?: string;
  /** A task of this id is not added twice. */
  id?: string;
};

export interface Found {
  task: Task;
  queue: Queue;
}

export const newTaskId = (): string => crypto.randomUUID().slice(0, 8);

export function stateOf({ id, request, status, result, delivery }: Task): TaskState {
  const branch = delivery?.commit ? delivery.branch ?? `terra/${id}` : null;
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

/** A workspace below git's top folder has a queue of its own. */
function queueFolderOf({ git, places }: Project): string | undefined {
  const folder = queueFolderIn(git);
  const inside = relative(git.top ?? "", places.workspace);
  if (!folder || !isWritable(dirname(folder))) return undefined;
  return inside ? join(folder, hashOf(inside).slice(0, 12)) : folder;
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
    readonly masker: Masker,
  ) {}

  static async open(repository: Repository): Promise<Backlog> {
    const project = await repository.look();
    const stores = repository.sharedStores(project, "tasks.db");
    await using opened = new AsyncDisposableStack();
    const local = opened.use(await SqliteQueue.open(queueFolderOf(project) ?? stores));
    await local.takeIn(stores);
    const url = process.env.TERRA_QUEUE_URL?.trim();
    const shared = url && gitTop(project.git)
      ? await (await import("./queues/postgres.ts")).PostgresQueue.open(
        url,
        firstCommitOf(project.git),
      )
      : undefined;
    opened.move();
    return new Backlog(project, local, shared, maskerFor(repository, project));
  }

  get #queues(): Queue[] {
    return this.shared ? [this.local, this.shared] : [this.local];
  }

  /** Clears away what killed workers have left, once their work is safe. */
  async tidy(): Promise<void> {
    await this.local.sweep();
    await salvage(this);
    await sweepTemporary();
  }

  /** Others can read a shared queue, so there even what only looks like a secret is sealed. */
  withoutSecrets<Request extends Partial<Pick<TaskRequest, "task" | "check" | "attached">>>(
    request: Request,
  ): Request {
    const { masker } = this;
    if (this.shared) masker.learnFrom(`${request.check}`);
    const { task, attached } = request;
    return {
      ...sealed(request, masker),
      ...task && { task: masker.mask(task) },
      ...attached && { attached: masker.mask(attached) },
    };
  }

  /** Settles the branch or the commit that the task starts from. */
  async prepare(
    { base: given, after, id: _, ...request }: NewTask,
    head = readHead(this.project.git),
  ): Promise<TaskRequest> {
    const { git, places } = this.project;
    const folder = relative(gitTop(git), places.cwd);
    const [tip, name] = head.split(" ");
    const ref = given ?? "HEAD";
    const base = given ? git.commitOf(given) : tip;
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
      ...this.withoutSecrets(request),
      isolate: true,
      branch: given || name === "HEAD" ? undefined : name,
      added: Date.now(),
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
    const { git } = this.project;
    const head = readHead(git);
    const prepared: Task[] = [];
    for (const task of tasks) {
      prepared.push({
        id: task.id ?? newTaskId(),
        request: await this.prepare(task, head),
        status: "queued",
      });
    }
    for (const task of prepared) {
      const { id, request: { base, upstream, branch = upstream } } = task;
      // It may start from that very commit, and no branch may keep it until then.
      const needsBase = base && (!branch || this.shared);
      if (needsBase && !await this.peek(id)) await TaskRefs.of(git, task).pinBase(base);
      await (this.shared ?? this.local).add(id, task.request);
    }
    return prepared.map(({ id }) => id);
  }

  /** A commit from another machine gets its refs here the first time that it is seen. */
  async #receive(listed: Task, all: Map<string, string>): Promise<void> {
    const { git } = this.project;
    const commit = listed.delivery?.commit;
    if (!commit || new TaskRefs(git, listed, all).isKept(commit)) return;
    const task = listed.delivery?.pack ? listed : await this.shared?.get(listed.id);
    if (!task?.delivery || !await receive(git, task.delivery)) return;
    const refs = new TaskRefs(git, task, all);
    await refs.keep(commit);
    await refs.moveBranch(commit);
  }

  async list(): Promise<Task[]> {
    const [own = [], others = []] = await Promise.all(this.#queues.map((queue) => queue.list()));
    const refs = others.length > 0 ? TaskRefs.readAll(this.project.git) : new Map();
    for (const task of others) await this.#receive(task, refs);
    return [...own, ...others];
  }

  /** The notes of all its tasks, by id. */
  async notes(): Promise<Map<string, Notes>> {
    const all = await Promise.all(this.#queues.map(({ notes }) => notes.all()));
    return new Map(all.flatMap((notes) => [...notes]));
  }

  /** As its queue has it. */
  async peek(id: string): Promise<Found | undefined> {
    for (const queue of this.#queues) {
      const task = await queue.get(id);
      if (task) return { task, queue };
    }
    return undefined;
  }

  async get(id: string): Promise<Found | undefined> {
    const found = await this.peek(id);
    if (found?.queue.isShared) await this.#receive(found.task, TaskRefs.readAll(this.project.git));
    return found;
  }

  /** By its id, the start of that, or its branch. */
  async find(typed: string): Promise<Found> {
    const start = typed.trim().toLowerCase().replace(/^terra[/-]/, "");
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

  async findAll(typed: readonly string[]): Promise<Found[]> {
    const found: Found[] = [];
    for (const one of typed) found.push(await this.find(one));
    return found;
  }

  /** One that can have another try. */
  async findFinished(typed: string): Promise<Found> {
    const found = await this.find(typed);
    const { id, status, request, result } = found.task;
    if (!isFinished(found.task)) {
      throw invalid(`The task ${id} is ${status}. Wait for it, or cancel it first.`);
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
    return found;
  }

  /** With `onto`, the task is also brought up to date with that commit. */
  async retry(
    typed: string,
    words: string,
    { onto, joins, ...more }: Partial<TaskRequest> & { onto?: string; joins?: boolean } = {},
  ): Promise<Task> {
    const { task, queue } = await this.findFinished(typed);
    const { request } = task;
    if (queue.isShared && more.local) {
      throw invalid(
        "A shared queue carries no flag that loosens the sandbox. Give those to terra work.",
      );
    }
    const check = this.withoutSecrets({ check: more.check }).check ?? request.check;
    const changed = {
      check,
      goal: more.goal ?? request.goal,
      proof: { ...request.proof, ...more.proof },
    };
    const hasNewGoal = Boolean(more.check ?? more.goal ?? more.proof);
    await queue.requeue(task, {
      ...anotherTry(task, {
        words: this.masker.mask(words),
        onto,
        joins,
        restores: Boolean(onto),
        hasNewGoal,
      }),
      ...hasNewGoal && changed,
      heard: more.heard ?? request.heard,
      upstream: more.upstream ?? request.upstream,
      settings: { ...request.settings, ...more.settings },
      ...more.local && { local: { ...request.local, ...more.local } },
    });
    return task;
  }

  /** `alongWith` are the ids that are dropped next. */
  async drop(typed: string, { force = false, alongWith = [] as string[] } = {}): Promise<Task> {
    const { task, queue } = await this.find(typed);
    const { git, places } = this.project;
    if (task.status === "running") {
      throw invalid(`The task ${task.id} is running. First: terra tasks cancel ${task.id}`);
    }
    const isMerged = mergedTasks(git).includes(task.id);
    const waiting = isMerged
      ? undefined
      : (await queue.list()).find(({ id, request, status }) =>
        request.after === task.id && status === "queued" && !alongWith.includes(id)
      );
    if (waiting) throw invalid(`The task ${waiting.id} comes after it. Drop that first.`);
    if (task.request.isolate) {
      await this.tidy();
      const refs = TaskRefs.of(git, task);
      const people = force ? [] : refs.peoplesCommits();
      if (refs.isCheckedOut) {
        throw invalid(`You have ${refs.branch} checked out. Switch to another branch first.`);
      }
      if (people.length > 0) {
        throw invalid(
          `${refs.branch} has ${
            count(people.length, "commit")
          } that Terra did not make. To drop those too, pass --force.`,
        );
      }
      await refs.removeAll();
      for (const { folder } of checkoutsOf(places, task.id)) removeTree(folder);
      forgetKept(places, task.id);
    }
    await queue.remove(task.id);
    return task;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const queue of this.#queues) await queue[Symbol.asyncDispose]();
  }
}
