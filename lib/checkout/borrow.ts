import { mkdirSync, readdirSync } from "node:fs";
import { join, relative } from "node:path";
import { foldersAbove, isWithin, removeTree, stat } from "../base/mod.ts";
import { type PathPolicy, realPath } from "../config/mod.ts";
import type { Git } from "../git/mod.ts";
import { CACHE_FOLDER, type Tree } from "../workspace/mod.ts";
import { copyEntry, copyFolder } from "./copy.ts";

/** A folder with fewer entries is copied, which is cheaper than a mount in every command. */
const FEW_ENTRIES = 200;
const FEW_BYTES = 20_000_000;
const MOST_LAYERS = 32;
const NOT_NEEDED = /(^|\/)(\.terra|\.git)(\/|$)|\.(pyc|log)$/;

export function isSmallFolder(folder: string): boolean {
  const pending = [folder];
  let [entries, bytes] = [0, 0];
  for (const path of pending) {
    const info = stat(path);
    bytes += info?.size ?? 0;
    if (++entries > FEW_ENTRIES || bytes > FEW_BYTES) return false;
    if (info?.isDirectory()) {
      pending.push(...readdirSync(path).slice(0, FEW_ENTRIES + 1).map((name) => join(path, name)));
    }
  }
  return true;
}

/**
 * What a build needs and no commit has: ignored files and folders, and submodules. Relative to
 * git's top folder.
 */
export async function listIgnored(git: Git, top: string): Promise<string[]> {
  const ignored = [
    "ls-files",
    "-z",
    "--others",
    "--ignored",
    "--directory",
    "--exclude-standard",
    "-x",
    "node_modules",
    "-x",
    ".venv",
  ];
  const paths = (await git.call(ignored, { cwd: top })).toString().split("\0");
  const modules = stat(join(top, ".gitmodules")) &&
    git.ask(["config", "-z", "-f", ".gitmodules", "--get-regexp", String.raw`\.path$`], top);
  const submodules = (modules || "").split("\0").map((entry) => entry.split("\n")[1] ?? "")
    .filter((path) =>
      path && realPath(path, top).real === join(top, path) && stat(join(top, path, ".git")) &&
      !path.includes("..")
    );
  // git also lists a folder that is not ignored itself, if all in it is.
  const outermost = (path: string) =>
    !foldersAbove(path).some((folder) => `${folder}/` !== path && paths.includes(`${folder}/`));
  return [...paths.filter(outermost).map((path) => path.replace(/\/$/, "")), ...submodules]
    .filter((path) => path && !NOT_NEEDED.test(path) && !CACHE_FOLDER.test(path));
}

/** Copies what is small, and returns the folders that are to be layers. */
export async function lend(
  paths: string[],
  { tree, policy }: { tree: Tree; policy: PathPolicy },
  origin: string,
  top: string,
): Promise<string[]> {
  const borrowed: string[] = [];
  for (const path of paths) {
    const [from, to] = [join(origin, path), join(top, path)];
    const info = stat(from);
    // The commit may have a file or a link of its own on the way there.
    const isFree = foldersAbove(path).every((folder) =>
      stat(join(top, folder))?.isDirectory() ?? true
    ) &&
      (!stat(to) || (stat(to)?.isDirectory() && readdirSync(to).length === 0));
    if (!info || !isFree) continue;
    if (!info.isDirectory()) {
      if (info.size <= FEW_BYTES) copyEntry(origin, top, path);
      continue;
    }
    // Only on disk can the checkout see, and so hide, what is guarded.
    const holdsGuarded = isWithin(from, policy.workspace) &&
      tree.holdsGuarded(relative(policy.workspace, from));
    if (
      holdsGuarded || stat(join(from, ".git")) || borrowed.length >= MOST_LAYERS ||
      isSmallFolder(from)
    ) {
      await copyFolder(from, to);
      removeTree(join(to, ".git"));
      continue;
    }
    mkdirSync(to, { recursive: true });
    // By this file Terra knows a virtual environment.
    copyEntry(from, to, "pyvenv.cfg");
    borrowed.push(path);
  }
  return borrowed;
}
