import * as z from "zod";
import { failure, type Result, type Status } from "../base/mod.ts";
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
});
export type Delivery = z.infer<typeof delivery>;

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
  }).partial().optional(),
  attempts: z.int().min(1).max(MOST_ATTEMPTS).optional(),
  after: taskId.optional(),
  base: hash.optional(),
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
  /** Returns whether it was still this worker's to deliver. */
  finish(outcome: Outcome): Promise<boolean>;
}

export interface Queue extends AsyncDisposable {
  /** Other machines take tasks from it. */
  readonly isShared: boolean;
  add(id: string, request: TaskRequest): Promise<void>;
  /** Oldest first. A task whose worker has died is `interrupted`. */
  list(): Promise<Task[]>;
  get(id: string): Promise<Task | undefined>;
  /** The oldest isolated task that waits for no other. */
  claim(): Promise<Claim | undefined>;
  /** Queues a finished task again. Of two calls at once, one counts. */
  requeue(task: Task, request: TaskRequest): Promise<void>;
  cancel(id: string): Promise<void>;
  remove(id: string): Promise<void>;
}

export const branchOf = (id: string): string => `terra/${id}`;
export const isFinished = ({ status }: Task): boolean =>
  status !== "queued" && status !== "running";
export const CANCELLED = failure("interrupted", "Cancelled.");
export const ORPHANED = failure(
  "interrupted",
  "Its worker stopped while this task ran. It was not run again.",
);
