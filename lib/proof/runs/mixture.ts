import { lutimesSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { foldersAbove, hashOf } from "../../base/mod.ts";
import { quote } from "../../caging/mod.ts";
import type { Version } from "../../workspace/mod.ts";

/** A tree of old and new, as its differences from the workspace. */
export interface Mixture {
  /** `undefined` for a file that is not there. */
  files: ReadonlyMap<string, Version | undefined>;
  /** Removed where they are left empty: a test may take each folder for a case. */
  newFolders: readonly string[];
}

export function hashOfMixture({ files }: Mixture): string {
  const lines = [...files].map(([path, version]) =>
    `${path}\0${version?.mode}\0${version && hashOf(version.content)}`
  );
  return hashOf(lines.sort().join("\n"));
}

/**
 * Make, Cargo and Maven rebuild what is newer than its output. Python takes its bytecode for good
 * if the size and the whole second are the same, so its files get a second of their own.
 */
function freshTime(path: string): Date {
  return new Date(Date.now() + (path.endsWith(".py") ? 1000 : 0));
}

function writeVersions({ files }: Mixture, folder: string): void {
  mkdirSync(folder);
  for (const [path, version] of files) {
    // One side may have a file or a link where the other has a folder.
    if (!version || foldersAbove(path).some((above) => files.get(above))) continue;
    const target = join(folder, path);
    mkdirSync(dirname(target), { recursive: true });
    if (version.mode === "link") symlinkSync(version.content, target);
    else writeFileSync(target, version.content, { mode: version.mode });
    lutimesSync(target, freshTime(path), freshTime(path));
  }
}

/**
 * Lays the mixture out in `folder`, and returns the shell line that turns a view of the workspace
 * into it.
 */
export function layOut(mixture: Mixture, folder: { own: string; seen: string }): string {
  const list = (name: string, paths: readonly string[]) => {
    writeFileSync(join(folder.own, name), paths.map((path) => `./${path}\0`).join(""));
    return quote(join(folder.seen, name));
  };
  writeVersions(mixture, join(folder.own, "versions"));
  // Outermost first, so that a link is gone before a path that would lead through it.
  const files = list("files", [...mixture.files.keys()].sort());
  const folders = list("folders", mixture.newFolders.toSorted().reverse());
  return [
    `xargs -0 rm -rf < ${files}`,
    `{ xargs -0 rmdir < ${folders} 2>/dev/null || :; }`,
    `cp -RPp ${quote(join(folder.seen, "versions"))}/. .`,
  ].join(" && ");
}
