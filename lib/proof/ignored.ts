// A fresh checkout has no ignored files but the installed dependencies, so a run is shown no others.

import { readdirSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import ignore from "ignore";
import { foldersAbove, isWithin, stat } from "../base/mod.ts";
import { realPath } from "../config/mod.ts";
import {
  CACHE_FOLDER,
  DEPENDENCY_FOLDER,
  isRegenerated,
  isSource,
  LITTER,
  type Version,
  type Workspace,
} from "../workspace/mod.ts";
import { pathsOf, type ProposedChange, textIn } from "./change.ts";
/** Installs leave these, and builds check them against their sources. */
const INSTALLED =
  /(^|\/)(vendor|bower_components|Pods|deps|\.(yarn|pnp[^/]*|bundle|gradle|nox|eggs|cache|pnpm-store|python-version|tool-versions|npmrc|husky\/_|mvn\/.*)|[^/]*\.(egg|dist)-info|_{1,2}(scm_)?version_*\.py|[^/]*[.-]lock(\.\w+)?|local\.properties|__pypackages__)(\/|$)|\.(o|a|d|lo|la)$/;
const NATIVE_LIBRARY = /\.(so(\.\d+)*|dylib|pyd|node)$/;
const NATIVE_SOURCE = /\.(c|cc|cpp|h|hpp|rs|pyx|pxd|zig)$/;
/** A folder with more entries is data that takes too long to remove from each view. */
const MOST_ENTRIES = 5000;

/** Each of these tools rebuilds what is older than its source, so its folder may stay warm. */
const WARM_BUILDS: [folder: RegExp, tool: RegExp][] = [
  [/(^|\/)target$/, /\b(cargo|mvnw?|sbt|maturin)\b/],
  [
    /(^|\/)(_?build[\w-]*|cmake-build-[\w-]+|out|obj|bin|\.build)$/,
    /\b(gradlew?|cmake|ninja|meson|mix|dotnet|swift)\b/,
  ],
];

interface IgnoredFacts {
  /** The simple commands that the check comes to. */
  lines: readonly string[];
  change: ProposedChange;
  /** `rules.installed`. */
  installed: readonly string[];
}

function entriesUpTo(folder: string, most: number): string[] {
  const entries = [folder];
  for (const path of entries) {
    if (entries.length > most) break;
    if (!stat(path)?.isDirectory()) continue;
    for (const name of readdirSync(path)) entries.push(join(path, name));
  }
  return entries.slice(1);
}

/** A checkout's borrowed folder is on disk only where the user has it. */
function onDisk({ policy, tree }: Workspace, path: string): string {
  const { top = "", origin = "", borrowed = [] } = policy.settings.isolation ?? {};
  const inRepository = relative(top, tree.absolute(path));
  return borrowed.includes(inRepository) ? join(origin, inRepository) : tree.absolute(path);
}

/** Whether an ignored file or folder holds code, or a program. */
export function holdsCode(workspace: Workspace, path: string): boolean {
  const real = onDisk(workspace, path);
  const isCode = (file: string) =>
    isSource(file) || NATIVE_LIBRARY.test(file) || /\.(class|jar|wasm)$/.test(file) ||
    Boolean(stat(file)?.isFile() && (stat(file)?.mode ?? 0) & 0o100);
  return [real, ...entriesUpTo(real, MOST_ENTRIES)].some(isCode);
}

/** The ignored files and folders that are neither installed nor kept true by the check itself. */
export function ignoredPaths(
  workspace: Workspace,
  { lines, change, installed }: IgnoredFacts,
): string[] {
  const changed = pathsOf(change);
  const { tree, git, policy } = workspace;
  if (!git.top) return [];
  const declared = ignore({ allowRelativePaths: true }).add(installed);
  const runs = (tool: RegExp) => lines.some((line) => tool.test(line));
  // What was compiled from a changed source is stale, unless the check compiles.
  const librariesHold = !changed.some((path) => NATIVE_SOURCE.test(path)) ||
    runs(/\b(make|cargo|cmake|maturin|build_ext|node-gyp|rake)\b/);
  const leadsOut = (path: string) =>
    !isWithin(realPath(path, policy.workspace).real, policy.workspace);
  const stays = (path: string, isFolder: boolean) =>
    leadsOut(path) ||
    [INSTALLED, LITTER, CACHE_FOLDER, DEPENDENCY_FOLDER].some((kind) => kind.test(path)) ||
    declared.ignores(isFolder ? `${path}/` : path) || Boolean(policy.guardOf(path, isFolder)) ||
    Boolean(tree.repositoryAround(`${path}${isFolder ? "/" : ""}`)) ||
    (librariesHold && NATIVE_LIBRARY.test(path));
  const folderStays = (path: string) => {
    const real = onDisk(workspace, path);
    const isWarm = WARM_BUILDS.some(([folder, tool]) => folder.test(path) && runs(tool));
    const isToolsOwn = stat(join(real, "pyvenv.cfg")) ||
      (stat(join(real, "CACHEDIR.TAG")) && !runs(new RegExp(`${RegExp.escape(basename(path))}/`)));
    return stays(path, true) || isWarm || isToolsOwn ||
      (!isRegenerated(real) && entriesUpTo(real, MOST_ENTRIES).length >= MOST_ENTRIES);
  };
  const listings = tree.walk();
  const paths = [
    ...listings.flatMap(({ ignoredFiles }) => ignoredFiles).filter((path) => !stays(path, false)),
    ...listings.flatMap(({ ignoredFolders }) => ignoredFolders).filter((path) =>
      !folderStays(path)
    ),
  ];
  // What has been added by force since the session began is part of the tree.
  const removed = new Set(change.files.filter(({ now }) => !now).map(({ path }) => path));
  const kept = changed.filter((path) => !removed.has(path));
  const delivered = new Set(kept.flatMap((path) => [path, ...foldersAbove(path)]));
  return paths.filter((path) => !delivered.has(path)).sort();
}

/** Whether it is the change that makes git ignore a path. */
export function isNewlyIgnored(path: string, { files }: Pick<ProposedChange, "files">): boolean {
  const wasDelivered = files.some((file) => file.old && !file.now && isWithin(file.path, path));
  const lists = files.filter((file) => basename(file.path) === ".gitignore");
  return wasDelivered || lists.some(({ path: list, old, now }) => {
    const inside = relative(dirname(list), path);
    const isIgnoredBy = (version: Version | undefined) => {
      const patterns = ignore({ allowRelativePaths: true }).add(textIn(version) ?? "");
      return patterns.ignores(inside) || patterns.ignores(`${inside}/`);
    };
    return inside !== "" && !inside.startsWith("../") && isIgnoredBy(now) && !isIgnoredBy(old);
  });
}
