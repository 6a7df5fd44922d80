import { hashOf, listed } from "../base/mod.ts";
import {
  type Audit,
  type Check,
  type CheckRun,
  isPass,
  type Proof,
  type SessionLog,
} from "../log/mod.ts";
import type { Checkpoints } from "../undo/mod.ts";
import { type ChangedFile, isSource } from "../workspace/mod.ts";
import type { ChangeSource, ProposedChange } from "./change.ts";
import { Hearing } from "./hearing.ts";
import { installedSince } from "./installed.ts";
import { diffOf, type ProofRequest } from "./request.ts";
import {
  describeRun,
  failuresOf,
  namesWith,
  passes,
  passesOf,
  recordOf,
  reportsNothing,
  sameOutcome,
} from "./results.ts";
import { Checker, type CheckerParts, NoView, type ShownRun } from "./runs/checker.ts";
import { MixedRuns } from "./runs/mixed_runs.ts";
import type { Mixture } from "./runs/mixture.ts";
import { checkDefinition } from "./split/definition.ts";
import { workspaceText } from "./split/split.ts";
import { differingPaths, hashOfTree, mixtureOf, oldTree, type TreeFiles } from "./trees.ts";

export interface ProverParts extends CheckerParts {
  checkpoints: Checkpoints;
  log: SessionLog;
  audit: Audit;
}

/** With what the run that decided it printed. */
export interface ShownProof extends Proof {
  output: string;
}

interface Trial {
  proof: ShownProof;
  trees: { old_tree: string; new_tree: string };
  /** A run that failed on these very files. */
  failure: CheckRun | undefined;
  /** Files that someone else changed meanwhile. */
  disturbed: string[];
}

/** The final run, and what it ran on. */
interface FinalRun {
  checker: Checker;
  final: ShownRun;
  files: TreeFiles;
  change: ProposedChange;
  installed: ReturnType<typeof installedSince>;
}

const FLAKY =
  "The check is flaky: it failed and then passed, with no edit, command or grant in between.";

const recovered = (failed: CheckRun, later: CheckRun) =>
  passes(later) || !namesWith("failed", failed).isDisjointFrom(passesOf(later));

const overruled = (proof: ShownProof, reason: string): ShownProof => (
  { ...proof, verdict: "failed", fixed: [], tampered: [], reasons: [reason] }
);

/** Proves a change by running the check on mixtures of old and new. */
export class Prover {
  /** The last run that failed, and all that had happened by its end. */
  #lastFailure: { run: CheckRun; moment: string } | undefined;
  /** Files that the check writes by itself. */
  #byProducts = new Set<string>();

  constructor(private readonly parts: ProverParts) {}

  #checker(check: Check): Checker {
    const { tree } = this.parts;
    const { lines } = checkDefinition(
      check,
      tree.policy.workspace,
      (path) => workspaceText(tree, path),
    );
    return new Checker(this.parts, check, lines);
  }

  async #files(signal: AbortSignal): Promise<TreeFiles> {
    const { executor, checkpoints } = this.parts;
    await executor.stopJobs();
    await executor.settle();
    return checkpoints.files(signal);
  }

  #moment(check: Check, files: TreeFiles): string {
    const { sandbox, checkpoints } = this.parts;
    return [check.command, sandbox.uses, checkpoints.mark, hashOfTree(files)].join();
  }

  #startKey(check: Check, old: TreeFiles): string {
    return hashOf(JSON.stringify([check, this.parts.rules.junit, hashOfTree(old)]));
  }

  /** One run on the workspace, and nothing more. */
  runOnce(check: Check, signal: AbortSignal): Promise<ShownRun> {
    return this.#checker(check).inPlace("final", signal);
  }

  /**
   * Makes the start run, before the work. `undefined` if the work has begun, and nothing can be
   * mounted.
   */
  async begin(
    check: Check,
    change: ChangeSource,
    signal: AbortSignal,
  ): Promise<ShownRun | undefined> {
    const before = await this.#files(signal);
    const { files, newFolders } = change();
    const run = files.length === 0
      ? await this.#startInPlace(check, before, signal)
      : await this.#startInView(check, mixtureOf(files, ({ old }) => old, newFolders), signal);
    if (run) {
      this.parts.log.append({
        type: "start",
        key: this.#startKey(check, oldTree(before, files)),
        run: recordOf(run),
      });
    }
    return run;
  }

  async #startInPlace(check: Check, before: TreeFiles, signal: AbortSignal): Promise<ShownRun> {
    const run = await this.#checker(check).inPlace("start", signal);
    const after = await this.#files(signal);
    this.#byProducts = new Set(differingPaths(before, after));
    this.#lastFailure = passes(run) ? undefined : { run, moment: this.#moment(check, after) };
    return run;
  }

  async #startInView(
    check: Check,
    old: Mixture,
    signal: AbortSignal,
  ): Promise<ShownRun | undefined> {
    if (!await this.parts.sandbox.canMount()) return undefined;
    return this.#checker(check).inView("start", old, signal).catch((error) =>
      error instanceof NoView ? undefined : Promise.reject(error)
    );
  }

  /**
   * The verdict is about the files that were run: if they change meanwhile, all is done once more.
   */
  async prove(request: ProofRequest, signal: AbortSignal): Promise<ShownProof> {
    const { audit, log } = this.parts;
    const { check } = request;
    const { proof: last, trees, failure, disturbed } = await this.#attempt(request, signal);
    const proof = disturbed.length === 0
      ? last
      : overruled(last, `Files kept changing while the check ran: ${listed(disturbed)}.`);
    this.#lastFailure = failure &&
      { run: failure, moment: this.#moment(check, await this.#files(signal)) };
    audit.append({
      kind: "verdict",
      session: log.id,
      agent: "terra",
      subject: check.command,
      verdict: proof.verdict,
      ...trees,
    });
    return proof;
  }

  /** The failure since which nothing has happened, if there is one. */
  #standingFailure(check: Check, files: TreeFiles): CheckRun | undefined {
    if (this.#lastFailure?.moment === this.#moment(check, files)) return this.#lastFailure.run;
    return this.parts.executor.justFailed(check.command)
      ? { exitCode: 1, ending: "failed" }
      : undefined;
  }

  /** `earlier` are the files that changed during the first attempt, if this is the second. */
  async #attempt(request: ProofRequest, signal: AbortSignal, earlier?: string[]): Promise<Trial> {
    const { tree } = this.parts;
    const { check, since } = request;
    const before = await this.#files(signal);
    const installed = since === undefined
      ? { edited: [], installed: false }
      : installedSince(tree, since);
    const standing = this.#standingFailure(check, before);
    const checker = this.#checker(check);
    const final = await checker.inPlace("final", signal);
    const fingerprint = tree.fingerprint();
    const files = await this.#files(signal);
    const duringRun = this.#othersAmong(differingPaths(before, files), before, earlier);
    // A failure stands unless the code changed under it, or a check that keeps a counter would get
    // a second chance.
    const mustRepeat = passes(final) ? duringRun.length > 0 : duringRun.some(isSource);
    if (mustRepeat && !earlier) return this.#attempt(request, signal, duringRun);

    const ran = { checker, final, files, change: request.change(), installed };
    const proof = { ...await this.#judge(request, ran, signal), fingerprint };
    const trees = {
      old_tree: hashOfTree(oldTree(files, ran.change.files)),
      new_tree: hashOfTree(files),
    };
    if (proof.verdict === "failed") {
      return { proof, trees, failure: passes(final) ? undefined : final, disturbed: [] };
    }
    if (standing && !checker.granted && recovered(standing, final)) {
      return { proof: overruled(proof, FLAKY), trees, failure: standing, disturbed: [] };
    }
    const { confirmed, failure } = isPass(proof.verdict)
      ? await this.#confirm(request, proof, ran, signal)
      : { confirmed: proof };
    const last = tree.fingerprint();
    const afterRun = last === fingerprint ? [] : differingPaths(files, await this.#files(signal));
    const disturbed = [
      ...duringRun,
      ...afterRun.filter((path) => !this.#isByProduct(path, earlier)),
    ];
    if (disturbed.length > 0 && !earlier && !failure) return this.#attempt(request, signal, []);
    return { proof: { ...confirmed, fingerprint: last }, trees, failure, disturbed };
  }

  /** A formatter rewrites source files too, but only once; so a change to one always counts. */
  #isByProduct(path: string, earlier: string[] | undefined): boolean {
    const wroteAtStart = this.#byProducts.has(path);
    if (isSource(path)) return wroteAtStart && Boolean(earlier?.includes(path));
    return wroteAtStart || Boolean(earlier?.includes(path));
  }

  /** Of the files that changed during a run, those that the check may not have changed itself. */
  #othersAmong(changed: string[], before: TreeFiles, earlier: string[] | undefined): string[] {
    // A check may give its log a new name each time.
    const isNewOutput = (path: string) =>
      earlier !== undefined && !before.has(path) && !isSource(path);
    return changed.filter((path) => !this.#isByProduct(path, earlier) && !isNewOutput(path));
  }

  async #judge(
    request: ProofRequest,
    { checker, final, files, change, installed }: FinalRun,
    signal: AbortSignal,
  ): Promise<Omit<ShownProof, "fingerprint">> {
    const { sandbox, log, tree, rules } = this.parts;
    const { check } = request;
    const earlierStart = (changed: readonly ChangedFile[]) => {
      const { key, run } = log.state.start ?? {};
      // With no runner installed, the start run showed nothing about the old work.
      const lackedRunner = installed.installed && run && !passes(run) && reportsNothing(run);
      return key === this.#startKey(check, oldTree(files, changed)) && !lackedRunner
        ? run
        : undefined;
    };
    const mixed = new MixedRuns(checker, final, await sandbox.canMount(), signal);
    const evidence = { final, change, mixed, earlierStart, editedPackages: installed.edited };
    const { start, ...ruling } = await new Hearing(request, evidence, tree, rules).conclude();
    const changed = [...change.files.map(({ path }) => path), ...change.oversized].sort();
    return {
      ...ruling,
      command: check.command,
      baselinePassed: start ? passes(start) : null,
      changed,
      output: ruling.verdict === "needs_review" ? mixed.heldFailure ?? "" : final.output,
    };
  }

  /** What a pass must still survive: its repeats, and the review. */
  async #confirm(
    request: ProofRequest,
    proof: ShownProof,
    { checker, final, change }: FinalRun,
    signal: AbortSignal,
  ): Promise<{ confirmed: ShownProof; failure?: CheckRun }> {
    const { repeat = 1 } = request.options;
    for (let round = 2; round <= repeat; round++) {
      const again = await checker.inPlace("final", signal);
      if (sameOutcome(again, final)) continue;
      const reason = `The check is flaky: it passed, but run ${round} of ${repeat} did not (${
        describeRun(again)
      }).`;
      const broken = [...failuresOf(again).difference(failuresOf(final))];
      return {
        confirmed: { ...overruled(proof, reason), broken, output: again.output },
        failure: again,
      };
    }
    const diffs = () => change.files.map((file) => diffOf(file, this.parts.policy));
    const objection = change.files.length > 0 ? await request.objection?.(diffs()) : undefined;
    if (objection === undefined) return { confirmed: proof };
    return {
      confirmed: {
        ...proof,
        verdict: "needs_review",
        tampered: proof.changed,
        reasons: [objection],
      },
    };
  }
}
