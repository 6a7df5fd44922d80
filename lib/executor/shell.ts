import { join, relative } from "node:path";
import { type EventBus, isWithin, listed, type Masker, notify, TerraError } from "../base/mod.ts";
import type { CommandFact } from "../caging/mod.ts";
import { type Grant, granted, type PathPolicy } from "../config/mod.ts";
import type { Guarded } from "../sandbox/mod.ts";
import { type CommandReport, hashIn, kindOf } from "../undo/mod.ts";
import { asUtf8, spelledOut, twinsAmong } from "../workspace/mod.ts";
import type { Caller } from "./call.ts";
import { partsOfLine, type ShellCommand, succeeded } from "./command.ts";
import { GitWrites } from "./git/writes.ts";
import { writtenBack } from "./harm.ts";
import type { Judge } from "./judge.ts";
import { type OfferParts, Offers } from "./offers.ts";
import type { Job, Processes } from "./processes.ts";
import { targetsOf } from "./targets.ts";
import type { CommandOutcome } from "./tool.ts";

const MOST_OFFERS = 4;
/** A command that made more files than this has not shown the agent what is in them. */
const MOST_KNOWN_FILES = 20;
const MOST_TWINS = 5;
/** Terra stops a job itself, so to the shell such a `kill` is nothing. */
const KILL =
  'kill() { case "$*" in *artifact:*) echo Stopped. ;; *) builtin kill "$@" ;; esac; }; ';

interface ShellParts extends OfferParts {
  bus: EventBus;
  masker: Masker;
  processes: Processes;
  judge: Judge;
}

/** With the grants that it came to have, for this once. */
export interface GrantedOutcome extends CommandOutcome {
  grants: readonly Grant[];
}

type Ran = CommandOutcome & { guarded: Guarded };

const withNotes = <Outcome extends CommandOutcome>(outcome: Outcome, notes: string[]): Outcome => (
  { ...outcome, notes: [...outcome.notes, ...notes] }
);

/** Runs the commands that have been let through. */
export class Shell {
  constructor(private readonly parts: ShellParts) {}

  async run(given: ShellCommand, caller: Caller, signal: AbortSignal): Promise<GrantedOutcome> {
    const { processes, record, checkout: { checkpoints } } = this.parts;
    const { first, later } = jobsKilledBy(partsOfLine(given), processes.jobs);
    const kills = first.length + later.length > 0;
    await processes.stop(first);
    const command = kills ? { ...given, script: KILL + given.command } : given;
    const outcome = await this.#runOffering(command, caller, signal);
    await processes.stop(later);
    if (outcome.end.kind !== "running" && given.access.kind !== "view") {
      const stopped = outcome.end.kind === "exit" ? undefined : outcome.end.kind;
      const ending = { passed: succeeded(outcome), stopped };
      const agent = caller.actor.name;
      record.noteCommand({ agent, command: given.command, ...ending, mark: checkpoints.mark });
    }
    return outcome;
  }

  /** If the sandbox stopped it and the user then allows that, it runs again. */
  async #runOffering(
    first: ShellCommand,
    caller: Caller,
    signal: AbortSignal,
  ): Promise<GrantedOutcome> {
    const { record, checkout: { sandbox, checkpoints } } = this.parts;
    const agent = caller.actor.name;
    const confined = !first.outside && (await sandbox.state()).kind === "on";
    let grants = [...first.grants ?? [], ...record.takeGrantsDue(agent)];
    for (let round = 0;; round++) {
      const markBefore = checkpoints.mark;
      const offers = new Offers(this.parts, { ...first, grants }, caller);
      const command = { ...first, grants, onHost: offers.noteVisit };
      const { guarded, ...ran } = await this.#runOnce(command, confined, caller, signal);
      const outcome = { ...ran, grants };
      if (!confined) return outcome;
      const { notes, given } = await offers.after(ran, guarded, round < MOST_OFFERS, signal);
      if (given.length === 0) return withNotes(outcome, notes);
      grants = [...grants, ...given];
      // What appends to a file would do so twice.
      const wroteAlready = partsOfLine(command).some(({ writes }) => writes.length > 0) &&
        checkpoints.mark !== markBefore;
      if (!wroteAlready) continue;
      record.oweGrants(agent, grants);
      return withNotes(outcome, [
        "Sandbox: the user has now allowed what it lacked. It had changed files, so run again only the part that failed.",
      ]);
    }
  }

  async #runOnce(
    command: ShellCommand,
    confined: boolean,
    caller: Caller,
    signal: AbortSignal,
  ): Promise<Ran> {
    const { processes, checkout: { tree } } = this.parts;
    const { access } = command;
    const needsCheckpoints = ["write", "check", "commit"].includes(access.kind) ||
      (access.kind === "probably read" && !confined);
    if (!needsCheckpoints) {
      const view = access.kind === "view" ? access.view : undefined;
      const guarded = tree.guardedNow(command.cwd);
      const outcome = await processes.run(command, { guarded, view, readOnly: !view }, signal);
      const guessWasWrong = access.kind === "probably read" && outcome.end.kind === "exit" &&
        !succeeded(outcome) &&
        /: (Read-only file system|Operation not permitted)$/m.test(outcome.output);
      if (!guessWasWrong) return { ...outcome, guarded };
    }
    return await this.#runBetweenCheckpoints(command, confined, caller, signal);
  }

  async #runBetweenCheckpoints(
    command: ShellCommand,
    confined: boolean,
    caller: Caller,
    signal: AbortSignal,
  ): Promise<Ran> {
    const { processes, bus, masker, checkout } = this.parts;
    const gitWrites = new GitWrites(this.parts, command, caller, signal);
    const watch = {
      agent: caller.actor.name,
      cwd: command.cwd,
      confined,
      movesHead: () => gitWrites.wereMade || !confined,
      targets: targetsOf(command, checkout.policy),
      mayLose: (path: string) => isLossAllowed(path, command, checkout.policy),
      harm: (before: Buffer, after: Buffer) => writtenBack(asUtf8(before), asUtf8(after), masker),
      signal,
      onWait: () => notify(bus, "info", "Waiting for another Terra's command in this workspace."),
    };
    let ran: Ran | undefined;
    const report = await checkout.checkpoints.around(watch, async (guarded) => {
      const gitDesk = gitWrites.deskFor(guarded);
      ran = { ...await processes.run(command, { guarded, gitDesk }, signal), guarded };
      if (ran.end.kind === "running") return { ended: processes.endOf(ran.end.artifact) };
    });
    if (!ran) throw new TerraError("The command did not start.");
    this.#keepBooks(report, caller);
    return withNotes(ran, [
      ...gitWrites.refusalsMissingFrom(ran.output),
      ...this.#tellOfRollbacks(report, caller),
      ...this.#tellOfTwins(report),
    ]);
  }

  #keepBooks({ changes, lost }: CommandReport, { log }: Caller): void {
    const { record, checkout: { tree } } = this.parts;
    for (const path of lost) record.noteBeyondUndo(path);
    for (const { path } of changes) tree.policy.reveal(path);
    if (changes.length > MOST_KNOWN_FILES) return;
    // The agent made these, so it need not read them before it writes them again.
    for (const { path, before, after } of changes) {
      if (before !== "" || kindOf(after) !== "file") continue;
      log.append({ type: "seen", path: tree.absolute(path), hash: hashIn(after) });
    }
  }

  #tellOfRollbacks({ rolledBack, spoilt }: CommandReport, { actor }: Caller): string[] {
    const guarded = `Changes to guarded paths were rolled back: ${listed(rolledBack)}. ` +
      "If they were the user's, `terra redo` returns them.";
    const refusals = [
      ...rolledBack.length > 0 ? [{ cage: "meta", reason: guarded }] : [],
      ...spoilt.map((why) => ({ cage: "knowledge", reason: `A change was rolled back: ${why}` })),
    ].map((refusal) => ({ ...refusal, tool: "bash", verdict: "block" as const }));
    for (const refusal of refusals) {
      this.parts.record.refuse(refusal);
      this.parts.bus.emit({ type: "verdict", agent: actor.name, ...refusal });
    }
    return refusals.map(({ reason }) => reason);
  }

  /** Of new files whose names look like those of others. */
  #tellOfTwins({ changes }: CommandReport): string[] {
    const { bus, checkout: { tree, policy } } = this.parts;
    const shown = (real: string) => spelledOut(relative(policy.workspace, real));
    const created = changes.filter(({ before }) => before === "").map(({ path }) =>
      tree.absolute(path)
    );
    const notes = twinsAmong(created).slice(0, MOST_TWINS).map(([made, twin]) =>
      `The command made ${shown(made)} beside ${shown(twin)}, which looks the same.`
    );
    for (const note of notes) notify(bus, "warn", note);
    return notes;
  }
}

/** By a grant, or by a yes to the cage's question about that very path. */
function isLossAllowed(path: string, command: ShellCommand, policy: PathPolicy): boolean {
  const grants = [...policy.writable, ...granted(command.grants, "writable")];
  const real = join(policy.workspace, path);
  return grants.some((folder) => isWithin(folder, policy.workspace) && isWithin(real, folder)) ||
    partsOfLine(command).some(({ losses }) => losses.some((loss) => loss.includes(path)));
}

/**
 * Each command has its own process ids, so a job is killed by its artifact's name. One that a line
 * begins by killing is stopped before the line runs, and any other after it.
 */
function jobsKilledBy(
  commands: readonly CommandFact[],
  jobs: readonly Job[],
): Record<"first" | "later", Job[]> {
  const work = commands.findIndex(({ words: [program] }) => program !== "kill" && program !== "cd");
  const namedIn = (some: readonly CommandFact[]) =>
    jobs.filter(({ artifact }) =>
      some.some(({ words }) => words[0] === "kill" && words.includes(artifact))
    );
  const cut = work < 0 ? commands.length : work;
  return { first: namedIn(commands.slice(0, cut)), later: namedIn(commands.slice(cut)) };
}
