import * as fs from "node:fs";
import { codeOf, stat, tempSibling } from "../base/mod.ts";
import { inFolderOf, nativePath, replace, writeFile } from "../workspace/mod.ts";
import { type Change, kindOf, modeOf, statInside } from "./states.ts";
import type { Store } from "./store.ts";

const isFolder = (state: string) => kindOf(state) === "folder";

/** Removes the temporary file that a kill may have left beside `path`. */
export function clearLeftover(workspace: string, path: string): void {
  const info = statInside(workspace, tempSibling(path));
  if (info?.isFile() || info?.isSymbolicLink()) {
    fs.unlinkSync(nativePath(`${workspace}/${tempSibling(path)}`));
  }
}

/** Takes each path from `before` to `after`. */
export function restore(store: Store, workspace: string, changes: readonly Change[]): void {
  const shallowFirst = changes.toSorted((a, b) => a.path < b.path ? -1 : 1);
  for (const { path, before, after } of shallowFirst.toReversed()) {
    const real = `${workspace}/${path}`;
    if (
      before === "" || (after !== "" && isFolder(before) === isFolder(after)) ||
      !stat(nativePath(real))
    ) continue;
    try {
      inFolderOf(
        real,
        (pinned) => (isFolder(before) ? fs.rmdirSync : fs.unlinkSync)(nativePath(pinned)),
      );
    } catch (error) {
      // A folder that has gained other files stays for them.
      if (codeOf(error) !== "ENOTEMPTY") throw error;
    }
  }
  for (const { path, after } of shallowFirst) {
    const real = `${workspace}/${path}`;
    if (kindOf(after) === "file") writeFile(real, store.content(after), modeOf(after));
    if (kindOf(after) === "link") {
      replace(
        real,
        (temporary) => fs.symlinkSync(nativePath(after.slice("link:".length)), temporary),
      );
    }
    if (isFolder(after) && !stat(nativePath(real))) {
      inFolderOf(real, (pinned) => fs.mkdirSync(nativePath(pinned)));
    }
  }
  // Last, or a read-only folder could not be filled.
  for (const { path, after } of shallowFirst.toReversed()) {
    if (isFolder(after)) {
      inFolderOf(
        `${workspace}/${path}`,
        (pinned) => fs.chmodSync(nativePath(pinned), modeOf(after)),
      );
    }
  }
}
