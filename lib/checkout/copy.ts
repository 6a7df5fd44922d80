// Every copy of a tree is made here: for tasks, workers, trials and the runs of a check.
import {
  constants,
  copyFileSync,
  lutimesSync,
  mkdirSync,
  readlinkSync,
  rmSync,
  symlinkSync,
} from "node:fs";
import { join } from "node:path";
import { clip, foldersAbove, stat, TerraError } from "../base/mod.ts";
import { nativePath, type Tree } from "../workspace/mod.ts";

/** The first clones files where the file system can. Every `cp` knows the second. */
const COPY_FLAGS = [
  process.platform === "linux" ? ["-a", "--no-preserve=ownership", "--reflink=auto"] : ["-Rpc"],
  ["-RPpf"],
];
const CANNOT_CLONE = /(invalid|illegal|unrecognized|unknown) option|clonefile/;

/** Copies what is in the folder `from` into `to`. */
export async function copyFolder(from: string, to: string, signal?: AbortSignal): Promise<void> {
  mkdirSync(to, { recursive: true });
  let said = "";
  for (const flags of COPY_FLAGS) {
    const child = Bun.spawn(["/bin/cp", ...flags, `${from}/.`, to], {
      env: {},
      stdio: ["ignore", "ignore", "pipe"],
      signal,
    });
    said = await child.stderr.text();
    if (await child.exited === 0) return;
    if (!CANNOT_CLONE.test(said)) break;
  }
  throw new TerraError(`Cannot copy ${from}: ${clip(said, 300)}`);
}

/**
 * Copies one file, link or empty folder, with its times, since builds go by them. A link that is
 * in the way is replaced, since it could lead out of the copy.
 */
export function copyEntry(from: string, to: string, path: string): void {
  const [source, target] = [from, to].map((top) => nativePath(join(top, path))) as [string, string];
  const info = stat(source);
  for (const folder of foldersAbove(info?.isDirectory() ? `${path}/` : path)) {
    const native = nativePath(join(to, folder));
    if (stat(native)?.isDirectory()) continue;
    rmSync(native, { force: true });
    mkdirSync(native);
  }
  if (!info?.isFile() && !info?.isSymbolicLink()) return;
  if (stat(target)) rmSync(target, { recursive: true });
  if (info.isFile()) copyFileSync(source, target, constants.COPYFILE_FICLONE);
  else symlinkSync(readlinkSync(source, "buffer"), target);
  lutimesSync(target, info.atimeMs / 1000, info.mtimeMs / 1000);
}

/** Copies the files that are not ignored, and the ignored ones that lie among them. */
export async function copyFiles(tree: Tree, to: string, signal?: AbortSignal): Promise<void> {
  mkdirSync(to, { recursive: true });
  const paths = tree.walk().flatMap(({ folders, files, ignoredFiles }) => [
    ...folders,
    ...files,
    ...ignoredFiles,
  ]);
  for (const [at, path] of paths.entries()) {
    if (at % 1000 === 0) await new Promise(setImmediate);
    signal?.throwIfAborted();
    if (tree.policy.guardOf(path) !== "terra") copyEntry(tree.policy.workspace, to, path);
  }
}
