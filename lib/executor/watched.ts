import { relative } from "node:path";
import { type EventBus, listed, type Masker, notify, TerraError } from "../base/mod.ts";
import type { PathPolicy } from "../config/mod.ts";
import type { Guarded } from "../sandbox/mod.ts";
import { type Change, type Checkpoints, hashIn, kindOf } from "../undo/mod.ts";
import { asUtf8, spelledOut, twinsAmong } from "../workspace/mod.ts";
import type { Caller } from "./door.ts";
import type { Gate } from "./gate.ts";
import { gitDesk } from "./git/desk.ts";
import { innerJudge } from "./git/inner_judge.ts";
import { writtenBack } from "./harm.ts";
import type { Launch } from "./launch.ts";
import type { Processes } from "./processes.ts";
import type { CommandOutcome } from "./tool.ts";
import type { TurnRecord } from "./turn_record.ts";

const MOST_TWINS = 5;
/** A command that made more files than this has not shown the agent what is in them. */
const MOST_KNOWN_FILES = 20;

export interface WatchedParts {
  checkpoints: Checkpoints;
  policy: PathPolicy;
  bus: EventBus;
  masker: Masker;
  processes: Processes;
  record: TurnRecord;
  gate: Gate;
}

export interface Ran extends CommandOutcome {
  guarded: Guarded;
}

export const succeeded = ({ end }: CommandOutcome): boolean =>
  end.kind === "exit" && end.code === 0;

/** Runs a command once: read-only where that will do, and otherwise between two checkpoints. */
export class Watched {
  constructor(private readonly parts: WatchedParts) {}

  async run(launch: Launch, confined: boolean, caller: Caller, signal: AbortSignal): Promise<Ran> {
    const { checkpoints, processes } = this.parts;
    if (launch.throwaway) {
      const guarded = checkpoints.tree.guarded(launch.cwd);
      return { ...await processes.run(launch, guarded, signal), guarded };
    }
    const triesReadOnly = confined && launch.seemsReadOnly && !launch.background;
    if (launch.readOnly || triesReadOnly) {
      const guarded = checkpoints.tree.guarded(launch.cwd);
      const outcome = await processes.run({ ...launch, readOnly: true }, guarded, signal);
      const triedToWrite = outcome.end.kind === "exit" && !succeeded(outcome) &&
        /: Read-only file system$/m.test(outcome.output);
      if (launch.readOnly || !triedToWrite) return { ...outcome, guarded };
    }
    return this.#runWatched(launch, confined, caller, signal);
  }

  async #runWatched(
    launch: Launch,
    confined: boolean,
    caller: Caller,
    signal: AbortSignal,
  ): Promise<Ran> {
    const { checkpoints, processes, bus, record, masker, gate, policy } = this.parts;
    const { actor, log } = caller;
    const { tree } = checkpoints;
    const gitRefusals = new Set<string>();
    const judgeGit = innerJudge(gate, tree, launch, caller, signal);
    let wroteGit = false;
    const judge = (command: string) => {
      wroteGit = true;
      return judgeGit(command);
    };
    const deskFor = (guarded: Guarded) =>
      launch.judged && guarded.gitFolders.length > 0
        ? gitDesk({
          git: tree.git,
          policy,
          guarded,
          judge,
          onRefusal: (reason) => gitRefusals.add(reason),
        })
        : undefined;
    const watch = {
      agent: actor.name,
      cwd: launch.cwd,
      confined,
      movesHead: () => wroteGit || !confined,
      targets: launch.targets,
      harm: (before: Buffer, after: Buffer) => writtenBack(asUtf8(before), asUtf8(after), masker),
      signal,
      onWait: () => notify(bus, "info", "Waiting for another Terra's command in this workspace."),
    };
    let ran: Ran | undefined;
    const { changes, lost, rolledBack, spoilt } = await checkpoints.around(
      watch,
      async (guarded) => {
        ran = {
          ...await processes.run({ ...launch, gitDesk: deskFor(guarded) }, guarded, signal),
          guarded,
        };
        if (ran.end.kind === "running") return { ended: processes.endOf(ran.end.artifact) };
      },
    );
    if (!ran) throw new TerraError("The command did not start.");
    // The agent made these, so it need not read them before it writes them again.
    const created = changes.filter(({ before, after }) =>
      before === "" && kindOf(after) === "file"
    );
    for (const { path, after } of changes.length <= MOST_KNOWN_FILES ? created : []) {
      log.append({ type: "seen", path: checkpoints.tree.absolute(path), hash: hashIn(after) });
    }
    for (const path of lost) record.notUndoable.add(path);
    const guarded = `Changes to guarded paths were rolled back: ${listed(rolledBack)}. ` +
      "If they were the user's, `terra redo` returns them.";
    const refusals = [
      ...rolledBack.length > 0 ? [{ cage: "meta", reason: guarded }] : [],
      ...spoilt.map((why) => ({ cage: "knowledge", reason: `A change was rolled back: ${why}` })),
    ].map((refusal) => ({ ...refusal, tool: "bash", verdict: "block" as const }));
    for (const refusal of refusals) {
      record.refused.push(refusal);
      bus.emit({ type: "verdict", agent: actor.name, ...refusal });
    }
    const { output } = ran;
    const unheard = [...gitRefusals].filter((reason) => !output.includes(reason)).map((reason) =>
      `Sandbox: ${reason}`
    );
    return {
      ...ran,
      notes: [
        ...ran.notes,
        ...unheard,
        ...refusals.map(({ reason }) => reason),
        ...this.#twinNotes(changes),
      ],
    };
  }

  #twinNotes(changes: readonly Change[]): string[] {
    const { checkpoints: { tree }, policy, bus } = this.parts;
    const shown = (real: string) => spelledOut(relative(policy.workspace, real));
    const created = changes.filter(({ before }) => before === "").map(({ path }) =>
      tree.absolute(path)
    );
    const notes = twinsAmong(created).slice(0, MOST_TWINS)
      .map(([made, twin]) =>
        `The command made ${shown(made)} beside ${shown(twin)}, which looks the same.`
      );
    for (const note of notes) notify(bus, "warn", note);
    return notes;
  }
}
