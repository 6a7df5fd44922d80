import type { Check } from "../../base/mod.ts";
import type { CheckRun } from "../../log/mod.ts";
import { namesWith, passes, passesOf, ranCount, sameOutcome } from "../results.ts";
import {
  type Checker,
  NoView,
  type RunName,
  type RunPlan,
  type ShownRun,
  type TrialTerms,
} from "./checker.ts";
import { type Footing, hashOfMixture, type Mixture } from "./mixture.ts";

export interface RunsParts {
  checker: Pick<Checker, "inView" | "inPlace">;
  /** Views are mounted at the workspace's own path. */
  mounted: boolean;
  /** Start runs that were made before, by their footing. */
  starts?: {
    get(footing: Footing): CheckRun | undefined;
    set(footing: Footing, run: ShownRun): void;
    /** Makes one, unless another session is making it too. */
    make(footing: Footing, make: () => Promise<ShownRun>): Promise<ShownRun>;
  };
  obstacle?: string;
}

/** How a check's tree is tried when it fails as a fresh checkout would have it. */
export interface Fallbacks {
  build?: Check;
  /** Whether failures that were there before may stay. */
  lenient: boolean;
  isLint?: boolean;
  /** Whether the old tree passes as a fresh checkout, if its run is wanted anyway. */
  oldTreePasses?(run: ShownRun): Promise<boolean>;
}

const LACKS_A_FILE =
  /Cannot find (module|package)|ERR_MODULE_NOT_FOUND|resolve (entry|import)|ENOENT|No such file/i;

const isBetter = (run: CheckRun, than: CheckRun) =>
  passes(run) || (passesOf(run).size > passesOf(than).size && ranCount(run) >= ranCount(than));

/** The runs of one check, all on the same footing. None is made twice. */
export class CheckRuns {
  #footing: Footing;
  #obstacle: string | undefined;
  /** A run without the ignored files that did worse than one with them. */
  #bareFailure: ShownRun | undefined;
  #copiesServe: boolean;
  readonly #made = new Map<string, ShownRun>();

  constructor(private readonly parts: RunsParts, footing: Footing) {
    this.#footing = footing;
    this.#obstacle = parts.obstacle;
    this.#copiesServe = parts.mounted;
  }

  get footing(): Footing {
    return this.#footing;
  }

  /** Why no other tree than the workspace's can be run, once that is known. */
  get obstacle(): string | undefined {
    return this.#obstacle;
  }

  get bareFailure(): ShownRun | undefined {
    return this.#bareFailure;
  }

  /** A tree that needs no change to the workspace can be run in place, where there is no view. */
  async #run(plan: RunPlan): Promise<ShownRun> {
    const { name, mixture, footing } = plan;
    const { checker, mounted } = this.parts;
    const isWorkspace = mixture.files.size === 0;
    if (!mounted && isWorkspace && footing.without.length === 0) {
      return checker.inPlace(name, footing);
    }
    try {
      return await checker.inView(plan);
    } catch (error) {
      if (!(error instanceof NoView) || !isWorkspace) throw error;
      this.#obstacle = error.message;
      return checker.inPlace(name, footing);
    }
  }

  async #once(
    name: RunName,
    mixture: Mixture,
    footing: Footing,
    retry?: string,
  ): Promise<ShownRun> {
    const key = JSON.stringify([hashOfMixture(mixture), footing]);
    const earlier = name === "start" ? this.parts.starts?.get(footing) : undefined;
    const known = this.#made.get(key) ?? (earlier && { ...earlier, output: "" });
    const make = () => this.#run({ name, mixture, footing, retry });
    const run = known ??
      await (name === "start" && this.parts.starts?.make(footing, make) || make());
    if (name === "start" && !known) this.parts.starts?.set(footing, run);
    this.#made.set(key, run);
    return run;
  }

  /**
   * The first run, which settles the footing. If it fails as a fresh checkout would have it, it is
   * tried after the project's build, and then with the ignored files that are there.
   */
  async first(name: RunName, mixture: Mixture, fallbacks: Fallbacks): Promise<ShownRun> {
    const { build, lenient, oldTreePasses } = fallbacks;
    let run = await this.#once(name, mixture, this.#footing);
    const mayImprove = () => !passes(run) && run.exitCode !== null;
    const better = async (footing: Footing, retry: string) => {
      if (!mayImprove()) return false;
      const other = await this.#once(name, mixture, footing, retry);
      if (isBetter(other, run)) [run, this.#footing] = [other, footing];
      return run === other;
    };
    const { setup, without } = this.#footing;
    const lacksAFile = LACKS_A_FILE.test(run.output);
    // Tests that loaded, and that passed before with no more than this, fail for the change alone.
    const onlyTestsFail = mayImprove() && !lacksAFile && namesWith("failed", run).size > 0 &&
      run.report?.unloaded.length === 0;
    const mayNeedIgnored = without.length > 0 && !(onlyTestsFail && await oldTreePasses?.(run));
    if (build && !setup && (lacksAFile || mayNeedIgnored)) {
      await better({ ...this.#footing, setup: build }, `after ${build.command}`);
    }
    const bare = run;
    const withIgnored = { ...this.#footing, without: [] };
    if (mayNeedIgnored && await better(withIgnored, "with the ignored files")) {
      if (await this.#control(mixture, run)) this.#bareFailure = bare;
    }
    // Going on shows nothing more of a linter that cannot start, or that had no old failure.
    const isSettled = async () =>
      fallbacks.isLint && (run.shortfall?.cause === "missing" || await oldTreePasses?.(run));
    if (lenient && mayImprove() && !this.#footing.goesOn && !await isSettled()) {
      this.#footing = { ...this.#footing, goesOn: true };
      run = await this.#once(name, mixture, this.#footing, "going on after failures");
    }
    return run;
  }

  /** A copy that lies somewhere else must first show that the check does the same there. */
  async #control(mixture: Mixture, expected: CheckRun): Promise<boolean> {
    const ranInCopy = this.#footing.without.length > 0 || mixture.files.size > 0;
    if (this.#copiesServe || ranInCopy || this.#obstacle) return !this.#obstacle;
    const copied = await this.parts.checker.inView({
      name: "control",
      mixture,
      footing: this.#footing,
    });
    this.#copiesServe = sameOutcome(copied, expected);
    if (!this.#copiesServe) {
      this.#obstacle = "nothing can be mounted here, and the check does not do the same in a copy";
    }
    return this.#copiesServe;
  }

  /** Another tree than the final one. `undefined` if there is an obstacle. */
  async other(
    name: RunName,
    mixture: Mixture,
    final: { mixture: Mixture; run: ShownRun },
  ): Promise<ShownRun | undefined> {
    const earlier = name === "start" ? this.parts.starts?.get(this.#footing) : undefined;
    if (earlier) return { ...earlier, output: "" };
    if (mixture.files.size === 0) return final.run;
    try {
      return await this.#control(final.mixture, final.run)
        ? await this.#once(name, mixture, this.#footing)
        : undefined;
    } catch (error) {
      if (!(error instanceof NoView)) throw error;
      this.#obstacle = error.message;
      return undefined;
    }
  }

  /** A tree that nobody is shown, and that is never run in place. `undefined` if there is an obstacle. */
  async trial(
    mixture: Mixture,
    { goesOn, ...trial }: TrialTerms & Pick<Footing, "goesOn">,
    final: { mixture: Mixture; run: ShownRun },
  ): Promise<ShownRun | undefined> {
    const footing = { ...this.#footing, goesOn: goesOn || this.#footing.goesOn };
    try {
      return await this.#control(final.mixture, final.run)
        ? await this.parts.checker.inView({ name: "probe", mixture, footing, trial })
        : undefined;
    } catch (error) {
      if (!(error instanceof NoView)) throw error;
      this.#obstacle = error.message;
      return undefined;
    }
  }

  /** The same tree once more, to see whether the result is steady. */
  again(mixture: Mixture): Promise<ShownRun> {
    return this.#run({ name: "final", mixture, footing: this.#footing });
  }
}
