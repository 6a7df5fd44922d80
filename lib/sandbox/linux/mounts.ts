import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { isWithin, stat } from "../../base/mod.ts";
import { granted, holdsCredentials, type PathPolicy, TOOLS_OWN_FILE } from "../../config/mod.ts";
import type { Confinement, View } from "../confinement.ts";
import type { Closure } from "./closure.ts";
import { filtered, mask } from "./masks.ts";

const bind = (path: string) => ["--bind", path, path];
const readOnly = (path: string) => ["--ro-bind", path, path];
/** Masking or binding a link or a missing path aborts bubblewrap. */
const mountable = (path: string) => stat(path)?.isSymbolicLink() === false;

/**
 * Shows `.terra/` without its stores. What git tracks there must stay in sight, or `git add -A`
 * would delete it.
 */
function terraFolder(folder: string, policy: PathPolicy): string[] {
  const shown = readdirSync(folder).map((name) => join(folder, name))
    .filter((path) => mountable(path) && policy.describe(path).guard === "terra");
  return ["--tmpfs", folder, ...shown.flatMap(readOnly), "--remount-ro", folder];
}

const covered = (path: string, by: readonly string[]) =>
  by.some((other) => other !== path && isWithin(path, other));

function viewMount(view: View, workspace: string): string[] {
  if (view.kind === "copy") return ["--bind", view.folder, workspace];
  return ["--overlay-src", workspace, "--tmp-overlay", workspace];
}

/** What stays as it is, inside the folders that can be written. */
function frozenPaths({ guarded, gitWritable, view }: Confinement): string[] {
  // A view is thrown away, and must be free to show a protected file as it was.
  if (view) return guarded.gitFolders;
  return [
    ...guarded.readOnly,
    ...gitWritable ? guarded.gitFolders.map((folder) => join(folder, "hooks")) : guarded.gitFolders,
  ];
}

/** A mount does not stop its parent from being renamed, unless the parent is a mount too. */
function pinnedFolders(
  frozen: string[],
  root: string,
  { guarded, gitWritable }: Confinement,
): string[] {
  const pinned = new Set(gitWritable ? guarded.gitFolders : []);
  const { unsaved = [] } = guarded;
  for (const path of [...frozen, ...unsaved, ...guarded.hidden, ...guarded.terraFolders]) {
    for (
      let parent = dirname(path);
      parent !== root && isWithin(parent, root);
      parent = dirname(parent)
    ) {
      pinned.add(parent);
    }
  }
  return [...pinned].filter((folder) => !unsaved.some((path) => isWithin(folder, path)));
}

interface Surroundings {
  closure: Closure;
  /** Where the project's own caches are, and the mounts that show them. */
  spare: string;
  caches: string[];
  borrowed: string[];
  scratch: string;
}

/** bubblewrap's arguments for one command. Later mounts cover earlier ones. */
export function mountsFor(
  policy: PathPolicy,
  { closure, spare, caches, borrowed, scratch }: Surroundings,
  confinement: Confinement,
): string[] {
  const { workspace, root, privateTmp = "" } = policy;
  const { guarded, view, readOnly: onlyReads } = confinement;
  const writable = onlyReads
    ? []
    : [root, ...policy.writable, ...granted(confinement.grants, "writable")];
  const { unsaved = [] } = guarded;
  const frozen = onlyReads ? [] : frozenPaths(confinement).filter(mountable);
  const pinned = onlyReads || view ? [] : pinnedFolders(frozen, root, confinement);
  const exposed = granted(confinement.grants, "expose").map((path) => join(workspace, path));
  const hidden = guarded.hidden.filter((path) => mountable(path) && !exposed.includes(path));
  return [
    ..."--ro-bind / / --dev /dev --proc /proc --bind".split(" "),
    privateTmp,
    "/tmp",
    ...closure.mounts(spare, writable),
    ...caches,
    ...policy.mounted ? readOnly(policy.mounted.top) : [],
    ...[...new Set([...writable, ...pinned, ...unsaved])].sort().filter(mountable)
      .flatMap((path) => unsaved.includes(path) ? readOnly(path) : bind(path)),
    ...view ? viewMount(view, workspace) : [],
    ...borrowed,
    ...[...frozen, ...exposed.filter(mountable)].flatMap(readOnly),
    ...guarded.terraFolders.filter((path) => stat(path)?.isDirectory()).flatMap((path) =>
      terraFolder(path, policy)
    ),
    ...hidden.filter((path) => !covered(path, guarded.terraFolders))
      .flatMap((path) =>
        TOOLS_OWN_FILE.test(path) && holdsCredentials(path) ? filtered(path, scratch) : mask(path)
      ),
  ];
}
