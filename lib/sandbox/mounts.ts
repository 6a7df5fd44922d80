import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { isWithin, stat } from "../base/mod.ts";
import type { PathPolicy } from "../config/mod.ts";
import { type Confinement, granted } from "./confinement.ts";
import { mask } from "./holder.ts";

const bind = (path: string) => ["--bind", path, path];
const readOnly = (path: string) => ["--ro-bind", path, path];
/** Masking or binding a link or a missing path aborts bubblewrap. */
const mountable = (path: string) => stat(path)?.isSymbolicLink() === false;

/** The hooks and settings of a git folder, its submodules' and its worktrees'. */
export function gitSettingsIn(gitFolder: string): string[] {
  const nested = ["modules", "worktrees"].flatMap((kind) => {
    const folder = join(gitFolder, kind);
    return stat(folder)?.isDirectory() ? readdirSync(folder).flatMap((name) => repositoriesIn(join(folder, name))) : [];
  });
  const own = ["hooks", "config", "config.worktree", "commondir"].map((name) => join(gitFolder, name));
  return [...own, ...nested.flatMap(gitSettingsIn)];
}

/** A submodule's name may have slashes, so its git folder may lie deeper. */
function repositoriesIn(folder: string): string[] {
  if (!stat(folder)?.isDirectory()) return [];
  return stat(join(folder, "HEAD"))
    ? [folder]
    : readdirSync(folder).flatMap((name) => repositoriesIn(join(folder, name)));
}

/** Shows `.terra/` without its stores. What git tracks there must stay in sight, or `git add -A` would delete it. */
function terraFolder(folder: string, policy: PathPolicy): string[] {
  const shown = readdirSync(folder).map((name) => join(folder, name))
    .filter((path) => mountable(path) && policy.describe(path).guard === "terra");
  return ["--tmpfs", folder, ...shown.flatMap(readOnly), "--remount-ro", folder];
}

/** bubblewrap's arguments for one command. Later mounts cover earlier ones. */
export function mountsFor(policy: PathPolicy, overlays: string[], confinement: Confinement): string[] {
  const { workspace, root, settings: { home }, privateTmp = "" } = policy;
  const { guarded } = confinement;
  const writable = confinement.readOnly ? [] : [root, ...policy.writable, ...granted(confinement.grants, "writable")];
  const underTmp = [home, workspace, ...guarded.gitFolders].filter((path) => isWithin(path, "/tmp") && path !== "/tmp");
  const covered = (path: string, by: string[]) => by.some((other) => other !== path && isWithin(path, other));
  const gitWritable = confinement.gitWritable && !confinement.readOnly;
  const frozen = confinement.readOnly ? [] : [
    ...guarded.readOnly,
    ...gitWritable ? guarded.gitFolders.flatMap(gitSettingsIn) : guarded.gitFolders,
  ].filter(mountable);
  const exposed = granted(confinement.grants, "expose").map((path) => join(workspace, path));
  const hidden = guarded.hidden.filter((path) => mountable(path) && !exposed.includes(path));
  // A mount does not stop its parent from being renamed, unless the parent is a mount too.
  const pinned = new Set(gitWritable ? guarded.gitFolders : []);
  for (const path of confinement.readOnly ? [] : [...frozen, ...guarded.hidden, ...guarded.terraFolders]) {
    for (let parent = dirname(path); parent !== root && isWithin(parent, root); parent = dirname(parent)) {
      pinned.add(parent);
    }
  }
  return [
    ..."--ro-bind / / --dev /dev --proc /proc --bind".split(" "),
    privateTmp,
    "/tmp",
    ...underTmp.filter((path) => !covered(path, underTmp) && !writable.includes(path) && mountable(path)).flatMap(
      readOnly,
    ),
    ...overlays.flatMap(bind),
    ...writable.filter(mountable).flatMap(bind),
    ...[...pinned].sort().filter(mountable).flatMap(bind),
    ...[...frozen, ...exposed.filter(mountable)].flatMap(readOnly),
    ...guarded.terraFolders.filter((path) => stat(path)?.isDirectory()).flatMap((path) => terraFolder(path, policy)),
    ...hidden.filter((path) => !covered(path, guarded.terraFolders)).flatMap(mask),
  ];
}
