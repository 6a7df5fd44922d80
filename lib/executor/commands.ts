import { join } from "node:path";
import { type CommandOutcome, describeGrant, type Grant, listed, plain, TerraError } from "../base/mod.ts";
import { type Confinement, findDenials, type Guarded, type Running, variablesIn } from "../sandbox/mod.ts";
import { type Approvals, isYes } from "./approvals.ts";
import type { Caller, ExecutorParts, TurnRecord } from "./parts.ts";

const MAX_JOBS = 16;
/** How long a background job is watched, so that one that fails at once says so. */
const JOB_START_MS = 400;
const MOST_OFFERS = 4;

/** A command that has passed the cages, and how it is to be confined. */
export interface Launch extends Omit<Confinement, "guarded"> {
  command: string;
  timeoutSeconds: number;
  background?: boolean;
  /** It seems only to read. It runs on a read-only mount, so a wrong guess loses nothing. */
  seemsReadOnly?: boolean;
}

interface Job {
  artifact: string;
  command: string;
  running: Running;
}

interface Ran extends CommandOutcome {
  guarded: Guarded;
}

/** Runs commands in the sandbox, between checkpoints, and offers what the sandbox turned out to deny. */
export class Commands {
  readonly jobs = new Set<Job>();
  #jobsRan = false;

  constructor(
    private readonly parts: ExecutorParts,
    private readonly approvals: Approvals,
    private readonly record: () => TurnRecord,
  ) {}

  async run(first: Launch, caller: Caller, signal: AbortSignal): Promise<CommandOutcome> {
    const { sandbox, sources: { policy } } = this.parts;
    // Each command has its own process ids, so a job is stopped by its name.
    const job = [...this.jobs].find(({ artifact }) => first.command.trim() === `kill ${artifact}`);
    if (job) {
      return this.stopJobs([job]).then(() => ({ output: "Stopped.", end: { kind: "exit", code: 0 }, notes: [] }));
    }
    const confined = !first.outside && (await sandbox.state()).kind === "on";
    let launch = first;
    for (let offers = 0;; offers++) {
      const ran = await this.#runOnce(launch, confined, caller, signal);
      if (!confined || ran.end.kind !== "exit") return ran;
      const failed = ran.end.code !== 0;
      const confinement = { ...launch, guarded: ran.guarded, network: launch.network || sandbox.settings.network };
      const held = new Set(
        [
          ...launch.grants ?? [],
          ...sandbox.settings.env.map((value): Grant => ({ setting: "env", value })),
          ...sandbox.settings.ports.map((value): Grant => ({ setting: "ports", value })),
        ].map(describeGrant),
      );
      const denials = findDenials({ command: launch.command, output: ran.output, failed }, policy, confinement)
        .filter(({ grant }) => !grant || !held.has(describeGrant(grant)));
      const grants = denials.flatMap(({ grant }) => grant ?? []);
      const answer = grants.length > 0 && offers < MOST_OFFERS && !launch.readOnly && await this.approvals.ask({
        agent: caller.actor.name,
        tool: "bash",
        subject: launch.command,
        reasons: [
          ...denials.filter(({ grant }) => grant).map(({ need }) => `The sandbox stopped it: ${need}.`),
          "Allow that, and run it again?",
        ],
        // The output that suggests a grant is the command's own, so only a person may act on it.
        needsPerson: true,
        standing: [],
        grants,
      }, signal);
      if (answer && isYes(answer)) {
        const network = launch.network || grants.some(({ setting }) => setting === "network");
        launch = { ...launch, network, grants: [...launch.grants ?? [], ...grants] };
        continue;
      }
      const notes = denials.map(({ need, grant }) =>
        `Sandbox: ${need}.${
          grant ? ` The user can allow it with ${describeGrant(grant)} in .terra/constitution.toml.` : ""
        }`
      );
      return { ...ran, notes: [...ran.notes, ...notes] };
    }
  }

  async #runOnce(launch: Launch, confined: boolean, caller: Caller, signal: AbortSignal): Promise<Ran> {
    const { checkpoints, bus } = this.parts;
    if ((confined && launch.seemsReadOnly && !launch.background) || launch.readOnly) {
      const ran = await this.#spawn({ ...launch, readOnly: true }, checkpoints.tree.guarded(launch.cwd), signal);
      const wrongGuess = !launch.readOnly && ran.end.kind === "exit" && /: Read-only file system$/m.test(ran.output) &&
        ran.end.code !== 0;
      if (!wrongGuess) return ran;
    }
    let ran: Ran | undefined;
    const report = await checkpoints.around({
      agent: caller.actor.name,
      cwd: launch.cwd,
      confined,
      jobsRan: this.#takeJobsRan(),
      signal,
      onWait: () =>
        bus.emit({ type: "notice", level: "info", text: "Waiting for another Terra's command in this workspace." }),
    }, async (guarded) => void (ran = await this.#spawn(launch, guarded, signal)));
    if (!ran) throw new TerraError("The command did not start.");
    for (const { path, before, after } of report.changes) {
      // The agent made it, so it need not read it before it writes it again.
      const isNewFile = before === "" && after.startsWith("file:") && report.changes.length <= 20;
      if (isNewFile) caller.log.append({ type: "seen", path: checkpoints.tree.absolute(path), hash: after.slice(-64) });
    }
    for (const path of report.lost) this.record().notUndoable.add(path);
    if (report.rolledBack.length > 0) {
      const reason = `Changes to guarded paths were rolled back: ${
        listed(report.rolledBack)
      }. If they were the user's, \`terra redo\` returns them.`;
      ran.notes.push(reason);
      this.record().refused.push({ tool: "bash", cage: "meta", verdict: "block", reason });
      bus.emit({ type: "verdict", agent: caller.actor.name, tool: "bash", cage: "meta", verdict: "block", reason });
    }
    return ran;
  }

  #takeJobsRan(): boolean {
    const ran = this.#jobsRan;
    this.#jobsRan = this.jobs.size > 0;
    return ran;
  }

  /** What a command may read of the user's secrets must not come back in its output. */
  #maskGranted({ grants = [] }: Launch, guarded: Guarded): void {
    const { masker, sandbox, sources: { policy } } = this.parts;
    const named = (setting: string) =>
      grants.flatMap((grant) => grant.setting === setting && "value" in grant ? [String(grant.value)] : []);
    for (const name of [...sandbox.settings.env, ...named("env")]) masker.add(process.env[name]);
    const files = [...guarded.exposed, ...named("expose").map((path) => join(policy.workspace, path))];
    for (const value of files.flatMap((file) => Object.values(variablesIn(file)))) masker.add(value);
  }

  async #spawn(launch: Launch, guarded: Guarded, signal: AbortSignal): Promise<Ran> {
    const { sandbox, artifacts, masker } = this.parts;
    if (launch.background && this.jobs.size >= MAX_JOBS) {
      throw new TerraError(`${MAX_JOBS} background jobs are running, which is the limit.`);
    }
    this.#maskGranted(launch, guarded);
    signal.throwIfAborted();
    const capture = artifacts.capture();
    const running = await sandbox.start(launch.command, { ...launch, guarded }, capture.write);
    let stopped: "timeout" | "interrupted" | undefined;
    const stop = (why: typeof stopped) => () => {
      stopped ??= why;
      running.kill();
    };
    const interrupt = stop("interrupted");
    signal.addEventListener("abort", interrupt);
    if (signal.aborted) interrupt();
    const timer = launch.background ? undefined : setTimeout(stop("timeout"), launch.timeoutSeconds * 1000);
    const done = running.done.finally(capture.close);
    const ended = await Promise.race([done, ...launch.background ? [Bun.sleep(JOB_START_MS)] : []]).finally(() => {
      clearTimeout(timer);
      signal.removeEventListener("abort", interrupt);
    });
    const output = masker.mask(plain(capture.text().replace(/\r(?!\n)/g, "\n")));
    if (ended) {
      const notes = ended.strays
        ? ["Processes that it left running were stopped. To keep one, use background: true."]
        : [];
      return { output, guarded, notes, end: stopped ? { kind: stopped } : { kind: "exit", code: ended.code } };
    }
    const job = { artifact: capture.spill(), command: launch.command, running: { ...running, done } };
    this.jobs.add(job);
    this.#jobsRan ||= !launch.readOnly;
    done.catch(() => {}).then(() => this.jobs.delete(job));
    return { output, guarded, notes: [], end: { kind: "running", artifact: job.artifact } };
  }

  async stopJobs(jobs: Iterable<Job> = this.jobs): Promise<void> {
    await Promise.allSettled([...jobs].map(({ running }) => (running.kill(), running.done)));
  }

  /** Records what background jobs changed since the last command. */
  async settle(): Promise<void> {
    if (!this.#takeJobsRan()) return;
    const { checkpoints, sandbox, sources } = this.parts;
    const confined = (await sandbox.state()).kind === "on";
    await checkpoints.around(
      { agent: "main", cwd: sources.policy.settings.cwd, confined, jobsRan: true },
      () => Promise.resolve(),
    );
  }
}
