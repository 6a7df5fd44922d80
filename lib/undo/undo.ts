import { hashOf, isWithin, listed, messageOf, TerraError } from "../base/mod.ts";
import { GIT_LINK_MODE, movedSince, readHead } from "../git/mod.ts";
import type { Checkpoints } from "./checkpoints.ts";
import { Planner, type Reversal } from "./planner.ts";
import { clearLeftover, restore } from "./restore.ts";
import { type Change, fileState, kindOf, netChanges, touchesFile } from "./states.ts";
import type { Store, StoredChange, Turn } from "./store.ts";

export interface Selection {
  session?: string;
  /** Relative to the workspace; a folder stands for what is in it. */
  paths?: string[];
  preview?: boolean;
  /** Also if the change was committed, or made on another branch. */
  force?: boolean;
  /** The changes that may be the user's, in place of those that are the agent's. */
  unattributed?: boolean;
  /** These turns together, whichever session they were in, and not just the newest. */
  turns?: readonly string[];
}

/** Takes back recorded changes, and keeps whatever else happened to the same files. */
export class Undo {
  readonly #store: Store;
  readonly #workspace: string;
  readonly #planner: Planner;

  constructor(private readonly checkpoints: Checkpoints) {
    this.#store = checkpoints.store;
    this.#workspace = checkpoints.tree.policy.workspace;
    this.#planner = new Planner(this.#store, this.#workspace);
  }

  /** `undefined` if there is nothing to undo. */
  undo(selection: Selection): Promise<Reversal | undefined> {
    const { turns } = selection;
    const select = () =>
      turns
        ? this.#store.changes(
          "status = 'live' AND turn IN (SELECT value FROM json_each(?))",
          JSON.stringify(turns),
        )
        : this.#newest("kind = 'agent'", selection);
    return this.#locked("undo", selection, select);
  }

  redo(selection: Selection): Promise<Reversal | undefined> {
    return this.#locked(
      "redo",
      selection,
      () => this.#newest("kind IN ('undo', 'discard')", selection),
    );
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

  /**
   * Files whose change may be the agent's or the user's, from the turn that `undo` would reverse
   * onwards.
   */
  unattributed(selection: Selection): string[] {
    const unsure = this.#candidates("kind = 'agent'", { ...selection, unattributed: true });
    const [first] = unsure.length > 0 ? this.#newest("kind = 'agent'", selection) : [];
    const since = unsure.filter(({ id, turn }) => !first || id > first.id || turn === first.turn);
    const standing = netChanges(since).filter((change) =>
      touchesFile(change) && this.#planner.stateOf(change.path, hashOf) !== change.before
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
   * What would take this session's changes out of the tree, and leave the user's. Where both
   * changed the same lines, that is the file from before the agent touched it. A change that may be
   * the agent's counts. It changes nothing.
   */
  withoutSession(): Change[] {
    const { session } = this.checkpoints.turn;
    const recorded = this.#store.changes(
      "session = ? AND kind = 'agent' AND status != 'reversed'",
      session,
    );
    const { changes, conflicts, unsaved } = this.#store.write(() => this.#planner.plan(recorded));
    const tangled = new Set([...conflicts, ...unsaved]);
    const originals = netChanges(recorded).filter(({ path }) => tangled.has(path));
    return [
      ...changes.filter(({ path }) => !tangled.has(path)),
      ...originals.map(({ path, before }) => ({
        path,
        before: this.#planner.stateOf(path),
        after: before,
      })),
    ];
  }

  knows(turn: string): boolean {
    return this.#store.changes("turn = ?", turn).length > 0;
  }

  /** Sets files to the given contents, as a step that `redo` reverses. */
  discard(
    targets: { path: string; content?: Buffer; mode: number }[],
    session: string,
  ): Promise<Reversal> {
    return this.checkpoints.exclusively(() => {
      const stateOf = (content: Buffer, mode: number) =>
        mode === GIT_LINK_MODE ? `link:${content}` : fileState(mode, this.#store.keep(content));
      const all = targets.map(({ path, content, mode }) => ({
        path,
        before: this.#planner.stateOf(path),
        after: content ? stateOf(content, mode) : "",
      }));
      const changes = all.filter(({ before }) =>
        kindOf(before) !== "opaque" && kindOf(before) !== "folder"
      );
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
    return this.#store.changes(
      `${kinds} AND ${status} AND (?1 IS NULL OR session = ?1)`,
      session ?? null,
    )
      .filter(({ path }) =>
        !paths?.length || paths.some((wanted) => wanted === "" || isWithin(path, wanted))
      );
  }

  #newest(kinds: string, selection: Selection): StoredChange[] {
    const candidates = this.#candidates(kinds, selection);
    const turns = [...Map.groupBy(candidates.toReversed(), ({ turn }) => turn).values()].map((
      changes,
    ) => changes.reverse());
    // Passed over: turns that left nothing behind, or only folders that have been filled since.
    return turns.find((changes) =>
      netChanges(changes).some(touchesFile) || this.#planner.plan(changes).changes.length > 0
    ) ??
      [];
  }

  #locked(
    kind: "undo" | "redo",
    selection: Selection,
    select: () => StoredChange[],
  ): Promise<Reversal | undefined> {
    return this.checkpoints.exclusively(() => {
      const selected = select();
      const [first] = selected;
      if (!first) return undefined;
      if (!selection.preview) {
        for (const { path } of selected) clearLeftover(this.#workspace, path);
      }
      const reversal = this.#store.write(() => this.#planner.plan(selected));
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
      db.query("UPDATE changes SET status = ?, reversed_by = ? WHERE id = ?").run(
        status,
        by.id,
        id,
      );
      // What a redo brings back can be undone again.
      if (by.kind === "redo" && status === "reversed") {
        db.query("UPDATE changes SET status = 'live' WHERE reversed_by = ? AND path = ?").run(
          turn,
          path,
        );
      }
    }
  }

  /**
   * The whole plan is stored before the first file changes, so that a kill in between loses
   * nothing.
   */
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
        touchesFile(change) && this.#planner.stateOf(change.path, hashOf) === change.after
      );
      const changed = listed(done.map(({ path }) => path), 100) || "nothing";
      throw new TerraError(
        `The ${turn.kind} stopped after changing ${changed}: ${
          messageOf(error)
        } Run it again for the rest.`,
      );
    }
    try {
      mark.run(0, turn.id);
    } catch {
      /* The files are changed, so they must be listed. The next call finds that nothing is left to do. */
    }
  }
}
