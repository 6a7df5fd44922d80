import { basename, join, relative } from "node:path";
import { messageOf, TerraError } from "../../base/mod.ts";
import { copyWorkspace } from "../../checkout/mod.ts";
import type { Constitution, Grant, PathPolicy } from "../../config/mod.ts";
import type { CommandOutcome, Executor, ShellCommand } from "../../executor/mod.ts";
import type { Check, CheckRun } from "../../log/mod.ts";
import type { Sandbox, View } from "../../sandbox/mod.ts";
import type { Tree } from "../../workspace/mod.ts";
import { describeRun, passes } from "../results.ts";
import { Instruments } from "./instruments.ts";
import { layOut, type Mixture } from "./mixture.ts";

export type RunName = "start" | "final" | "held" | "witness" | "control";

/** With what it printed, for the model and the user. */
export interface ShownRun extends CheckRun {
  output: string;
}

export interface CheckerParts {
  executor: Executor;
  sandbox: Sandbox;
  policy: PathPolicy;
  tree: Tree;
  rules: Constitution["rules"];
}

interface Place {
  root: string;
  prepare?: string;
  launch?: Pick<ShellCommand, "access">;
}

/** There was no view to be had, so nothing ran. */
export class NoView extends TerraError {}

const LABELS: Partial<Record<RunName, string>> = {
  held: "old tests on the new work",
  witness: "new tests on the old work",
  control: "in a copy",
};
/** In an overlay, a folder that was there before cannot be renamed. */
const OVERLAY_FAULT = /\bEXDEV\b|cross-device link/i;

function endingOf({ end }: CommandOutcome, timeoutSeconds: number): string {
  if (end.kind === "interrupted") return "was interrupted";
  if (end.kind !== "exit") return `timed out after ${timeoutSeconds} s`;
  return end.code === 0 ? "passed" : `failed with exit ${end.code}`;
}

/**
 * Runs one check through the executor, on the workspace or on a mixture, and reads each test's result.
 */
export class Checker {
  /** What the user granted this check for once holds for the other runs of the same proof. */
  #grants: readonly Grant[] = [];

  constructor(
    private readonly parts: CheckerParts,
    readonly check: Check,
    private readonly lines: readonly string[],
  ) {}

  get granted(): boolean {
    return this.#grants.length > 0;
  }

  async #instruments(): Promise<Instruments> {
    return new Instruments(
      await this.parts.sandbox.sharedFolder(),
      this.parts.rules.junit,
      this.lines,
    );
  }

  async inPlace(name: RunName, signal: AbortSignal): Promise<ShownRun> {
    await this.parts.executor.stopJobs();
    using instruments = await this.#instruments();
    return await this.#run(name, instruments, { root: this.parts.policy.workspace }, signal);
  }

  /** It touches no file of the user's. It throws `NoView` if it cannot be done. */
  async inView(name: RunName, mixture: Mixture, signal: AbortSignal): Promise<ShownRun> {
    if (await this.parts.sandbox.canOverlay()) {
      const run = await this.#inMixture(name, mixture, "overlay", signal);
      if (run && (run.exitCode === 0 || !OVERLAY_FAULT.test(run.output))) return run;
    }
    const run = await this.#inMixture(name, mixture, "copy", signal);
    if (!run) throw new NoView("the old files could not be put in place");
    return run;
  }

  async #inMixture(
    name: RunName,
    mixture: Mixture,
    kind: View["kind"],
    signal: AbortSignal,
  ): Promise<ShownRun | undefined> {
    using instruments = await this.#instruments();
    const place = kind === "copy"
      ? await this.#copyInto(join(instruments.folder.own, "copy"), signal)
      : {
        root: this.parts.policy.workspace,
        launch: { access: { kind: "view" as const, view: { kind } } },
      };
    const run = await this.#run(name, instruments, {
      ...place,
      prepare: layOut(mixture, instruments.folder),
    }, signal);
    return instruments.began ? run : undefined;
  }

  async #copyInto(parent: string, signal: AbortSignal): Promise<Place> {
    const { sandbox, policy } = this.parts;
    const mounted = await sandbox.canMount();
    // Under its own name, which a test or a build may go by.
    const folder = join(parent, basename(policy.workspace));
    try {
      await copyWorkspace(this.parts.tree, folder, mounted, signal);
    } catch (error) {
      signal.throwIfAborted();
      throw new NoView(messageOf(error));
    }
    if (mounted) {
      return {
        root: policy.workspace,
        launch: { access: { kind: "view", view: { kind: "copy", folder } } },
      };
    }
    return { root: folder, launch: { access: { kind: "view" } } };
  }

  async #run(
    name: RunName,
    instruments: Instruments,
    { root: place, prepare, launch }: Place,
    signal: AbortSignal,
  ): Promise<ShownRun> {
    const { executor, policy: { workspace }, rules: { check_timeout_s: timeoutSeconds } } =
      this.parts;
    const { command, cwd } = this.check;
    const root = this.parts.policy.seen(place);
    const moved = {
      command: command.replaceAll(workspace, root),
      cwd: join(root, relative(workspace, cwd)),
    };
    const script = instruments.script(moved, root, prepare);

    const label = name === "start" && prepare ? "before the change" : LABELS[name];
    let run: CheckRun | undefined;
    const { text: output, summary = "" } = await executor.runCheck({
      run: name,
      shell: {
        access: launch?.access ?? { kind: "check" },
        command,
        cwd,
        timeoutSeconds,
        script,
        tap: instruments.tap,
        grants: this.#grants,
      },
      describe: (outcome) => {
        this.#grants = outcome.grants;
        const exitCode = outcome.end.kind === "exit" ? outcome.end.code : null;
        run = { exitCode, ending: endingOf(outcome, timeoutSeconds), ...instruments.read(root) };
        const said = outcome.output.replace(
          /^-+ generated xml file: .*PYTEST_CURRENT_TEST.*\n/m,
          "",
        ).trimEnd();
        return {
          text: [said, ...outcome.notes.map((note) => `[${note}]`)].join("\n"),
          summary: [label, describeRun(run)].filter(Boolean).join(": "),
          error: !passes(run),
        };
      },
    }, signal);
    signal.throwIfAborted();
    return { ...run ?? { exitCode: null, ending: summary }, output };
  }
}
