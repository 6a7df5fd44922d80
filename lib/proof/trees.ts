import { foldersAbove, hashOf } from "../base/mod.ts";
import { type State, stateOfVersion } from "../undo/mod.ts";
import { type ChangedFile, sameVersion, type Version } from "../workspace/mod.ts";
import type { Mixture } from "./runs/mixture.ts";

/** The state of each file that is not ignored. */
export type TreeFiles = ReadonlyMap<string, State>;

export function hashOfTree(files: TreeFiles): string {
  return hashOf([...files].map(([path, state]) => `${path}\0${state}`).sort().join("\n"));
}

/** The tree without the change. */
export function oldTree(now: TreeFiles, files: readonly ChangedFile[]): TreeFiles {
  const tree = new Map(now);
  for (const file of files) {
    const isIgnored = file.now && !now.has(file.path);
    if (file.old && !isIgnored) tree.set(file.path, stateOfVersion(file.old, hashOf));
    else tree.delete(file.path);
  }
  return tree;
}

export function differingPaths(one: TreeFiles, other: TreeFiles): string[] {
  return [...new Set([...one.keys(), ...other.keys()])].filter((path) =>
    one.get(path) !== other.get(path)
  );
}

export function mixtureOf<File extends ChangedFile>(
  files: readonly File[],
  versionOf: (file: File) => Version | undefined,
  newFolders: readonly string[],
): Mixture {
  const differing = files.filter((file) => !sameVersion(versionOf(file), file.now));
  const emptied = new Set(
    differing.filter((file) => !versionOf(file)).flatMap(({ path }) => foldersAbove(path)),
  );
  return {
    files: new Map(differing.map((file) => [file.path, versionOf(file)])),
    newFolders: newFolders.filter((folder) => emptied.has(folder)),
  };
}
