import {
  constants,
  copyFileSync,
  lutimesSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  statfsSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { basename, join } from "node:path";
import { isWithin, stat, TerraError } from "../base/mod.ts";
import type { PathPolicy } from "../config/mod.ts";

const MOST_FILES = 1_000_000;

interface Copying {
  policy: PathPolicy;
  to: string;
  /** It will be run where it lies, and not at the workspace's path. */
  unmounted: boolean;
  /** The bytes that may still be written. Half of the disk stays free. */
  room: number;
  files: number;
  signal: AbortSignal;
}

/** Borrows git's objects in place of copying them. */
function borrowObjects(objects: string, target: string): void {
  mkdirSync(join(target, "info"), { recursive: true });
  writeFileSync(join(target, "info/alternates"), `${objects}\n`);
}

function isLeftOut(path: string, { policy, unmounted }: Copying): boolean {
  const source = join(policy.workspace, path);
  const name = basename(path);
  // The sandbox mounts git's folder for itself. Unmounted, a pointer to one would lead to the
  // user's.
  if (name === ".git") return !unmounted || !stat(source)?.isDirectory();
  if (name === ".terra") return true;
  // Such a build folder names the workspace's path, and would build there.
  return unmounted && stat(join(source, "CMakeCache.txt")) !== undefined &&
    !stat(join(source, "CMakeLists.txt"));
}

/**
 * An editable install, and a script in a virtual environment, lead back to the workspace by its
 * path.
 */
const NAMES_WORKSPACE =
  /\/site-packages\/[^/]*(\.pth|\.egg-link|__editable__[^/]*\.py)$|(^|\/)\.?venv\/bin\/[^/]+$/;

function copyFile(path: string, size: number, copying: Copying): void {
  const { policy: { workspace }, to, unmounted } = copying;
  copying.room -= size;
  if (copying.room < 0) {
    throw new TerraError("a copy of the workspace would fill half of the free disk");
  }
  copyFileSync(join(workspace, path), join(to, path), constants.COPYFILE_FICLONE);
  if (!unmounted || !NAMES_WORKSPACE.test(path) || size > 100_000) return;
  const text = readFileSync(join(to, path), "latin1");
  if (!text.includes("\0")) writeFileSync(join(to, path), text.replaceAll(workspace, to), "latin1");
}

async function copyEntry(path: string, copying: Copying): Promise<void> {
  const { policy: { workspace }, to, unmounted, signal } = copying;
  const [source, target] = [join(workspace, path), join(to, path)];
  const info = stat(source);
  if (++copying.files > MOST_FILES) {
    throw new TerraError("the workspace has more than a million files to copy");
  }
  if (copying.files % 1000 === 0) await new Promise(setImmediate);
  signal.throwIfAborted();
  if (!info || isLeftOut(path, copying)) return;
  if (path.endsWith(".git/objects")) return borrowObjects(source, target);
  if (info.isSymbolicLink()) {
    const leadsTo = readlinkSync(source);
    symlinkSync(
      unmounted && isWithin(leadsTo, workspace) ? to + leadsTo.slice(workspace.length) : leadsTo,
      target,
    );
  } else if (info.isDirectory()) {
    mkdirSync(target);
    for (const name of readdirSync(source)) await copyEntry(join(path, name), copying);
  } else if (info.isFile()) copyFile(path, info.size, copying);
  else return;
  // Builds go by these times.
  lutimesSync(target, info.atimeMs / 1000, info.mtimeMs / 1000);
}

/** Copies the workspace, with its ignored folders, to the new folder `to`. */
export async function copyWorkspace(
  policy: PathPolicy,
  to: string,
  unmounted: boolean,
  signal: AbortSignal,
): Promise<void> {
  mkdirSync(to);
  const { bavail, bsize } = statfsSync(to);
  const copying = { policy, to, unmounted, signal, room: bavail * bsize / 2, files: 0 };
  for (const name of readdirSync(policy.workspace)) await copyEntry(name, copying);
}
