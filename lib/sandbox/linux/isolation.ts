import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { stat } from "../../base/mod.ts";
import { type Isolation, type PathPolicy, realPath } from "../../config/mod.ts";
import type { Confinement } from "../confinement.ts";

/**
 * How many operands each of bubblewrap's options takes, where the last is a path in the sandbox.
 */
const TARGETS: Record<string, number> = {
  "--bind": 2,
  "--ro-bind": 2,
  "--tmpfs": 1,
  "--remount-ro": 1,
  "--overlay": 3,
  "--ro-overlay": 1,
  "--tmp-overlay": 1,
  "--chdir": 1,
};

/** The same mounts, at the paths where commands are to find them. */
export function retargeted(mounts: readonly string[], policy: PathPolicy): string[] {
  const isTarget = (at: number) =>
    [1, 2, 3].some((operands) => TARGETS[mounts[at - operands] ?? ""] === operands);
  return mounts.map((word, at) => isTarget(at) ? policy.seen(word) : word);
}

/**
 * Where the holder has the layer of a borrowed folder. Inside the checkout, it would keep that from
 * being overlaid.
 */
const layerOf = (scratch: string, at: number) => join(scratch, "borrowed", String(at));

/**
 * For the holder. What a command changes in a borrowed folder lands in the checkout's own, where
 * the proof looks for it.
 */
export const borrowedLayers = (
  { folder, top, origin, borrowed }: Isolation,
  scratch: string,
): string[] =>
  borrowed.flatMap((path, at) => {
    const places = [join(top, path), join(folder, "work", String(at)), layerOf(scratch, at)];
    for (const place of places) mkdirSync(place, { recursive: true });
    return ["--overlay-src", join(origin, path), "--overlay", ...places];
  });

/** Those that a command has not replaced, each with its path in the checkout. */
const stillInPlace = ({ top, borrowed }: Isolation) =>
  borrowed.map((path, at) => ({ path, at, target: join(top, path) }))
    .filter(({ target }) => stat(target)?.isDirectory() && realPath(target, "/").real === target);

/**
 * For a command. A view's writes there are lost too, or a build of the old files would be taken for
 * the new.
 */
export const borrowedMounts = (
  isolation: Isolation,
  scratch: string,
  { view, readOnly }: Confinement,
): string[] =>
  stillInPlace(isolation).flatMap(({ at, target }) => {
    const layer = layerOf(scratch, at);
    return view
      ? ["--overlay-src", layer, "--tmp-overlay", target]
      : [readOnly ? "--ro-bind" : "--bind", layer, target];
  });

/**
 * The same where there is no holder, so that each command mounts the layers anew. Each has a work
 * folder of its own, since a mount empties it.
 */
export const borrowedOverlays = (
  isolation: Isolation,
  { view, readOnly }: Confinement,
): string[] =>
  stillInPlace(isolation).flatMap(({ path, target }) => {
    const users = ["--overlay-src", join(isolation.origin, path)];
    if (view || readOnly) {
      return [...users, "--overlay-src", target, view ? "--tmp-overlay" : "--ro-overlay", target];
    }
    const work = join(isolation.folder, "work", crypto.randomUUID());
    mkdirSync(work, { recursive: true });
    return [...users, "--overlay", target, work, target];
  });

/**
 * Of Terra's home, a command finds only a link from the checkout's real path, and the objects that
 * its git borrows.
 */
export const wayToCheckout = (
  { folder, top, origin, objects }: Isolation,
  terraHome: string,
): string[] => [
  ...[
    "--tmpfs",
    terraHome,
    "--symlink",
    origin,
    top,
    "--ro-bind",
    objects,
    join(folder, "objects"),
  ],
  ...stat(join(objects, "../lfs"))
    ? ["--ro-bind", join(objects, "../lfs"), join(folder, "lfs")]
    : [],
  ...["--remount-ro", terraHome],
];
