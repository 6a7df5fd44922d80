import { readdirSync } from "node:fs";
import { dirname } from "node:path";
import { hashOf } from "../base/mod.ts";
import { nativePath } from "../workspace/mod.ts";
import { mergeLines } from "./merge.ts";
import {
  type Change,
  fileState,
  hashIn,
  joinSteps,
  kindOf,
  modeOf,
  type State,
  stateAt,
  statInside,
  touchesFile,
} from "./states.ts";
import type { Store } from "./store.ts";

export interface Reversal {
  /** What changed on disk, or would. */
  changes: Change[];
  /** Left alone: the user changed the same lines. */
  conflicts: string[];
  /** Left alone: too large to have been saved. */
  unsaved: string[];
  /** What git has done since. Nothing was changed then. */
  moved?: string;
}

/**
 * Works out what would take recorded changes out of the files as they are now. It changes no file.
 */
export class Planner {
  constructor(private readonly store: Store, private readonly workspace: string) {}

  stateOf(path: string, keep = this.store.keep): State {
    const info = statInside(this.workspace, path);
    return info ? stateAt(`${this.workspace}/${path}`, keep, info) : "";
  }

  plan(recorded: Change[]): Reversal {
    const reversal: Reversal = { changes: [], conflicts: [], unsaved: [] };
    const planned = new Map<string, Change>();
    for (const [path, steps] of Map.groupBy(recorded, ({ path }) => path)) {
      const current = this.stateOf(path);
      const { target, conflict } = this.#reverseAll(joinSteps(steps), current);
      if (target === current && !conflict) continue;
      if (
        steps.some(({ before, after }) =>
          [before, after, current].some((state) => kindOf(state) === "opaque")
        )
      ) {
        reversal.unsaved.push(path);
        continue;
      }
      if (conflict) reversal.conflicts.push(path);
      if (target !== current) planned.set(path, { path, before: current, after: target });
    }
    for (const path of movedOutOf(reversal.conflicts, recorded)) {
      if (planned.delete(path)) reversal.conflicts.push(path);
    }
    reversal.conflicts = [...new Set(reversal.conflicts)];
    const leaving = new Map<string, number>();
    // Deepest first: a folder can go only when all that is in it goes.
    for (const change of [...planned.values()].sort((a, b) => a.path < b.path ? 1 : -1)) {
      if (kindOf(change.after) === "file") this.store.content(change.after);
      if (!this.#fits(change, planned, leaving.get(change.path) ?? 0)) {
        planned.delete(change.path);
        if (touchesFile(change)) reversal.conflicts.push(change.path);
      } else if (change.after === "") {
        leaving.set(dirname(change.path), (leaving.get(dirname(change.path)) ?? 0) + 1);
      }
    }
    reversal.changes = [...planned.values()].sort((a, b) => a.path < b.path ? -1 : 1);
    return reversal;
  }

  /** `leaving` is how many of a folder's entries go. */
  #fits({ path, before, after }: Change, planned: Map<string, Change>, leaving: number): boolean {
    if (kindOf(before) === "folder" && kindOf(after) !== "folder") {
      const names = readdirSync(nativePath(`${this.workspace}/${path}`));
      if (names.length > leaving) return false;
    }
    for (let folder = dirname(path); after !== "" && folder !== "."; folder = dirname(folder)) {
      const kind = kindOf(planned.get(folder)?.after ?? this.stateOf(folder, hashOf));
      if (kind !== "" && kind !== "folder") return false;
    }
    return true;
  }

  /**
   * It goes back as far as it can: a later step may have destroyed the very edit that an earlier
   * one conflicts with.
   */
  #reverseAll(steps: Change[], current: State): { target: State; conflict: boolean } {
    let target = current;
    for (const step of steps.toReversed()) {
      const earlier = this.#reverse(step, target);
      if (earlier === undefined) return { target, conflict: true };
      target = earlier;
    }
    return { target, conflict: false };
  }

  /** `current` without what `step` did. `undefined` for a conflict. */
  #reverse({ before, after }: Change, current: State): State | undefined {
    if (current === after || current === before) return before;
    if ([before, after, current].every((state) => state === "" || kindOf(state) === "folder")) {
      return current;
    }
    if (![before, after, current].every((state) => kindOf(state) === "file")) return undefined;
    const mode = modeOf(current) === modeOf(after) ? modeOf(before) : modeOf(current);
    if (hashIn(before) === hashIn(after)) return fileState(mode, hashIn(current));
    if (hashIn(current) === hashIn(after) || hashIn(current) === hashIn(before)) {
      return fileState(mode, hashIn(before));
    }
    const merged = mergeLines(
      this.store.content(after),
      this.store.content(current),
      this.store.content(before),
    );
    return merged && fileState(mode, this.store.keep(merged));
  }
}

/**
 * The paths that took over the content of `stuck` ones. It cannot go back, so they hold its only
 * copy.
 */
function movedOutOf(stuck: readonly string[], steps: readonly Change[]): Set<string> {
  const byPath = Map.groupBy(steps, ({ path }) => path);
  // A file that only got a new mode has received nothing.
  const rewrites = steps.filter(({ before, after }) => hashIn(before) !== hashIn(after));
  const byContent = Map.groupBy(rewrites, ({ after }) => hashIn(after));
  const holders = new Set<string>();
  const sources = new Set(stuck);
  for (const path of sources) {
    for (
      const { before } of byPath.get(path)?.filter(({ before }) => kindOf(before) === "file") ?? []
    ) {
      const receivers = byContent.get(hashIn(before))?.filter((step) => step.path !== path) ?? [];
      for (const receiver of receivers) holders.add(receiver.path), sources.add(receiver.path);
    }
  }
  return holders;
}
