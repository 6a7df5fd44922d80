import { basename, join, resolve } from "node:path";
import {
  type Check,
  foldersAbove,
  hashOf,
  type Masker,
  messageOf,
  stat,
  TerraError,
} from "../../base/mod.ts";
import { quote } from "../../caging/mod.ts";
import { type Checkout, copyWorkspace } from "../../checkout/mod.ts";
import { type Grant, granted } from "../../config/mod.ts";
import type { Access, CommandOutcome, Executor } from "../../executor/mod.ts";
import type { CheckRun } from "../../log/mod.ts";
import type { View } from "../../sandbox/mod.ts";
import { describeRun, passes } from "../results.ts";
import { checkDefinition, type Definition } from "../split/definition.ts";
import { workspaceText } from "../split/split.ts";
import { Instruments } from "./instruments.ts";
import { type Footing, layOut, type Mixture, mixtureOf } from "./mixture.ts";

export type RunName = "start" | "final" | "held" | "witness" | "control" | "probe";

/** With what it printed, for the model and the user. */
export interface ShownRun extends CheckRun {
  output: string;
  /** The tracked files that it wrote to. */
  rewrote?: string[];
  seconds?: number;
  timedOut?: boolean;
}

export interface CheckerParts {
  executor: Executor;
  checkout: Checkout;
  masker: Masker;
}

export interface RunPlan {
  name: RunName;
  mixture: Mixture;
  footing: Footing;
  /** How it differs from the run before it, if it is another try of the same tree. */
  retry?: string;
  trial?: TrialTerms;
}

/** For a run that nobody is shown. */
export interface TrialTerms {
  timeoutSeconds: number;
  /** Shell lines that come before the check. */
  prelude?: string;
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
  if (end.kind !== "exit") return `timed out after ${timeoutSeconds} s (rules.check_timeout_s)`;
  return end.code === 0 ? "passed" : `failed with exit ${end.code}`;
}

/** A folder's path, and not the start of another's name. */
const withFolderMoved = (command: string, from: string, to: string): string =>
  command.replace(
    new RegExp(String.raw`(?<![\w./-])${RegExp.escape(from)}(?![\w.-])`, "g"),
    () => to,
  );

/** Runs one check through the executor, on a view that is thrown away, and reads its results. */
export class Checker {
  readonly definition: Definition;
  /** What the user granted this check for once holds for its other runs. */
  #grants: readonly Grant[] = [];
  #overlayServes = true;

  constructor(
    private readonly parts: CheckerParts,
    readonly check: Check,
    private readonly signal: AbortSignal,
  ) {
    const { tree, policy: { workspace } } = parts.checkout;
    // A secret that is missing should be told of with the check, and not with all the script.
    parts.masker.unseal(check.command);
    const own = { ...check, command: this.#moved(check.command, workspace) };
    this.definition = checkDefinition(own, workspace, (path) => workspaceText(tree, path));
  }

  get granted(): boolean {
    return this.#grants.length > 0;
  }

  /** The user wrote it with the paths of their own checkout. */
  #moved(command: string, root: string): string {
    const { workspace, settings: { isolation } } = this.parts.checkout.policy;
    const own = isolation ? withFolderMoved(command, isolation.origin, isolation.top) : command;
    return withFolderMoved(own, workspace, root);
  }

  /** It touches no file of the user's. It throws `NoView` if it cannot be done. */
  async inView(plan: RunPlan): Promise<ShownRun> {
    if (this.#overlayServes && await this.parts.checkout.sandbox.canOverlay()) {
      const run = await this.#run(plan, "overlay");
      if (run && (passes(run) || !OVERLAY_FAULT.test(run.output))) return run;
      this.#overlayServes = false;
    }
    const run = await this.#run(plan, "copy");
    if (!run) throw new NoView("the files could not be put in place");
    return run;
  }

  /** On the workspace itself, for where there is no view. */
  async inPlace(name: RunName, footing: Footing): Promise<ShownRun> {
    const plan = {
      name,
      mixture: mixtureOf([], () => undefined),
      footing: { ...footing, without: [] },
    };
    return await this.#run(plan, "in place") ??
      { exitCode: null, ending: "did not start", output: "" };
  }

  /** Where a run finds its tree, and what it may do to the workspace. */
  async #place(
    kind: View["kind"] | "in place",
    folder: string,
  ): Promise<{ root: string; access: Access }> {
    const { sandbox, policy, tree } = this.parts.checkout;
    const root = policy.seen(policy.workspace);
    if (kind === "in place") return { root, access: { kind: "check" } };
    if (kind === "overlay") return { root, access: { kind: "view", view: { kind } } };
    const mounted = await sandbox.canMount();
    // Under its own name, which a test or a build may go by.
    const copy = join(folder, "copy", basename(policy.workspace));
    try {
      const exposed = granted(this.#grants, "expose");
      await copyWorkspace(tree, copy, { mounted, exposed }, this.signal);
    } catch (error) {
      this.signal.throwIfAborted();
      throw new NoView(messageOf(error));
    }
    return mounted
      ? { root, access: { kind: "view", view: { kind, folder: copy } } }
      : { root: copy, access: { kind: "view" } };
  }

  /** A view would build every crate anew, so where there is no build folder its runs share one. */
  async #warmBuild(): Promise<string[]> {
    const { sandbox, tree } = this.parts.checkout;
    const top = [".", ...foldersAbove(`${this.check.folder}/`)].find((folder) =>
      stat(tree.absolute(join(folder, "Cargo.toml")))
    );
    if (!top || stat(tree.absolute(join(top, "target")))) return [];
    const shared = await sandbox.sharedFolder(`target-${hashOf(top).slice(0, 8)}`);
    return [`ln -s ${quote(shared.seen)} ${quote(join(top, "target"))}`];
  }

  /** `undefined` if its tree could not be made ready. */
  async #run(
    { name, mixture, footing, trial, retry }: RunPlan,
    kind: View["kind"] | "in place",
  ): Promise<ShownRun | undefined> {
    const { executor, checkout: { sandbox, tree, git, constitution: { rules } } } = this.parts;
    const { definition, signal, check: { command, folder } } = this;
    const { goesOn, setup, without } = footing;
    const isOldSide = name === "start" || name === "witness";
    const hasOwnShell = /script-shell/.test(workspaceText(tree, ".npmrc") ?? "");
    const followsScripts = (goesOn || isOldSide) && !hasOwnShell;
    using instruments = new Instruments(await sandbox.sharedFolder(), {
      junit: rules.junit,
      definition,
      goesOn,
      followsScripts,
    });
    const { root, access } = await this.#place(kind, instruments.folder.own);
    const layers = kind === "in place" ? [] : [
      layOut(mixture, without, instruments.folder.own, instruments.stamp),
      ...await this.#warmBuild(),
      ...trial?.prelude ? [trial.prelude] : [],
    ];
    const placed = {
      root,
      command: this.#moved(command, root),
      cwd: join(root, folder),
      prepare: layers.join(" && ") || ":",
      setup: setup && { command: this.#moved(setup.command, root), cwd: join(root, setup.folder) },
      notWatching: name === "final"
        ? tree.walk().flatMap(({ ignoredFolders }) => ignoredFolders)
        : undefined,
      isOverlay: kind === "overlay",
    };
    const isOldView = name === "start" && mixture.files.size > 0;
    const side = isOldView ? "before the change" : LABELS[name];
    const label = [folder !== "." && `in ${folder}`, side, retry].filter(Boolean).join(", ");
    const timeoutSeconds = trial?.timeoutSeconds ?? rules.check_timeout_s;
    const began = performance.now();
    let timedOut = false;
    let run: CheckRun | undefined;
    const { text: output, summary = "" } = await executor.runForUser({
      tool: "check",
      run: name,
      quiet: Boolean(trial),
      shell: {
        access,
        command,
        cwd: resolve(tree.policy.workspace, stat(tree.absolute(folder)) ? folder : "."),
        timeoutSeconds,
        script: this.parts.masker.unseal(instruments.script(placed)),
        tap: instruments.tap,
        grants: this.#grants,
        asOutside: true,
      },
      describe: (outcome) => {
        this.#grants = outcome.grants;
        timedOut = outcome.end.kind === "timeout";
        const exitCode = outcome.end.kind === "exit" ? outcome.end.code : null;
        const said = outcome.output.replace(
          /^-+ generated xml file: .*PYTEST_CURRENT_TEST.*\n/m,
          "",
        ).trimEnd();
        run = instruments.read(
          placed,
          { exitCode, ending: endingOf(outcome, timeoutSeconds) },
          said,
        );
        return {
          text: trial ? "" : [said, ...outcome.notes.map((note) => `[${note}]`)].join("\n"),
          summary: [label, describeRun(run)].filter(Boolean).join(": "),
          error: !passes(run),
        };
      },
    }, signal);
    signal.throwIfAborted();
    if (!run) return { exitCode: null, ending: summary, output };
    // A trial's time may end before its view is ready, which is no fault of the view.
    if (!instruments.began && trial && timedOut) return { ...run, output };
    if (!instruments.began && kind !== "in place") return undefined;
    const rewrote = instruments.written.filter((path) => git.tracked.has(path));
    return { ...run, output, rewrote, timedOut, seconds: (performance.now() - began) / 1000 };
  }
}
