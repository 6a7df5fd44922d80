import { queryWords, stem } from "../memory/mod.ts";

/** A step less like the goal than this is away from it. */
const THRESHOLD = 0.08;
/** So many such steps in a row are drift. */
const SUSTAINED = 6;
/** The first steps, and those this close to the goal, teach the detector the work's own words. */
const [OPENING, CLEARLY_NEAR] = [4, 0.15];

/** Words that every coding session uses, whatever it is about. */
const COMMON = new Set(
  ("file files code line lines test tests testing run running check now next first then need needs use using used see look find found " +
    "fix fixed issue problem bug error errors change changes changed add added update make create created new script function method class " +
    "def self return import print true false none null not no yes out output result results value expected actual correct correctly " +
    "work works working verify ensure confirm reproduce reproduction like seems also case cases example following one two get set call " +
    "called current original implementation logic content directory python python3 py js ts cat sed grep nl ba ls cd rm echo eof n e r i " +
    "p f ll ve m d re start read write edit modify apply replace pass passed passes fail fails failed thought command bash path text old " +
    "str name type data else elif try except open main src lib version description behavior instead however only other same any where")
    .split(" ").map(stem),
);

type Vector = Map<string, number>;

function counts(text: string): Vector {
  const vector: Vector = new Map();
  for (const term of queryWords(text.slice(0, 20_000)).map(stem)) {
    if (!COMMON.has(term) && !/^\d+$/.test(term)) vector.set(term, (vector.get(term) ?? 0) + 1);
  }
  return vector;
}

/**
 * Notices when the recent steps have stopped sharing words and paths with the goal. It costs no
 * tokens.
 */
export class DriftDetector {
  /** How many steps in a row have been away from the goal. */
  #away = 0;
  readonly #goal: Vector;
  /**
   * The first steps put the goal into the code's own words, which a goal in another language lacks.
   */
  readonly #opening: Vector = new Map();
  readonly #stepsWith = new Map<string, number>();
  #steps = 0;

  constructor(goal: string) {
    this.#goal = counts(goal);
  }

  get drifting(): boolean {
    return this.#away >= SUSTAINED;
  }

  #cosine(a: Vector, b: Vector): number {
    const weight = (term: string, count: number) =>
      (1 + Math.log(count)) *
      Math.log(2 + (this.#steps + 1) / (1 + (this.#stepsWith.get(term) ?? 0)));
    const length = (vector: Vector) =>
      Math.hypot(...[...vector].map(([term, count]) => weight(term, count)));
    const shared = [...a].reduce(
      (sum, [term, count]) =>
        b.has(term) ? sum + weight(term, count) * weight(term, b.get(term) ?? 1) : sum,
      0,
    );
    return shared && shared / (length(a) * length(b));
  }

  /**
   * Takes a step's words, commands and paths. Returns true at the step where drift becomes
   * sustained.
   */
  observe(text: string): boolean {
    const step = counts(text);
    if (step.size === 0) return false;
    for (const term of step.keys()) this.#stepsWith.set(term, (this.#stepsWith.get(term) ?? 0) + 1);
    const opening = ++this.#steps <= OPENING;
    const toGoal = this.#cosine(step, this.#goal);
    const near = opening || Math.max(toGoal, this.#cosine(step, this.#opening) / 2) >= THRESHOLD;
    if (opening || toGoal >= CLEARLY_NEAR) {
      for (const [term, count] of step) {
        this.#opening.set(term, (this.#opening.get(term) ?? 0) + count);
      }
    }
    this.#away = near ? 0 : this.#away + 1;
    return this.#away > 0 && this.#away % SUSTAINED === 0;
  }
}
