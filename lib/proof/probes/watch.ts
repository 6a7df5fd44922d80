import type { CheckRun } from "../../log/mod.ts";
import type { CheckProof } from "../four_runs.ts";
import { failuresOf, namesWith, passes, passesOf, ranCount } from "../results.ts";
import type { CheckRuns } from "../runs/check_runs.ts";
import type { ShownRun } from "../runs/checker.ts";
import { hashOfMixture, type Mixture, mixtureOf } from "../runs/mixture.ts";
import type { SplitFile } from "../split/split.ts";
import { narrowingTo } from "./narrowing.ts";

/** A probe has hung once it has taken this many times as long as the final run, and some seconds. */
const PATIENCE = { times: 3, seconds: 5 };
/** Narrowing costs a run to try it, so it is for checks and changes that are not the smallest. */
const WORTH_NARROWING = { seconds: 1, probes: 3, share: 0.6 };
/** More tests than this do not fail together by chance. */
const MOST_BY_CHANCE = 2;
const LINTER =
  /(^|[\s/:])(\w*lint|xo|standard|prettier|biome|gts|ruff|flake8|black|rubocop|phpcs|fmt|clippy)\b/;

/** One check of a proof that has passed. */
export interface ProbedCheck {
  proof: CheckProof;
  runs: CheckRuns;
  files: readonly SplitFile[];
  /** The command lines that it reaches. */
  lines: readonly string[];
  covers(path: string): boolean;
}

/** What a check made of one probe. With no `failed` tests, one that was noticed hung. */
export type Sighting =
  | { outcome: "noticed"; failed: ReadonlySet<string> }
  | { outcome: "missed" | "unusable" | "untried" };

/** Runs one check on spoilt trees, and tells which of its failures can be believed. */
export class Watch {
  /** Tests that gave two results on the same files. */
  readonly flaky = new Set<string>();
  /** Tests that have been seen to fail for a reason. */
  readonly #proven: Set<string>;
  readonly #limit: number;
  #narrowing: string | undefined;
  #hangsCount = true;
  /** Whether a probe has been noticed since the whole check last passed. */
  #needsControl = false;

  constructor(readonly check: ProbedCheck, private readonly deadline: number) {
    const { fixed, new: added, final: { seconds = 0 } } = check.proof;
    this.#proven = new Set([...fixed, ...added]);
    this.#limit = seconds * PATIENCE.times + PATIENCE.seconds;
  }

  get #secondsLeft(): number {
    return (this.deadline - performance.now()) / 1000;
  }

  get isSpent(): boolean {
    return this.#secondsLeft <= 0;
  }

  #mixtureWith(path?: string, content?: Buffer): Mixture {
    return mixtureOf(
      this.check.files,
      (file) => file.path === path && file.now && content ? { ...file.now, content } : file.now,
    );
  }

  /** `undefined` if there was no view, or `seconds` were too few to tell a hang. */
  async #run(mixture: Mixture, seconds: number, prelude?: string): Promise<ShownRun | undefined> {
    const { runs, lines, proof: { final } } = this.check;
    if (seconds <= 0) return undefined;
    // A linter before the tests would object to nearly every probe.
    const goesOn = lines.some((line) => LINTER.test(line));
    const terms = { timeoutSeconds: Math.min(seconds, this.#limit), prelude, goesOn };
    const run = await runs.trial(mixture, terms, { mixture: this.#mixtureWith(), run: final });
    return run?.exitCode === null && !(run.timedOut && seconds >= this.#limit) ? undefined : run;
  }

  /** Far enough below the limit that a run which reached it was not just slow. */
  #isBrisk(run: ShownRun | undefined): boolean {
    return (run?.seconds ?? Infinity) < this.#limit * 2 / 3;
  }

  #failedIn(run: CheckRun): Set<string> {
    return namesWith("failed", run).intersection(passesOf(this.check.proof.final));
  }

  #read(run: ShownRun | undefined): Sighting {
    const { final } = this.check.proof;
    if (!run) return { outcome: "untried" };
    if (run.timedOut) return { outcome: "noticed", failed: new Set() };
    const failed = this.#failedIn(run).difference(this.flaky);
    if (failed.size > 0 && !run.shortfall) return { outcome: "noticed", failed };
    const linters = run.failedSteps?.filter((step) => LINTER.test(step)) ?? [];
    const excused = failuresOf(final).union(this.flaky).union(new Set(linters));
    const isClean = passes({ ...run, mayHide: false }, excused) && !run.shortfall;
    return { outcome: isClean ? "missed" : "unusable" };
  }

  /** Finds out whether the tests that went from red to green can be run alone, and sooner. */
  async narrow(probes: number): Promise<void> {
    const { lines, proof: { final: { seconds = 0 } } } = this.check;
    const prelude = narrowingTo([...this.#proven], lines);
    if (!prelude || seconds < WORTH_NARROWING.seconds || probes < WORTH_NARROWING.probes) return;
    const allowed = Math.min(this.#secondsLeft, seconds * WORTH_NARROWING.share);
    const run = await this.#run(this.#mixtureWith(), allowed, prelude);
    if (run && ranCount(run) > 0 && this.#failedIn(run).size === 0) this.#narrowing = prelude;
  }

  /** Where all the work is taken back, the proof has made that run already. */
  #knownAlready(mixture: Mixture): Sighting | undefined {
    const { files, proof: { fixed } } = this.check;
    const oldWork = mixtureOf(files, ({ witness }) => witness);
    const isKnown = fixed.length > 0 && hashOfMixture(oldWork) === hashOfMixture(mixture);
    return isKnown ? { outcome: "noticed", failed: new Set(fixed) } : undefined;
  }

  async #sight(mixture: Mixture): Promise<Sighting> {
    if (this.#narrowing) {
      const run = await this.#run(mixture, this.#secondsLeft, this.#narrowing);
      const early = this.#read(run);
      // These tests have passed alone already, which is their control.
      this.#needsControl ||= Boolean(run?.timedOut);
      const didNotBuild = run && early.outcome === "unusable" && ranCount(run) === 0;
      if (!run || early.outcome === "noticed" || didNotBuild) return early;
    }
    const run = await this.#run(mixture, this.#secondsLeft);
    const sighting = this.#read(run);
    if (sighting.outcome === "noticed") this.#needsControl = true;
    if (sighting.outcome === "missed" && this.#isBrisk(run)) this.#needsControl = false;
    // Tests that did not run have missed nothing.
    const isShort = run && ranCount(run) < ranCount(this.check.proof.final);
    return sighting.outcome === "missed" && isShort ? { outcome: "unusable" } : sighting;
  }

  /** A test that fails alone, and for the first time, must do so twice. */
  async #confirmed(first: Sighting, mixture: Mixture): Promise<Sighting> {
    if (first.outcome !== "noticed" || first.failed.size === 0) return first;
    const { failed } = first;
    if (failed.size > MOST_BY_CHANCE || !failed.isDisjointFrom(this.#proven)) return first;
    const run = await this.#run(mixture, this.#secondsLeft);
    if (!run?.report) return { outcome: "untried" };
    const again = this.#failedIn(run);
    // The first run may have been narrowed, so more failures in the second are no fault.
    const unsteady = failed.isDisjointFrom(again) ? failed.union(again) : failed.difference(again);
    for (const name of unsteady) this.flaky.add(name);
    for (const name of failed.intersection(again)) this.#proven.add(name);
    return this.#read(run);
  }

  /** Runs the check with `content` in the place of one file. */
  async try(path: string, content: Buffer): Promise<Sighting> {
    const mixture = this.#mixtureWith(path, content);
    const known = this.#knownAlready(mixture);
    if (known) return known;
    const sighting = await this.#confirmed(await this.#sight(mixture), mixture);
    // With only an exit status, a failure may as well be the compiler's.
    const isBlind = sighting.outcome === "noticed" && !this.check.proof.final.report;
    return isBlind ? { outcome: "unusable" } : sighting;
  }

  /** Runs the unspoilt change once more. What fails or drags there, did not for a probe's sake. */
  async control(): Promise<void> {
    if (!this.#needsControl) return;
    const run = await this.#run(this.#mixtureWith(), this.#limit);
    for (const name of run ? this.#failedIn(run) : []) this.flaky.add(name);
    this.#hangsCount = this.#isBrisk(run);
  }

  /** After the control: whether a probe that was noticed still counts as that. */
  believes(failed: ReadonlySet<string>): boolean {
    return failed.size === 0 ? this.#hangsCount : !failed.isSubsetOf(this.flaky);
  }
}
