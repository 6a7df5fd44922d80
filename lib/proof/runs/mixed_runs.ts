import type { CheckRun } from "../../log/mod.ts";
import { passes, sameOutcome } from "../results.ts";
import { type Checker, NoView, type RunName } from "./checker.ts";
import { hashOfMixture, type Mixture } from "./mixture.ts";

/** The runs on mixtures of one tree. None is made twice. */
export class MixedRuns {
  /** Why no mixture can be run, once that is known. */
  obstacle: string | undefined;
  /** What the last held run printed, if it failed. */
  heldFailure: string | undefined;
  readonly #runs = new Map<string, CheckRun>();
  #copyServes: boolean;

  /** Where nothing is `mounted`, a copy must first show that the check works in it. */
  constructor(
    private readonly checker: Checker,
    private readonly final: CheckRun,
    mounted: boolean,
    private readonly signal: AbortSignal,
  ) {
    this.#copyServes = mounted;
  }

  remember(mixture: Mixture, run: CheckRun): void {
    this.#runs.set(hashOfMixture(mixture), run);
  }

  /** `undefined` if there is an obstacle. */
  async run(name: RunName, mixture: Mixture): Promise<CheckRun | undefined> {
    const known = mixture.files.size === 0 ? this.final : this.#runs.get(hashOfMixture(mixture));
    if (known || this.obstacle) return known;
    try {
      await this.#control();
      const run = await this.checker.inView(name, mixture, this.signal);
      this.remember(mixture, run);
      if (name === "held") this.heldFailure = passes(run) ? undefined : run.output;
      return run;
    } catch (error) {
      if (!(error instanceof NoView)) throw error;
      this.obstacle = error.message;
      return undefined;
    }
  }

  async #control(): Promise<void> {
    if (this.#copyServes) return;
    const copied = await this.checker.inView(
      "control",
      { files: new Map(), newFolders: [] },
      this.signal,
    );
    this.#copyServes = sameOutcome(copied, this.final);
    if (!this.#copyServes) {
      throw new NoView("nothing can be mounted here, and the check does not do the same in a copy");
    }
  }
}
