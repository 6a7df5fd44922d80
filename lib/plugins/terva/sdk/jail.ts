import { lstatSync, realpathSync } from "node:fs";
import { basename, dirname, join, sep } from "node:path";

function real(path: string | undefined): string | undefined {
  try {
    return path ? realpathSync.native(path) : undefined;
  } catch {
    return undefined;
  }
}

/**
 * The real path of `path`, if that lies in one of `roots`. With `create`, only its folder must
 * exist.
 */
export function jailed(path: string, roots: (string | undefined)[], create: boolean): string {
  // A dangling link is not a new file: writing to it would follow it.
  const folder = create && !real(path) && !lstatSync(path, { throwIfNoEntry: false }) &&
    real(dirname(path));
  const target = folder ? join(folder, basename(path)) : real(path);
  if (!target) throw new Error(`${path}: not found`);
  const holds = (root: string | undefined) => root && (target + sep).startsWith(join(root, sep));
  if (!roots.map(real).some(holds)) {
    throw new Error(`${path}: outside the workspace and the extension's folders`);
  }
  return target;
}
