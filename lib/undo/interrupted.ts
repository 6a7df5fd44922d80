import { hashOf } from "../base/mod.ts";
import { clearLeftover, restore } from "./restore.ts";
import { kindOf, stateAt, statInside } from "./states.ts";
import type { Store, StoredChange, Turn } from "./store.ts";

/**
 * Takes the books of an undo, redo or discard that was killed back to what is on disk. What it did
 * not come to is then simply still to be done, in its place among the turns. The caller holds the
 * lock.
 */
export function mendInterrupted(store: Store, workspace: string): void {
  const { db } = store;
  for (const { id: turn } of db.query<Turn, []>("SELECT id FROM turns WHERE unfinished").all()) {
    const changes = store.changes("turn = ?", turn).map((change) => {
      const info = statInside(workspace, change.path);
      clearLeftover(workspace, change.path);
      return { ...change, now: info ? stateAt(`${workspace}/${change.path}`, hashOf, info) : "" };
    });
    // Something of another kind takes two steps to put in place, and so does a folder with its
    // mode.
    const isHalfMade = ({ before, after, now }: typeof changes[number]) =>
      now !== before && now !== after &&
      (now === ""
        ? kindOf(before) !== kindOf(after)
        : kindOf(now) === "folder" && kindOf(after) === "folder");
    restore(
      store,
      workspace,
      changes.filter(isHalfMade).map(({ path, now, after }) => ({ path, before: now, after })),
    );
    store.write(() => {
      for (
        const { id, path } of changes.filter((change) =>
          change.now !== change.after && !isHalfMade(change)
        )
      ) {
        db.query("DELETE FROM changes WHERE id = ?").run(id);
        const reversed = db.query<StoredChange, [string, string]>(
          "UPDATE changes SET status = 'live', reversed_by = NULL WHERE reversed_by = ? AND path = ? RETURNING turn",
        ).all(turn, path);
        // A redo had also made the agent's change live again.
        for (const { turn: undone } of reversed) {
          db.query("UPDATE changes SET status = 'reversed' WHERE reversed_by = ? AND path = ?").run(
            undone,
            path,
          );
        }
      }
      db.query("UPDATE turns SET unfinished = 0 WHERE id = ?").run(turn);
    });
  }
}
