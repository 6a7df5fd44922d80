import { dirname } from "node:path";
import { isWithin, stat } from "../base/mod.ts";
import { putVersion, type Tree, type Version } from "../workspace/mod.ts";
import { folderState, stateAt, stateOfVersion } from "./states.ts";
import type { Store, Turn } from "./store.ts";

/** Where a change is recorded, and for which turn. */
export interface Ledger {
  store: Store;
  tree: Tree;
  turn: Turn;
}

/** The record comes first, so that a kill in between loses nothing. */
export function putRecorded(
  { store, tree, turn }: Ledger,
  real: string,
  version: Version | undefined,
  agent: string,
): void {
  const { workspace } = tree.policy;
  const inside = (path: string) => path.slice(workspace.length + 1);
  const earlier = store.lastChangeId();
  if (isWithin(real, workspace)) {
    store.write(() => {
      const changes = [{
        path: inside(real),
        before: stateAt(real, store.keep),
        after: stateOfVersion(version, store.keep),
      }];
      for (let path = dirname(real); !stat(path); path = dirname(path)) {
        changes.unshift({
          path: inside(path),
          before: "",
          after: folderState(0o777 & ~process.umask()),
        });
      }
      store.record(turn, agent, changes.filter(({ before, after }) => before !== after));
    });
  }
  try {
    putVersion(real, version);
  } catch (error) {
    store.db.query("DELETE FROM changes WHERE id > ? AND turn = ? AND path = ?").run(
      earlier,
      turn.id,
      inside(real),
    );
    throw error;
  }
}
