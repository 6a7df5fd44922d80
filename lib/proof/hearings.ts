import ignore, { type Ignore } from "ignore";
import { type Check, hashOf, listed, stat } from "../base/mod.ts";
import type { CheckRun, GateCheck, SessionLog } from "../log/mod.ts";
import { isTestFile } from "../workspace/mod.ts";
import type { ProposedChange } from "./change.ts";
import { because, type Suspect } from "./doubts.ts";
import { type CheckProof, type Hearing, proveCheck } from "./four_runs.ts";
import { packageOf } from "./gate.ts";
import { ignoredPaths } from "./ignored.ts";
import { installedSince } from "./installed.ts";
import type { ProbedCheck } from "./probes/watch.ts";
import type { ProofRequest } from "./request.ts";
import { withIgnoredNamed } from "./resting.ts";
import { passes } from "./results.ts";
import { CheckRuns, type RunsParts } from "./runs/check_runs.ts";
import { Checker, type CheckerParts, type ShownRun } from "./runs/checker.ts";
import { type Footing, mixtureOf } from "./runs/mixture.ts";
import { changesTests, splitChange, type SplitFile } from "./split/split.ts";
/** Gives the start run of that key which another session has made, or else makes it. */
export type StartSharer = (key: string, make: () => Promise<ShownRun>) => Promise<ShownRun>;

export interface HearingParts extends CheckerParts {
  shareStart?: StartSharer;
  log: SessionLog;
}

interface OpenCheck extends Pick<Hearing, "check" | "runs" | "files"> {
  checker: Checker;
  without: string[];
}

/** The checks of a gate, on one change whose two trees are fixed. */
export class Hearings {
  readonly #accepted: Map<string, string>;
  readonly #allowedByFlag: Ignore;
  readonly #madeNow = new Set<CheckRun>();
  #knownFailures: boolean;
  #open: OpenCheck[] = [];

  private constructor(
    private readonly parts: HearingParts,
    private readonly request: ProofRequest,
    readonly change: ProposedChange,
    private readonly installed: ReturnType<typeof installedSince>,
  ) {
    const { options, accepted } = request;
    this.#accepted = new Map(Object.entries(accepted));
    this.#allowedByFlag = ignore({ allowRelativePaths: true }).add(options.allowTestChanges ?? []);
    this.#knownFailures = Boolean(
      options.knownFailures || parts.checkout.constitution.rules.known_failures,
    );
  }

  static async open(
    parts: HearingParts,
    request: ProofRequest,
    change: ProposedChange,
    checks: readonly GateCheck[],
    signal: AbortSignal,
  ): Promise<Hearings> {
    const { tree, sandbox } = parts.checkout;
    const { since } = request;
    const installed = since === undefined
      ? { edited: [], installed: false }
      : installedSince(tree, since);
    const edited = [...installed.edited, ...since === undefined ? [] : sandbox.editedInCaches()];
    const hearings = new Hearings(parts, request, change, { ...installed, edited });
    const mounted = await sandbox.canMount();
    hearings.#open = checks.map((check) => hearings.#openCheck(check, mounted, signal));
    return hearings;
  }

  #openCheck(check: GateCheck, mounted: boolean, signal: AbortSignal): OpenCheck {
    const { change, request: { gate, words }, parts: { checkout } } = this;
    const { tree, constitution: { rules } } = checkout;
    const checker = new Checker(this.parts, check, signal);
    const setup = gate.setup ? { command: gate.setup, folder: "." } : undefined;
    // The setup may build with a tool that keeps its own folder true.
    const lines = [...checker.definition.lines, gate.setup ?? ""];
    const without = ignoredPaths(checkout, { lines, change, installed: rules.installed });
    // A known failure is expected, so the runner is made to go on from the first run.
    const footing = { setup, without, goesOn: this.#knownFailures };
    const runs = new CheckRuns({
      checker,
      mounted,
      starts: this.#startsOf(check, without),
      obstacle: change.obstacle,
    }, footing);
    // The tests of another package are not this check's to put back.
    const isOthers = (path: string) =>
      check.covers && !check.covers.includes(packageOf(path, gate));
    const files = splitChange(change.files, { tree, check, words, patterns: rules.tests })
      .map((file) => isOthers(file.path) ? { ...file, held: file.now, witness: file.old } : file);
    return { check, checker, runs, files, without };
  }

  /** The log keeps them, so that a goal makes its start run once. */
  #startsOf({ command, folder }: Check, ignored: string[]): RunsParts["starts"] {
    const { log, checkout: { constitution: { rules } } } = this.parts;
    const keyOf = ({ setup, without, goesOn }: Footing) => {
      const allowed = this.change.files.map(({ path }) => path).filter((path) =>
        this.isAllowed(path)
      );
      return hashOf(
        JSON.stringify([
          command,
          folder,
          setup,
          goesOn,
          without.length === ignored.length,
          rules.junit,
          allowed,
          this.change.oldTree,
        ]),
      );
    };
    const { installed, edited } = this.installed;
    const share = installed || edited.length > 0 ? undefined : this.parts.shareStart;
    return {
      make: (footing, make) => share ? share(keyOf(footing), make) : make(),
      get: (footing) => {
        const run = log.state.starts.get(keyOf(footing));
        // It may have failed only for want of what has been installed since.
        return run && this.installed.installed && !passes(run) && !this.#madeNow.has(run)
          ? undefined
          : run;
      },
      set: (footing, { output: _, rewrote: __, seconds: _s, timedOut: _t, ...run }) => {
        this.#madeNow.add(run);
        if (run.exitCode !== null) log.append({ type: "start", key: keyOf(footing), run });
      },
    };
  }

  hashOf(path: string): string {
    const file = this.change.files.find((changed) => changed.path === path);
    return hashOf(
      file ? file.now?.content ?? "" : `${stat(this.parts.checkout.tree.absolute(path))?.ctimeMs}`,
    );
  }

  readonly isAllowed = (path: string): boolean =>
    (!path.startsWith("/") && this.#allowedByFlag.ignores(path)) ||
    (this.#accepted.has(path) && this.#accepted.get(path) === this.hashOf(path));

  accept(path: string): void {
    this.#accepted.set(path, this.hashOf(path));
  }

  allowKnownFailures(): void {
    this.#knownFailures = true;
  }

  get wasGranted(): boolean {
    return this.#open.some(({ checker }) => checker.granted);
  }

  /** The run of each check on the old tree, before the work. */
  async start(): Promise<{ check: GateCheck; run: ShownRun }[]> {
    const old = mixtureOf(this.change.files, ({ old }) => old, this.change.newFolders);
    const started = [];
    for (const { check, runs } of this.#open) {
      const lenient = this.#knownFailures || Boolean(check.guard);
      started.push({ check, run: await runs.first("start", old, { build: check.build, lenient }) });
    }
    return started;
  }

  /** Asking again, after a person has allowed something, repeats no run. */
  async hear(): Promise<CheckProof[]> {
    const { change, isAllowed, request: { options, since }, parts: { checkout } } = this;
    const terms = {
      change,
      isAllowed,
      wantsStart: options.baseline !== false,
      knownFailures: this.#knownFailures,
    };
    const proofs: CheckProof[] = [];
    const found = this.#open.filter(({ check }) => check.covers && !check.lint);
    for (const open of this.#open) {
      const proof = await proveCheck({
        ...open,
        ...terms,
        mayBeEmpty: found.length > 1 && found.includes(open),
      });
      const { bareFailure, footing } = open.runs;
      const { without, checker } = open;
      const mixture = mixtureOf(change.files, ({ old }) => old, change.newFolders);
      const runOld = (lacking: readonly string[]) =>
        checker.inView({ name: "start", mixture, footing: { ...footing, without: lacking } });
      const oldRuns = async () => ({
        whole: proof.start ?? await runOld([]),
        bare: await runOld(without),
      });
      const resting = {
        ...change,
        workspace: checkout,
        without,
        since,
        isAllowed,
        oldRuns,
      };
      proofs.push(
        bareFailure
          ? await withIgnoredNamed(proof, { ...resting, output: bareFailure.output })
          : proof,
      );
    }
    return proofs;
  }

  /** Doubts about the change that no run could settle. */
  suspects(): Suspect[] {
    const { oversized, undelivered } = this.change;
    return [
      ...because(
        `${
          listed(undelivered)
        } would not be delivered: git ignores it, or it belongs to another repository.`,
        undelivered,
      ),
      ...because(
        "A test's file is too large to be put back as it was.",
        oversized.filter(isTestFile),
      ),
      ...because(
        `An installed package was edited: ${listed(this.installed.edited, 3)}.`,
        this.installed.edited,
      ),
    ].filter(({ path }) => !this.isAllowed(path));
  }

  /** The changed files that any check took for tests. */
  get testFiles(): SplitFile[] {
    const all = this.#open.filter(({ check }) => !check.lint).flatMap(({ files }) =>
      files.filter(changesTests)
    );
    return [...new Map(all.map((file) => [file.path, file])).values()];
  }

  /** The checks whose tests could notice a probe. */
  toProbe(proofs: readonly CheckProof[]): ProbedCheck[] {
    return this.#open.flatMap(({ check, runs, files, checker: { definition: { lines } } }) => {
      const proof = proofs.find((one) => one.check === check);
      const covers = (path: string) =>
        check.covers?.includes(packageOf(path, this.request.gate)) ?? true;
      return proof && !proof.isSetAside && !check.lint
        ? [{ proof, runs, files, lines, covers }]
        : [];
    });
  }

  /** Each check's final run once more. */
  async *repeats(): AsyncGenerator<{ check: GateCheck; run: ShownRun }> {
    const mixture = mixtureOf(this.change.files, ({ now }) => now);
    for (const { check, runs } of this.#open) {
      if (!check.lint) yield { check, run: await runs.again(mixture) };
    }
  }
}
