import { isWithin } from "../base/mod.ts";
import type { Tree } from "../workspace/mod.ts";
import { type Change, kindOf } from "./states.ts";
import type { Store } from "./store.ts";

/** Few saves fall into a command that is over so soon. */
const BRIEF_MS = 2000;

/** What a command's own words say that it changes. Paths are absolute. */
export interface Targets {
  writes: string[];
  removes: string[];
  /** The files that it is handed. */
  operands?: string[];
  /** Patterns of what it rewrites and people seldom save, such as lock files. */
  kinds?: string[];
  /** Patterns of the source files that it formats or rewrites. */
  sources?: string[];
  /** It has git change the files. */
  movesTree?: boolean;
  /** It removes ignored files. */
  cleans?: boolean;
  runsTests?: boolean;
}

export interface WatchedCommand {
  from: number;
  aliveAt: number;
  /** How long it ran, once that is known. */
  lastedMs?: number;
  /** It ran in the background, while the user went on working. */
  job?: boolean;
  /** Without them, every change is its own. */
  targets?: Targets;
}

/** Whether an edit can be made beside it, with no fear that it writes the old content back. */
export const onlyRunsTests = (targets: Targets | undefined): boolean =>
  Boolean(targets?.runsTests && !targets.movesTree && !targets.sources?.length) &&
  targets?.writes.length === 0;

const wordsIn = (content: Buffer) => content.toString().toLowerCase().match(/\w+/g)?.sort().join();

/** Tells a command's changes from what the user may have saved while it ran. */
export class Ownership {
  #uncommitted: Set<string> | undefined;

  constructor(private readonly store: Store, private readonly tree: Tree) {}

  belongsTo(
    { targets, job, from, aliveAt, lastedMs = aliveAt - from }: WatchedCommand,
    change: Change,
  ): boolean {
    // Nobody else saves in a checkout of Terra's own.
    if (!targets || this.tree.policy.settings.isolation) return true;
    const { writes, removes, operands = [], kinds = [], sources = [], runsTests } = targets;
    const { path, after } = change;
    const real = this.tree.absolute(path);
    const matches = (patterns: string[]) =>
      patterns.some((source) => new RegExp(source, "i").test(path));
    const isNamed = job ? writes.includes(real) : writes.some((target) => isWithin(real, target));
    if (isNamed || (after === "" && removes.some((target) => isWithin(real, target)))) return true;
    if (job) return false;
    if (operands.includes(real) || matches(kinds)) return true;
    if (targets.cleans && after === "" && !this.tree.git.tracked.has(path)) return true;
    if (!runsTests) return lastedMs <= BRIEF_MS || Boolean(targets.movesTree) || matches(sources);
    // Most of such a line's time goes to its tests, so the content must show whose change it is.
    return (matches(sources) && this.#isOnlyFormatted(change)) ||
      (Boolean(targets.movesTree) && this.#isAsCommitted(path));
  }

  #isOnlyFormatted({ before, after }: Change): boolean {
    return kindOf(before) === "file" && kindOf(after) === "file" &&
      wordsIn(this.store.content(before)) === wordsIn(this.store.content(after));
  }

  #isAsCommitted(path: string): boolean {
    this.#uncommitted ??= new Set(this.tree.git.status()?.map((entry) => entry.path));
    return !this.#uncommitted.has(this.tree.absolute(path)) && !this.tree.isIgnored(path);
  }
}
