import * as z from "zod";
import { clip, EXIT_CODES, failure, type Result, type Status } from "../base/mod.ts";
import { type Gate, type Proof, upgradedProof } from "../log/mod.ts";
import type { TerraOptions } from "../repository/mod.ts";

export const MOST_ATTEMPTS = 8;

const hash = z.string().regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/);
const amount = z.union([z.string(), z.number()]).optional();
export const taskId = z.string().regex(/^[0-9a-f-]{8,36}$/);

/** What a task leaves in git. `pack` carries the commit's objects to other machines. */
export const delivery = z.object({
  base: hash,
  commit: hash.nullable(),
  proof: z.custom<Proof>().transform(upgradedProof).optional(),
  gate: z.custom<Gate>().optional(),
  pack: z.string().optional(),
  /** What a clone must have to take the pack. By default, `base`. */
  since: hash.optional(),
  branch: z.string().optional(),
  /** The commit's subject and body, as the model wrote them. */
  message: z.string().optional(),
  /** Of all its tries, where the prices are known. */
  cost: z.number().optional(),
  /** What the agent made of the last conflict. */
  resolution: z.object({ files: z.array(z.string()), diff: z.string() }).optional(),
});
export type Delivery = z.infer<typeof delivery>;

export const storedResult = z.looseObject({ status: z.enum(Object.keys(EXIT_CODES) as Status[]) })
  .transform((result) => result as unknown as Result);

/** What has already sent a task to work. */
const heardOnForge = z.object({
  comments: z.array(z.number()),
  reviews: z.array(z.number()),
  /** Comments on lines. GitHub numbers them apart from the others. */
  lines: z.array(z.number()).default([]),
  /** Failures, conflicts and pushes, each named by its commits. */
  troubles: z.array(z.string()),
  /** How often it went back to work with nobody asking. */
  unasked: z.int(),
});
export type Heard = z.infer<typeof heardOnForge>;

/** A queue may be written by others, so all that is taken from one is checked. */
export const taskRequest = z.object({
  task: z.string().max(1_000_000),
  check: z.union([z.string(), z.array(z.string())]).optional(),
  goal: z.boolean().optional(),
  /** A session to continue, for a task that runs in place. */
  session: z.string().optional(),
  isolate: z.boolean().optional(),
  attached: z.string().optional(),
  proof: z.object({
    baseline: z.boolean(),
    allowTestChanges: z.array(z.string()),
    knownFailures: z.boolean(),
    requireProof: z.boolean(),
    repeat: z.int().min(1).max(100),
    review: z.boolean(),
    probe: z.boolean(),
  }).partial().optional(),
  attempts: z.int().min(1).max(MOST_ATTEMPTS).optional(),
  after: taskId.optional(),
  base: hash.optional(),
  /** It starts from the tip that this branch has then. `base` is where that was when it was added. */
  branch: z.string().optional(),
  /** The same, for a branch of `origin`, as it was last fetched. */
  upstream: z.string().optional(),
  issue: z.object({ number: z.int(), url: z.string() }).optional(),
  /** It changes in the same write that queues the task, so nothing is acted on twice, or lost. */
  heard: heardOnForge.optional(),
  added: z.number().optional(),
  /** Where the user stood, relative to git's top folder. */
  folder: z.string().refine((path) => !/^\/|(^|\/)\.\.(\/|$)/.test(path)).optional(),
  settings: z.object({
    model: amount,
    effort: amount,
    maxSteps: amount,
    maxTokens: amount,
    maxSeconds: amount,
    maxCost: amount,
  }).optional(),
  /** Flags that loosen the sandbox or name files. They count only in this machine's own queue. */
  local: z.custom<TerraOptions>().optional(),
  /** For a retry: the user's words, and what the last try left. */
  again: z.object({
    words: z.string(),
    session: z.string().regex(/^\w+$/).nullable(),
    delivery: delivery.optional(),
    result: storedResult.optional(),
    /** The commit that it is to be brought up to date with. */
    onto: hash.optional(),
    /** `onto` is someone's work on the task's own branch, and no new base. */
    joins: z.boolean().optional(),
    /** If this try comes to nothing, the task stands as it did. */
    restores: z.boolean().optional(),
    /** The user gave it other checks or flags. */
    hasNewGoal: z.boolean().optional(),
    /** It was given back once already, because the disk was full. */
    metFullDisk: z.boolean().optional(),
  })
    .optional(),
});
export type TaskRequest = z.infer<typeof taskRequest>;

export interface Outcome {
  result: Result;
  delivery?: Delivery;
}

export interface Task extends Partial<Outcome> {
  id: string;
  request: TaskRequest;
  status: Status | "queued" | "running";
}

/** A worker's hold on a task. */
export interface Claim {
  task: Task;
  /** The task was cancelled, or is no longer this worker's. */
  signal: AbortSignal;
  /** Asks the queue itself, since the signal may be late. */
  isHeld(): Promise<boolean>;
  /** Returns whether it was still this worker's to deliver. */
  finish(outcome: Outcome): Promise<boolean>;
  /** Queues it again, through no fault of its own. */
  giveBack(request: TaskRequest): Promise<void>;
}

export type Notes = Record<string, unknown>;

/** What is kept about tasks beside their outcomes, by id and key. The id "" is the queue's own. */
export interface NoteStore {
  get(id: string): Promise<Notes>;
  all(): Promise<Map<string, Notes>>;
  /** `undefined` removes it. */
  set(id: string, key: string, value: unknown): Promise<void>;
}

export interface Queue extends AsyncDisposable {
  /** Other machines take tasks from it. */
  readonly isShared: boolean;
  readonly notes: NoteStore;
  /** An id that is there already is not added again. */
  add(id: string, request: TaskRequest): Promise<void>;
  /** Oldest first, and without their packs. A task whose worker has died is `interrupted`. */
  list(): Promise<Task[]>;
  get(id: string): Promise<Task | undefined>;
  /** The oldest isolated task that waits for no other. Nothing waits for one that `isMerged`. */
  claim(isMerged?: (id: string) => boolean): Promise<Claim | undefined>;
  /** Queues a finished task again. Of two calls at once, one counts. */
  requeue(task: Task, request: TaskRequest): Promise<void>;
  /** Claims a finished task for another try, here and now. */
  take(task: Task, request: TaskRequest): Promise<Claim | undefined>;
  cancel(id: string): Promise<void>;
  remove(id: string): Promise<void>;
  /** Runs `work` while no other worker of this queue runs one of that name. */
  exclusively<T>(name: string, work: () => Promise<T>): Promise<T>;
}

export function notesById(
  rows: readonly { task: string; key: string; value: string }[],
): Map<string, Notes> {
  const all = new Map<string, Notes>();
  for (const { task, key, value } of rows) all.getOrInsert(task, {})[key] = JSON.parse(value);
  return all;
}

export const titleOf = ({ task }: Pick<TaskRequest, "task">): string =>
  clip(task.trim().split("\n")[0] ?? "", 72);

/** How a task stands whose try ended with no outcome of its own. */
export function cutShort({ again }: TaskRequest, result: Result): Outcome {
  const { delivery, result: earlier, restores } = again ?? {};
  if (restores && earlier) return { result: earlier, delivery };
  return {
    result: { ...result, ...earlier && { usage: earlier.usage, session: earlier.session } },
    delivery,
  };
}

/** The request for another try at a finished task. */
export const anotherTry = (
  { request, result, delivery }: Task,
  more: Partial<TaskRequest["again"]> = {},
): TaskRequest => ({
  ...request,
  again: {
    words: "",
    session: result?.session ?? request.again?.session ?? null,
    delivery: delivery ?? request.again?.delivery,
    result,
    ...more,
  },
});

export const endedWith = (task: Task, outcome: Outcome): Task => (
  { ...task, ...outcome, status: outcome.result.status }
);

export const isFinished = ({ status }: Task): boolean =>
  status !== "queued" && status !== "running";
export const CANCELLED = failure("interrupted", "Cancelled.");
export const ORPHANED = failure(
  "interrupted",
  "Its worker stopped while this task ran. It was not run again.",
);
