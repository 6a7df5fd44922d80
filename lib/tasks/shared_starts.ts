import type { ShownRun, StartSharer } from "../proof/mod.ts";

const MOST_KEPT = 200;

/** The start runs of one worker. Tasks on one commit, with one gate, make theirs once. */
export class SharedStarts {
  readonly #runs = new Map<string, Promise<ShownRun | undefined>>();

  /** `circumstances` are all else that a run depends on, such as what is installed. */
  among(circumstances: unknown): StartSharer {
    return async (key, make) => {
      const whole = JSON.stringify([circumstances, key]);
      const underWay = this.#runs.get(whole);
      return (underWay && await underWay) ?? await this.#make(whole, make);
    };
  }

  #make(key: string, make: () => Promise<ShownRun>): Promise<ShownRun> {
    const making = make();
    // One that was cut short says nothing, and the others then make their own.
    this.#runs.set(
      key,
      making.then((run) => run.exitCode === null ? undefined : run, () => undefined),
    );
    for (const old of [...this.#runs.keys()].slice(0, -MOST_KEPT)) this.#runs.delete(old);
    return making;
  }
}
