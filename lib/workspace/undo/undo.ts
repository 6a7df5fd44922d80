import { readdirSync } from "node:fs";
import { dirname } from "node:path";
import { hashOf, isWithin, listed, messageOf, TerraError } from "../../base/mod.ts";
import { GIT_LINK_MODE } from "../git/git.ts";
import { movedSince, readHead } from "../git/head.ts";
import { nativePath } from "../names.ts";
import type { Checkpoints } from "./checkpoints.ts";
import { mergeLines } from "./merge.ts";
import { clearLeftover, restore } from "./restore.ts";
import {
  type Change,
  fileState,
  hashIn,
  joinSteps,
  kindOf,
  modeOf,
  netChanges,
  type State,
  stateAt,
  statInside,
  touchesFile,
} from "./states.ts";
import type { Store, StoredChange, Turn } from "./store.ts";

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

export interface Selection {
  session?: string;
  /** Relative to the workspace; a folder stands for what is in it. */
  paths?: string[];
  preview?: boolean;
  /** Also if the change was committed, or made on another branch. */
  force?: boolean;
  /** The changes that may be the user's, in place of those that are the agent's. */
  unattributed?: boolean;
}

/** Takes back recorded changes, and keeps whatever else happened to the same files. */
export class Undo {
  readonly #store: Store;
  readonly #workspace: string;

  constructor(private readonly checkpoints: Checkpoints) {
    this.#store = checkpoints.store;
    this.#workspace = checkpoints.tree.policy.workspace;
  }

  /** `undefined` if there is nothing to undo. */
  undo(selection: Selection): Promise<Reversal | undefined> {
    return this.#locked("undo", selection, () => this.#newest("kind = 'agent'", selection));
  }

  redo(selection: Selection): Promise<Reversal | undefined> {
    return this.#locked("redo", selection, () => this.#newest("kind IN ('undo', 'discard')", selection));
  }

  /** Takes back what one sub-agent did in the current turn. */
  rollBack(agent: string): Promise<Reversal | undefined> {
    const { id, session } = this.checkpoints.turn;
    return this.#locked(
      "redo",
      { session, force: true },
      () => this.#store.changes("turn = ? AND agent = ? AND status = 'live'", id, agent),
    );
  }

  /** The changes of the turn that `undo` would reverse. */
  lastTurn(selection: Selection): Change[] {
    return netChanges(this.#newest("kind = 'agent'", selection)).filter(touchesFile);
  }

  /** Files whose change may be the agent's or the user's, from the turn that `undo` would reverse onwards. */
  unattributed(selection: Selection): string[] {
    const unsure = this.#candidates("kind = 'agent'", { ...selection, unattributed: true });
    const [first] = unsure.length > 0 ? this.#newest("kind = 'agent'", selection) : [];
    const since = unsure.filter(({ id, turn }) => !first || id > first.id || turn === first.turn);
    const standing = netChanges(since).filter((change) =>
      touchesFile(change) && this.#stateOf(change.path, hashOf) !== change.before
    );
    return standing.map(({ path }) => path);
  }

  /** Files with a conflict that is newer than the turn that `undo` would reverse. */
  waitingConflicts(selection: Selection): string[] {
    if (selection.paths?.length) return [];
    const conflicts = this.#store.changes(
      "kind = 'agent' AND status = 'conflict' AND (?1 IS NULL OR session = ?1)",
      selection.session ?? null,
    ).filter(({ before, after }) => kindOf(before) !== "opaque" && kindOf(after) !== "opaque");
    if (conflicts.length === 0) return [];
    const newest = this.#newest("kind = 'agent'", selection).at(-1)?.id ?? 0;
    return [...new Set(conflicts.filter(({ id }) => id > newest).map(({ path }) => path))];
  }

  /**
   * What would take this session's changes out of the tree, and leave the user's. Where both changed the same lines,
   * that is the file from before the agent touched it. A change that may be the agent's counts. It changes nothing.
   */
  withoutSession(): Change[] {
    const { session } = this.checkpoints.turn;
    const recorded = this.#store.changes("session = ? AND kind = 'agent' AND status != 'reversed'", session);
    const { changes, conflicts, unsaved } = this.#store.write(() => this.#plan(recorded));
    const tangled = new Set([...conflicts, ...unsaved]);
    const originals = netChanges(recorded).filter(({ path }) => tangled.has(path));
    return [
      ...changes.filter(({ path }) => !tangled.has(path)),
      ...originals.map(({ path, before }) => ({ path, before: this.#stateOf(path), after: before })),
    ];
  }

  knows(turn: string): boolean {
    return this.#store.changes("turn = ?", turn).length > 0;
  }

  /** Sets files to the given contents, as a step that `redo` reverses. */
  discard(targets: { path: string; content?: Buffer; mode: number }[], session: string): Promise<Reversal> {
    return this.checkpoints.exclusively(() => {
      const stateOf = (content: Buffer, mode: number) =>
        mode === GIT_LINK_MODE ? `link:${content}` : fileState(mode, this.#store.keep(content));
      const all = targets.map(({ path, content, mode }) => ({
        path,
        before: this.#stateOf(path),
        after: content ? stateOf(content, mode) : "",
      }));
      const changes = all.filter(({ before }) => kindOf(before) !== "opaque" && kindOf(before) !== "folder");
      this.#apply({ id: crypto.randomUUID(), session, kind: "discard" }, changes, () => {});
      return {
        changes,
        conflicts: [],
        unsaved: all.filter((change) => !changes.includes(change)).map(({ path }) => path),
      };
    });
  }

  #candidates(kinds: string, { session, paths, unattributed }: Selection): StoredChange[] {
    // A conflict is not offered again, unless its file is named.
    const agents = paths?.length ? "status IN ('live', 'conflict')" : "status = 'live'";
    const status = unattributed ? "status = 'unsure'" : agents;
    return this.#store.changes(`${kinds} AND ${status} AND (?1 IS NULL OR session = ?1)`, session ?? null)
      .filter(({ path }) => !paths?.length || paths.some((wanted) => wanted === "" || isWithin(path, wanted)));
  }

  #newest(kinds: string, selection: Selection): StoredChange[] {
    const candidates = this.#candidates(kinds, selection);
    const turns = [...Map.groupBy(candidates.toReversed(), ({ turn }) => turn).values()].map((changes) =>
      changes.reverse()
    );
    // Passed over: turns that left nothing behind, or only folders that have been filled since.
    return turns.find((changes) => netChanges(changes).some(touchesFile) || this.#plan(changes).changes.length > 0) ??
      [];
  }

  #locked(kind: "undo" | "redo", selection: Selection, select: () => StoredChange[]): Promise<Reversal | undefined> {
    return this.checkpoints.exclusively(() => {
      const selected = select();
      const [first] = selected;
      if (!first) return undefined;
      if (!selection.preview) { for (const { path } of selected) clearLeftover(this.#workspace, path); }
      const reversal = this.#store.write(() => this.#plan(selected));
      const head = selection.force ? undefined : this.#store.headOf(first.turn);
      const moved = head === undefined
        ? undefined
        : movedSince(this.checkpoints.tree.git, head, selected.map(({ path }) => path));
      if (moved) return { changes: [], conflicts: [], unsaved: [], moved };
      if (selection.preview) return reversal;
      const turn = { id: crypto.randomUUID(), session: selection.session ?? "", kind };
      this.#apply(turn, reversal.changes, () => this.#markReversed(selected, reversal, turn));
      return reversal;
    });
  }

  #markReversed(selected: StoredChange[], { conflicts, unsaved }: Reversal, by: Turn): void {
    const { db } = this.#store;
    const leftAlone = new Set([...conflicts, ...unsaved]);
    for (const { id, path, turn } of selected) {
      const status = leftAlone.has(path) ? "conflict" : "reversed";
      db.query("UPDATE changes SET status = ?, reversed_by = ? WHERE id = ?").run(status, by.id, id);
      // What a redo brings back can be undone again.
      if (by.kind === "redo" && status === "reversed") {
        db.query("UPDATE changes SET status = 'live' WHERE reversed_by = ? AND path = ?").run(turn, path);
      }
    }
  }

  /** The whole plan is stored before the first file changes, so that a kill in between loses nothing. */
  #apply(turn: Turn, changes: Change[], alsoRecord: () => void): void {
    const mark = this.#store.db.query("UPDATE turns SET unfinished = ? WHERE id = ?");
    this.#store.write(() => {
      this.#store.record({ ...turn, head: readHead(this.checkpoints.tree.git) }, "user", changes);
      mark.run(1, turn.id);
      alsoRecord();
    });
    try {
      restore(this.#store, this.#workspace, changes);
    } catch (error) {
      const done = changes.filter((change) =>
        touchesFile(change) && this.#stateOf(change.path, hashOf) === change.after
      );
      const changed = listed(done.map(({ path }) => path), 100) || "nothing";
      throw new TerraError(
        `The ${turn.kind} stopped after changing ${changed}: ${messageOf(error)} Run it again for the rest.`,
      );
    }
    try {
      mark.run(0, turn.id);
    } catch { /* The files are changed, so they must be listed. The next call finds that nothing is left to do. */ }
  }

  #stateOf(path: string, keep = this.#store.keep): State {
    const info = statInside(this.#workspace, path);
    return info ? stateAt(`${this.#workspace}/${path}`, keep, info) : "";
  }

  #plan(recorded: Change[]): Reversal {
    const reversal: Reversal = { changes: [], conflicts: [], unsaved: [] };
    const planned = new Map<string, Change>();
    for (const [path, steps] of Map.groupBy(recorded, ({ path }) => path)) {
      const current = this.#stateOf(path);
      const { target, conflict } = this.#reverseAll(joinSteps(steps), current);
      if (target === current && !conflict) continue;
      if (steps.some(({ before, after }) => [before, after, current].some((state) => kindOf(state) === "opaque"))) {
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
      if (kindOf(change.after) === "file") this.#store.content(change.after);
      if (!this.#fits(change, planned, leaving.get(change.path) ?? 0)) {
        planned.delete(change.path);
        if (touchesFile(change)) reversal.conflicts.push(change.path);
      } else if (change.after === "") leaving.set(dirname(change.path), (leaving.get(dirname(change.path)) ?? 0) + 1);
    }
    reversal.changes = [...planned.values()].sort((a, b) => a.path < b.path ? -1 : 1);
    return reversal;
  }

  /** `leaving` is how many of a folder's entries go. */
  #fits({ path, before, after }: Change, planned: Map<string, Change>, leaving: number): boolean {
    if (kindOf(before) === "folder" && kindOf(after) !== "folder") {
      const names = readdirSync(nativePath(`${this.#workspace}/${path}`));
      if (names.length > leaving) return false;
    }
    for (let folder = dirname(path); after !== "" && folder !== "."; folder = dirname(folder)) {
      const kind = kindOf(planned.get(folder)?.after ?? this.#stateOf(folder, hashOf));
      if (kind !== "" && kind !== "folder") return false;
    }
    return true;
  }

  /** It goes back as far as it can: a later step may have destroyed the very edit that an earlier one conflicts with. */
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
    if ([before, after, current].every((state) => state === "" || kindOf(state) === "folder")) return current;
    if (![before, after, current].every((state) => kindOf(state) === "file")) return undefined;
    const mode = modeOf(current) === modeOf(after) ? modeOf(before) : modeOf(current);
    if (hashIn(before) === hashIn(after)) return fileState(mode, hashIn(current));
    if (hashIn(current) === hashIn(after) || hashIn(current) === hashIn(before)) return fileState(mode, hashIn(before));
    const merged = mergeLines(this.#store.content(after), this.#store.content(current), this.#store.content(before));
    return merged && fileState(mode, this.#store.keep(merged));
  }
}

/** The paths that took over the content of `stuck` ones. It cannot go back, so they hold its only copy. */
function movedOutOf(stuck: readonly string[], steps: readonly Change[]): Set<string> {
  const byPath = Map.groupBy(steps, ({ path }) => path);
  const byContent = Map.groupBy(steps, ({ after }) => hashIn(after));
  const holders = new Set<string>();
  const sources = new Set(stuck);
  for (const path of sources) {
    for (const { before } of byPath.get(path)?.filter(({ before }) => kindOf(before) === "file") ?? []) {
      const receivers = byContent.get(hashIn(before))?.filter((step) => step.path !== path) ?? [];
      for (const receiver of receivers) holders.add(receiver.path), sources.add(receiver.path);
    }
  }
  return holders;
}
