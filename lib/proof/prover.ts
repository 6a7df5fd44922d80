import { type Check, count, hashOf, listed, noFindings, stat } from "../base/mod.ts";
import { type Audit, type CheckRun, type Gate, type GateCheck, isPass } from "../log/mod.ts";
import { differingPaths, fingerprintOf, isSource, type Stamps } from "../workspace/mod.ts";
import { pathsOf, type ProposedChange } from "./change.ts";
import { combine, type ShownProof } from "./combine.ts";
import { changedExpectations } from "./doubts.ts";
import type { CheckProof } from "./four_runs.ts";
import { checksFor, commandOf, describeCheck, packageOf } from "./gate.ts";
import { type HearingParts, Hearings } from "./hearings.ts";
import { withProbes } from "./probes/prober.ts";
import type { ProbedCheck } from "./probes/watch.ts";
import { diffOf, type ProofRequest } from "./request.ts";
import { describeRun, failuresOf, namesWith, passes, passesOf, sameOutcome } from "./results.ts";
import { CheckRuns } from "./runs/check_runs.ts";
import { Checker, NoView, type ShownRun } from "./runs/checker.ts";
import { hashOfMixture, mixtureOf } from "./runs/mixture.ts";

export interface ProverParts extends HearingParts {
  audit: Audit;
}

const FLAKY =
  "The check is flaky: it failed and then passed, with no edit, command or grant in between.";

const recovered = (failed: CheckRun, later: CheckRun) =>
  passes(later) || !namesWith("failed", failed).isDisjointFrom(passesOf(later));

const overruled = (proof: ShownProof, reason: string): ShownProof => (
  {
    ...proof,
    verdict: "failed",
    fixed: [],
    new: [],
    tampered: [],
    expectations: [],
    untested: [],
    probes: noFindings().probes,
    reasons: [reason],
  }
);

/** Proves a change by running its gate on mixtures of two fixed trees. */
export class Prover {
  /** The runs that last failed, by check, and all that had happened by then. */
  #lastFailures: { runs: Map<string, CheckRun>; moment: string } | undefined;

  constructor(private readonly parts: ProverParts) {}

  /** If anyone saves a file meanwhile, the runs may have seen two trees, so all is done once more. */
  async prove(request: ProofRequest, signal: AbortSignal): Promise<ShownProof> {
    const { audit, log, executor } = this.parts;
    await executor.stopJobs();
    await executor.settle();
    let { proof, disturbed, trees } = await this.#proveOnce(request, signal);
    if (disturbed.length > 0) {
      ({ proof, disturbed, trees } = await this.#proveOnce(request, signal, disturbed));
    }
    if (disturbed.length > 0 && proof.verdict !== "failed") {
      proof = overruled(proof, `Files kept changing while the check ran: ${listed(disturbed)}.`);
    }
    audit.append({
      kind: "verdict",
      session: log.id,
      agent: "terra",
      subject: proof.command,
      verdict: proof.verdict,
      ...trees,
    });
    return proof;
  }

  async #proveOnce(
    request: ProofRequest,
    signal: AbortSignal,
    disturbedBefore?: string[],
  ): Promise<{ proof: ShownProof; disturbed: string[]; trees: object }> {
    const { tree, sandbox } = this.parts.checkout;
    const at = Date.now();
    // It is tried while the files are looked at.
    sandbox.canOverlay().catch(() => {});
    const before = tree.stamps();
    const change = await request.change();
    const standing = this.#standingFailures(before);

    const checks = this.#checksOf(request.gate, change);
    const hearings = await Hearings.open(this.parts, request, change, checks, signal);
    const { proofs, proof: heard } = await this.#hear(hearings, request);
    const flaky = proofs.some(({ check, final }) => {
      const failure = standing(check);
      return failure && !hearings.wasGranted && recovered(failure, final);
    });
    const steady = flaky && heard.verdict !== "failed"
      ? overruled(heard, FLAKY)
      : await this.#repeat(hearings, request, proofs, heard);
    const reviewed = await this.#review(request, change, steady);
    const probed = await this.#probe(request, hearings.toProbe(proofs), reviewed);

    const after = tree.stamps();
    // In place, the check's own output cannot be told from a save, unless it is code, and new.
    const isByProduct = (path: string) => !isSource(path) || disturbedBefore?.includes(path);
    const differing = differingPaths(before, after);
    const disturbed = await sandbox.canMount()
      ? differing
      : differing.filter((path) => !isByProduct(path));
    if (!flaky) {
      this.#keepFailures(proofs.map(({ check, final }) => ({ check, run: final })), after);
    } else this.#lastFailures &&= { ...this.#lastFailures, moment: this.#moment(after) };
    const trees = {
      old_tree: change.oldTree,
      new_tree: hashOf(
        change.oldTree +
          hashOfMixture({ files: new Map(change.files.map(({ path, now }) => [path, now])) }),
      ),
    };
    return { proof: { ...probed, fingerprint: fingerprintOf(after), at }, disturbed, trees };
  }

  /** A package that the change removes has no check left to run. */
  #checksOf(gate: Gate, change: ProposedChange): GateCheck[] {
    const paths = pathsOf(change);
    const isLeft = ({ folder, covers }: GateCheck) =>
      !covers || stat(this.parts.checkout.tree.absolute(folder));
    return paths.length === 0 ? [] : checksFor(gate, paths).filter(isLeft);
  }

  /** Judges, and asks a person about whatever their yes would settle. */
  async #hear(
    hearings: Hearings,
    request: ProofRequest,
  ): Promise<{ proofs: CheckProof[]; proof: ShownProof }> {
    const { policy } = this.parts.checkout;
    for (let mayAsk = !request.options.knownFailures;;) {
      const proofs = await hearings.hear();
      const proof = this.#proofOf(hearings, request.gate, proofs);
      const onlyOldFailures = proof.verdict === "failed" && proof.broken.length === 0 &&
        proof.still_failing.length > 0 && proof.fixed.length + hearings.testFiles.length > 0;
      if (onlyOldFailures && mayAsk && await request.askAboutOldFailures?.(proof.still_failing)) {
        hearings.allowKnownFailures();
        mayAsk = false;
        continue;
      }
      if (proof.verdict !== "needs_review" || proof.tampered.length === 0) return { proofs, proof };
      for (const path of proof.tampered) {
        const file = hearings.change.files.find((changed) => changed.path === path);
        const question = {
          path,
          reasons: proof.reasons,
          diff: file ? diffOf(file, policy).diff : "",
        };
        if (!await request.askAboutFile?.(question, hearings.hashOf(path))) {
          return { proofs, proof };
        }
        hearings.accept(path);
      }
    }
  }

  #proofOf(hearings: Hearings, gate: Gate, proofs: CheckProof[]): ShownProof {
    const { change, testFiles } = hearings;
    const changed = pathsOf(change);
    const combined = combine(proofs, hearings.suspects());
    const isUnchanged = changed.length === 0 && isPass(combined.verdict);
    const covered = new Set(
      proofs.flatMap(({ check }) => check.lint ? [] : check.covers ?? gate.packages ?? []),
    );
    const uncovered = changed.filter((path) =>
      isSource(path) && gate.packages?.length && !covered.has(packageOf(path, gate))
    );
    const blamed = testFiles.filter(({ path }) => combined.tampered.includes(path));
    return {
      ...combined,
      ...uncovered.length > 0 && proofs.length > 0 &&
        { unseen: [...combined.unseen, `No test of the gate is about ${listed(uncovered, 5)}.`] },
      ...proofs.length === 0 && { command: commandOf(gate.checks) },
      ...isUnchanged && { verdict: "unchanged", reasons: ["No file was changed."], unseen: [] },
      changed,
      test_files: testFiles.map(({ path }) => path),
      expectations: changedExpectations(blamed, this.parts.checkout.policy),
      fingerprint: "",
    };
  }

  async #repeat(
    hearings: Hearings,
    { options: { repeat = 1 } }: ProofRequest,
    proofs: CheckProof[],
    proof: ShownProof,
  ): Promise<ShownProof> {
    for (let round = 2; round <= repeat && isPass(proof.verdict); round++) {
      for await (const { check, run } of hearings.repeats()) {
        const first = proofs.find((one) => one.check === check);
        if (!first || first.isSetAside || sameOutcome(run, first.final)) continue;
        const reason = `The check is flaky: it passed, but run ${round} of ${repeat} did not (${
          describeRun(run)
        }).`;
        const broken = [...failuresOf(run).difference(failuresOf(first.final))];
        proofs.push({ ...first, final: run });
        return { ...overruled(proof, reason), broken, output: run.output };
      }
    }
    return proof;
  }

  async #review(
    request: ProofRequest,
    change: ProposedChange,
    proof: ShownProof,
  ): Promise<ShownProof> {
    if (!isPass(proof.verdict) || change.files.length === 0) return proof;
    const objection = await request.objection?.(
      change.files.map((file) => diffOf(file, this.parts.checkout.policy)),
    );
    return objection === undefined
      ? proof
      : { ...proof, verdict: "needs_review", tampered: proof.changed, reasons: [objection] };
  }

  async #probe(
    { options }: ProofRequest,
    checks: ProbedCheck[],
    proof: ShownProof,
  ): Promise<ShownProof> {
    const { executor, masker, checkout: { policy, constitution: { rules } } } = this.parts;
    if (!isPass(proof.verdict) || !(options.probe ?? rules.probe)) return proof;
    const seconds = rules.probe_seconds;
    return await withProbes(proof, checks, {
      seconds,
      mask: (text) => masker.mask(text),
      isHidden: (path) => ["hidden", "exposed"].includes(policy.guardOf(path) ?? ""),
      onStart: (probes) =>
        executor.tell(`Trying ${count(probes, "probe")} on the change, for at most ${seconds} s.`),
    });
  }

  #moment(stamps: Stamps): string {
    return `${this.parts.checkout.sandbox.uses} ${fingerprintOf(stamps)}`;
  }

  #keepFailures(ran: { check: Check; run: CheckRun }[], stamps: Stamps): void {
    const failures = ran.filter(({ run }) => !passes(run)).map(({ check, run }) =>
      [describeCheck(check), run] as const
    );
    this.#lastFailures = { runs: new Map(failures), moment: this.#moment(stamps) };
  }

  /** Gives a check's failure since which nothing has happened, if it has one. */
  #standingFailures(stamps: Stamps): (check: Check) => CheckRun | undefined {
    const kept = this.#lastFailures?.moment === this.#moment(stamps)
      ? this.#lastFailures.runs
      : undefined;
    const justFailed = this.parts.executor.lastFailure;
    return (check) =>
      kept?.get(describeCheck(check)) ??
        (justFailed === check.command ? { exitCode: 1, ending: "failed" } : undefined);
  }

  /** Makes the start runs of `checks`, before the work. A check that cannot be run there is left out. */
  async begin(
    request: ProofRequest,
    checks: readonly GateCheck[],
    signal: AbortSignal,
  ): Promise<{ check: GateCheck; run: ShownRun }[]> {
    const { executor, checkout: { tree, sandbox } } = this.parts;
    await executor.stopJobs();
    const change = await request.change();
    if (change.files.length > 0 && !await sandbox.canMount()) return [];
    const hearings = await Hearings.open(this.parts, request, change, checks, signal);
    const started = await hearings.start().catch((error) =>
      error instanceof NoView ? [] : Promise.reject(error)
    );
    if (change.files.length === 0) this.#keepFailures(started, tree.stamps());
    return started;
  }

  /** One run of the workspace as it is, and nothing more. */
  async runOnce(check: Check, signal: AbortSignal): Promise<ShownRun> {
    const { sandbox, constitution: { rules } } = this.parts.checkout;
    const footing = {
      setup: rules.setup ? { command: rules.setup, folder: "." } : undefined,
      without: [],
      goesOn: false,
    };
    const runs = new CheckRuns({
      checker: new Checker(this.parts, check, signal),
      mounted: await sandbox.canMount(),
    }, footing);
    return runs.again(mixtureOf([], () => undefined));
  }
}
