import { accessSync, constants } from "node:fs";
import { dirname } from "node:path";
import { isWithin, stat, TerraError } from "../base/mod.ts";
import { type Tree, writeFile } from "../workspace/mod.ts";
import { fileState, folderState, stateAt } from "./states.ts";
import type { Store, Turn } from "./store.ts";

/** Where a change is recorded, and for which turn. */
export interface Ledger {
  store: Store;
  tree: Tree;
  turn: Turn;
}

/** The record comes first, so that a kill in between loses nothing. */
export function writeRecorded(
  { store, tree, turn }: Ledger,
  real: string,
  content: Buffer,
  agent: string,
): void {
  const { workspace } = tree.policy;
  const inside = (path: string) => path.slice(workspace.length + 1);
  const old = stat(real);
  if (old && !old.isFile()) throw new TerraError(`${real} is not a regular file.`);
  if (old) accessSync(real, constants.W_OK);
  const mode = old?.mode ?? 0o666 & ~process.umask();
  const earlier = store.lastChangeId();
  if (isWithin(real, workspace)) {
    store.write(() => {
      const changes = [{
        path: inside(real),
        before: stateAt(real, store.keep),
        after: fileState(mode, store.keep(content)),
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
    writeFile(real, content, mode & 0o7777);
  } catch (error) {
    store.db.query("DELETE FROM changes WHERE id > ? AND turn = ? AND path = ?").run(
      earlier,
      turn.id,
      inside(real),
    );
    throw error;
  }
}
