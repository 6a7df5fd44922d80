import { join } from "node:path";
import { type Masker, TerraError } from "../base/mod.ts";
import type { Checkout } from "../checkout/mod.ts";
import { granted } from "../config/mod.ts";
import type { Artifacts } from "../log/mod.ts";
import { type Confinement, type Guarded, type Running, variablesIn } from "../sandbox/mod.ts";
import type { ShellCommand } from "./command.ts";
import { type CommandOutcome, STRAYS_STOPPED } from "./tool.ts";

const MAX_JOBS = 16;
/** How long a background job is watched, so that one that fails at once says so. */
const JOB_START_MS = 400;
const [SHOW_EVERY_MS, LINES_SHOWN] = [120, 5];

export interface Job {
  artifact: string;
  command: string;
}

/** Is given the last lines of a command that is running, some times a second. */
export type OutputWatcher = (lines: string[]) => void;

interface ProcessParts {
  onOutput?: OutputWatcher;
  checkout: Checkout;
  artifacts: Artifacts;
  masker: Masker;
}

/** Starts commands, ends them on time, and keeps those that go on in the background. */
export class Processes {
  readonly #jobs = new Map<Job, Running>();

  constructor(private readonly parts: ProcessParts) {}

  get jobs(): Job[] {
    return [...this.#jobs.keys()];
  }

  /** Settles when the job has ended. */
  endOf(artifact: string): Promise<unknown> {
    return [...this.#jobs].find(([job]) => job.artifact === artifact)?.[1].done ??
      Promise.resolve();
  }

  /** What a command may read of the user's secrets must not come back in its output. */
  #maskGranted({ grants = [] }: ShellCommand, guarded: Guarded): void {
    const { masker, checkout: { sandbox, policy } } = this.parts;
    for (const name of granted([...sandbox.grants, ...grants], "env")) {
      masker.add(process.env[name]);
    }
    // An earlier build may have copied these to where they can be read.
    for (const file of guarded.hidden) masker.addVariables(variablesIn(file));
    const files = [
      ...guarded.exposed,
      ...granted(grants, "expose").map((path) => join(policy.workspace, path)),
    ];
    for (const value of files.flatMap((file) => Object.values(variablesIn(file)))) {
      masker.add(value);
    }
  }

  async run(
    launch: ShellCommand,
    mounts: Pick<Confinement, "guarded" | "readOnly" | "view" | "gitDesk">,
    signal: AbortSignal,
  ): Promise<CommandOutcome> {
    const { checkout: { sandbox }, artifacts, masker } = this.parts;
    if (launch.background && this.#jobs.size >= MAX_JOBS) {
      throw new TerraError(`${MAX_JOBS} background jobs are running, which is the limit.`);
    }
    this.#maskGranted(launch, mounts.guarded);
    signal.throwIfAborted();
    const capture = artifacts.capture();
    const listener = launch.tap?.();
    const running = await sandbox.start(
      launch.script ?? launch.command,
      { ...launch, ...mounts },
      (bytes) => {
        capture.write(bytes);
        listener?.(bytes);
      },
    );
    let stopped: "timeout" | "interrupted" | undefined;
    const stop = (why: typeof stopped) => () => {
      stopped ??= why;
      running.kill();
    };
    const interrupt = stop("interrupted");
    signal.addEventListener("abort", interrupt);
    if (signal.aborted) interrupt();
    const timer = launch.background
      ? undefined
      : setTimeout(stop("timeout"), launch.timeoutSeconds * 1000);
    const done = running.done.then((end) => {
      if (end.exceeded && launch.background) {
        capture.write(Buffer.from(`\n[Terra stopped it, as ${end.exceeded}.]\n`));
      }
      return end;
    }).finally(capture.close);
    const { onOutput } = this.parts;
    const show = () =>
      onOutput?.(
        masker.maskUnfinished(capture.latest()).trimEnd().split("\n").slice(-LINES_SHOWN).filter(
          Boolean,
        ),
      );
    const showing = onOutput && setInterval(show, SHOW_EVERY_MS);
    const watched = launch.background ? Promise.race([done, Bun.sleep(JOB_START_MS)]) : done;
    const ended = await watched.finally(() => {
      clearTimeout(timer);
      clearInterval(showing);
      signal.removeEventListener("abort", interrupt);
    });
    const output = masker.mask(capture.text());
    if (ended) {
      const notes = ended.strays ? [STRAYS_STOPPED] : [];
      if (ended.exceeded) notes.push(`Sandbox: the command was stopped, as ${ended.exceeded}.`);
      return {
        output,
        notes,
        end: stopped ? { kind: stopped } : { kind: "exit", code: ended.code },
      };
    }
    const job = { artifact: capture.spill(), command: launch.command };
    this.#jobs.set(job, { ...running, done });
    done.catch(() => {}).then(() => this.#jobs.delete(job));
    return { output, notes: [], end: { kind: "running", artifact: job.artifact } };
  }

  async stop(jobs: readonly Job[] = this.jobs): Promise<void> {
    const running = jobs.flatMap((job) => this.#jobs.get(job) ?? []);
    for (const { kill } of running) kill();
    await Promise.allSettled(running.map(({ done }) => done));
  }
}
