import { lutimesSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Check, foldersAbove, hashOf } from "../../base/mod.ts";
import { type ChangedFile, sameVersion, type Version } from "../../workspace/mod.ts";

/** A tree of old and new, as its differences from the workspace. */
export interface Mixture {
  /** `undefined` for a file that is not there. */
  files: ReadonlyMap<string, Version | undefined>;
  /** Removed where they are left empty: a test may take each folder for a case. */
  newFolders: readonly string[];
  /** Changed files that stay as they are. A build must not take the other side's output for theirs. */
  touched: readonly string[];
}

/** What a run has around its tree. All the runs of one check have the same. */
export interface Footing {
  setup?: Check;
  /** Ignored paths that are taken away. */
  without: readonly string[];
  /** It goes on after a failure, so that a known one hides nothing. */
  goesOn: boolean;
}

export function mixtureOf<File extends ChangedFile>(
  files: readonly File[],
  versionOf: (file: File) => Version | undefined,
  newFolders: readonly string[] = [],
): Mixture {
  const differing = new Set(files.filter((file) => !sameVersion(versionOf(file), file.now)));
  const emptied = new Set(
    [...differing].filter((file) => !versionOf(file)).flatMap(({ path }) => foldersAbove(path)),
  );
  return {
    files: new Map([...differing].map((file) => [file.path, versionOf(file)])),
    newFolders: newFolders.filter((folder) => emptied.has(folder)),
    touched: files.filter((file) => !differing.has(file) && file.now && file.now.mode !== "link")
      .map(({ path }) => path),
  };
}

export function hashOfMixture({ files }: Pick<Mixture, "files">): string {
  const lines = [...files].map(([path, version]) =>
    `${path}\0${version?.mode}\0${version && hashOf(version.content)}`
  );
  return hashOf(lines.sort().join("\n"));
}

/**
 * Make, Cargo and Maven rebuild what is newer than its output. Python takes its bytecode for good
 * if the size and the whole second are the same, so its files get a second that is long past.
 */
const timeFor = (path: string, stamp: Date) =>
  path.endsWith(".py") ? new Date(+stamp - 86_400_000) : stamp;

function writeVersions({ files }: Mixture, folder: string, stamp: Date): void {
  mkdirSync(folder);
  for (const [path, version] of files) {
    // One side may have a file or a link where the other has a folder.
    if (!version || foldersAbove(path).some((above) => files.get(above))) continue;
    const target = join(folder, path);
    mkdirSync(dirname(target), { recursive: true });
    if (version.mode === "link") symlinkSync(version.content, target);
    else writeFileSync(target, version.content, { mode: version.mode });
    lutimesSync(target, timeFor(path, stamp), timeFor(path, stamp));
  }
}

/** Lays the mixture out in `folder`. Returns the shell lines that turn a view into it. */
export function layOut(
  mixture: Mixture,
  without: readonly string[],
  folder: string,
  stamp: Date,
): string {
  const forEach = (name: string, paths: readonly string[], command: string) => {
    if (paths.length === 0) return [];
    writeFileSync(join(folder, name), paths.map((path) => `./${path}\0`).join(""));
    return [`xargs -0 ${command} < "$terra/${name}"`];
  };
  if (mixture.files.size > 0) writeVersions(mixture, join(folder, "versions"), stamp);
  // A mount point or a folder with other files in it stays, and that is no fault.
  const asFarAsItGoes = (lines: string[]) => lines.map((line) => `{ ${line} 2>/dev/null || :; }`);
  return [
    ...asFarAsItGoes(forEach("ignored", without, "rm -rf")),
    // Outermost first, so that a link is gone before a path that would lead through it.
    ...forEach("files", [...mixture.files.keys()].sort(), "rm -rf"),
    ...asFarAsItGoes(forEach("folders", mixture.newFolders.toSorted().reverse(), "rmdir")),
    ...asFarAsItGoes(forEach("touched", mixture.touched, 'touch -c -r "$terra/stamp"')),
    ...mixture.files.size > 0 ? ['cp -RPp "$terra/versions"/. .'] : [],
  ].join(" && ") || ":";
}
