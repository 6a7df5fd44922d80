// What a task leaves that git does not take: files that cannot be committed, and what it installed.
import { mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { foldersAbove, pathsBelow, removeTree, stat } from "../base/mod.ts";
import { copyEntry } from "../checkout/mod.ts";
import type { Places } from "../config/mod.ts";
import { gitTop } from "../git/mod.ts";
import type { Project } from "../workspace/mod.ts";
import { mergedTasks } from "./history.ts";

const keptFolder = ({ terraHome }: Places, id: string) => join(terraHome, "kept", id);
export const keptFilesOf = (places: Places, id: string): string =>
  join(keptFolder(places, id), "files");
const installedBy = (places: Places, id: string) => join(keptFolder(places, id), "installed");

/** The old copy goes only when the new one is whole. */
function replaceWith(top: string, paths: readonly string[], folder: string): void {
  const fresh = `${folder}.new`;
  removeTree(fresh);
  for (const path of paths) {
    mkdirSync(fresh, { recursive: true, mode: 0o700 });
    const below = stat(join(top, path))?.isDirectory() ? pathsBelow(join(top, path)) : [];
    for (const one of [path, ...below.map((inner) => join(path, inner))]) {
      copyEntry(top, fresh, one);
    }
  }
  removeTree(folder);
  if (paths.length > 0) renameSync(fresh, folder);
}

function layOver(folder: string, top: string): void {
  for (const path of pathsBelow(folder)) copyEntry(folder, top, path);
}

export const keepFiles = (
  places: Places,
  id: string,
  top: string,
  paths: readonly string[],
): void => replaceWith(top, paths, keptFilesOf(places, id));

export const restoreFiles = (places: Places, id: string, top: string): void =>
  layOver(keptFilesOf(places, id), top);

export const forgetKept = (places: Places, id: string): void => removeTree(keptFolder(places, id));

const DEPENDENCY_FOLDERS = ["node_modules", ".venv", "venv", "vendor"];
const DECLARES_DEPENDENCIES =
  /(\.lockb?|lock\.(json|yaml)|(package|composer)\.json|pyproject\.toml|setup\.(py|cfg)|Pipfile|requirements.*\.(txt|in))$/;

/** The folders of dependencies beside the manifests among `changed`. A workspace has one at its top. */
function dependencyFolders(top: string, changed: readonly string[]): string[] {
  const manifests = changed.filter((path) => DECLARES_DEPENDENCIES.test(path));
  const places = new Set(manifests.flatMap((path) => [".", ...foldersAbove(path)]));
  return [...places].flatMap((place) => DEPENDENCY_FOLDERS.map((name) => join(place, name)))
    .filter((folder) => stat(join(top, folder))?.isDirectory());
}

/** Keeps what a task that changed a manifest has put among the dependencies since a time. */
export function keepInstalled(
  places: Places,
  id: string,
  top: string,
  changed: readonly string[],
  since: number,
): void {
  const folder = installedBy(places, id);
  for (const dependencies of dependencyFolders(top, changed)) {
    for (
      const path of pathsBelow(join(top, dependencies)).map((inner) => join(dependencies, inner))
    ) {
      const info = stat(join(top, path));
      if (!info || info.isDirectory() || info.ctimeMs < since || /\/\.cache\/|\.pyc$/.test(path)) {
        continue;
      }
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      copyEntry(top, folder, path);
    }
  }
}

export const hasInstalled = (places: Places, id: string): boolean =>
  Boolean(stat(installedBy(places, id)));

/** When the user last installed anything. Each manager rewrites one of these as it ends. */
export function lastInstallIn(top: string): number {
  const marks =
    "{node_modules/.{package-lock.json,modules.yaml,yarn-*},{.venv,venv}/lib/*/site-packages,vendor/composer}";
  const found = DEPENDENCY_FOLDERS.some((name) => stat(join(top, name)))
    ? [...new Bun.Glob(marks).scanSync({ cwd: top, dot: true, onlyFiles: false, absolute: true })]
    : [];
  return Math.max(0, ...found.map((path) => stat(path)?.mtimeMs ?? 0));
}

/**
 * Gives a checkout what these tasks installed, the oldest first. That of a merged task is needed only
 * until the user has installed again.
 */
export function restoreInstalled(
  { git, places }: Project,
  ids: readonly string[],
  top: string,
): string[] {
  if (!stat(join(places.terraHome, "kept"))) return [];
  const merged = mergedTasks(git).filter((id) => hasInstalled(places, id)).toReversed();
  const mergedAt = (id: string) =>
    1000 * Number(git.ask(["log", "-1", "--format=%ct", `--grep=${id}`, "HEAD", "--"]));
  const wanted = [
    ...merged.filter((id) => mergedAt(id) + 1000 > lastInstallIn(gitTop(git))),
    ...ids,
  ]
    .filter((id) => hasInstalled(places, id));
  for (const id of wanted) layOver(installedBy(places, id), top);
  return wanted;
}
