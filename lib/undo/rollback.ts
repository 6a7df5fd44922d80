import { rmSync } from "node:fs";
import { isWithin } from "../base/mod.ts";
import type { Tree } from "../workspace/mod.ts";
import type { Ledger } from "./recorded_write.ts";
import { restore } from "./restore.ts";
import { type Change, kindOf } from "./states.ts";
import type { Attributed } from "./watches.ts";

/**
 * Whether it changed what no command may, in a way that can be taken back. `obeyed` is for Terra's
 * own files, and programs that run unconfined.
 */
export function guardTouchedBy(
  { path, before, after }: Change,
  tree: Tree,
): "obeyed" | "protected" | undefined {
  const { policy } = tree;
  if (kindOf(before) === "opaque") return undefined;
  const isLiteral = policy.settings.literalGuards.keys().some((guard) =>
    isWithin(tree.absolute(path), guard)
  );
  const guard = policy.guardOf(path, kindOf(after || before) === "folder");
  if (isLiteral || guard === "terra") return "obeyed";
  return guard === "protected" ? guard : undefined;
}

/** Takes back a command's changes that must not stand. */
export function rollBack({ store, tree, turn }: Ledger, changes: readonly Attributed[]): void {
  const { workspace } = tree.policy;
  const { terraFolders } = tree.guarded(workspace);
  const rollback = changes.map(({ path, before, after }) => ({
    path,
    before: after,
    after: before,
  }));
  // The user may have saved one of these while the command ran, so `redo` can bring them back.
  store.write(() =>
    store.record({ ...turn, id: crypto.randomUUID(), kind: "discard" }, "terra", rollback)
  );
  restore(store, workspace, rollback);
  const earlier = new Set(changes.flatMap(({ watch }) => watch.terraFolders ?? terraFolders));
  for (const folder of new Set(terraFolders).difference(earlier)) {
    rmSync(folder, { recursive: true, force: true });
  }
}
