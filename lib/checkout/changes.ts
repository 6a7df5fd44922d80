import { join } from "node:path";
import { pathsBelow, stat } from "../base/mod.ts";
import { kindOf } from "../undo/mod.ts";
import {
  type ChangedFile,
  isRegenerated,
  type Tree,
  versionBelow,
  type Workspace,
} from "../workspace/mod.ts";
import type { Checkout } from "./checkout.ts";

/** The files below an ignored folder that were made or changed after a time. */
function changedBelow(tree: Tree, folder: string, since: number): string[] {
  return pathsBelow(tree.absolute(folder)).map((path) => join(folder, path)).filter((path) => {
    const info = stat(tree.absolute(path));
    return info && !info.isDirectory() && info.ctimeMs >= since;
  });
}

/**
 * All that an agent changed in a checkout that was a copy of `original` at the time `began`. Of
 * dependencies and build output, which can be made again, that is only what it moved there.
 */
export function changesIn(
  { tree, checkpoints, policy }: Checkout,
  original: Workspace,
  began: number,
): ChangedFile[] {
  const now = (path: string) => versionBelow(policy.workspace, path);
  const unrecorded = (path: string) => ({
    path,
    old: versionBelow(original.policy.workspace, path),
    now: now(path),
  });
  const recorded = checkpoints.changedInTurn().map(({ path, before }) =>
    kindOf(before) === "opaque"
      ? unrecorded(path)
      : { path, old: checkpoints.versionOf(before), now: now(path) }
  );
  const known = new Set(recorded.map(({ path }) => path));
  const removed = recorded.flatMap(({ old, now }) => old && !now ? old.content : []);
  const wasMoved = (path: string) => {
    const size = stat(tree.absolute(path))?.size;
    return removed.some((content) => content.length === size && now(path)?.content.equals(content));
  };
  const ignored = tree.walk().flatMap(({ ignoredFolders }) => ignoredFolders).flatMap((folder) => {
    if (!isRegenerated(tree.absolute(folder))) return changedBelow(tree, folder, began);
    return removed.length > 0 ? changedBelow(tree, folder, began).filter(wasMoved) : [];
  });
  const files = [...recorded, ...ignored.filter((path) => !known.has(path)).map(unrecorded)];
  // Removals first, since a folder may take a file's place.
  return files.sort((a, b) => Number(Boolean(a.now)) - Number(Boolean(b.now)));
}
