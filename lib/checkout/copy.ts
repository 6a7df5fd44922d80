// Every copy of a tree is made here: for tasks, workers, trials and the runs of a check.
import {
  constants,
  copyFileSync,
  lutimesSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { clip, foldersAbove, isWithin, removeTree, stat, TerraError } from "../base/mod.ts";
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

const matching = (cwd: string, pattern: string) => [
  ...new Bun.Glob(pattern).scanSync({ cwd, dot: true, absolute: true, onlyFiles: false }),
];

/** An editable install and a script's first line name the folder that they were installed in. */
const NAMING_THE_PROJECT = [
  "bin/*",
  "lib/*/site-packages/*.{pth,egg-link}",
  "lib/*/site-packages/__editable__*.py",
];

function repoint(path: string, origin: string, top: string): void {
  const info = stat(path);
  if (info?.isSymbolicLink() && isWithin(readlinkSync(path), origin)) {
    const target = top + readlinkSync(path).slice(origin.length);
    rmSync(path);
    symlinkSync(target, path);
  }
  const text = info?.isFile() && info.size < 1_000_000 ? readFileSync(path, "latin1") : "";
  const [old, now] = [origin, top].map((folder) => Buffer.from(folder).toString("latin1"));
  if (old && now && text.includes(old) && !text.includes("\0")) {
    writeFileSync(path, text.replaceAll(old, () => now), "latin1");
  }
}

/**
 * For a copy that commands see at its own path, and not at the user's. What still named the user's
 * folder would load the code there, or build there.
 */
export function relocate(top: string, origin: string, ignoredFolders: readonly string[]): void {
  for (const folder of ignoredFolders.map((path) => join(top, path))) {
    if (!stat(folder)?.isDirectory()) continue;
    const isCMakeBuild = stat(join(folder, "CMakeCache.txt")) &&
      !stat(join(folder, "CMakeLists.txt"));
    if (isCMakeBuild) removeTree(folder);
    else if (basename(folder) === "node_modules") {
      const links = [...matching(folder, "*"), ...matching(folder, "@*/*")];
      for (const link of links.filter((path) => stat(path)?.isSymbolicLink())) {
        repoint(link, origin, top);
      }
    } else {
      const marks = [...matching(folder, "pyvenv.cfg"), ...matching(folder, "*/pyvenv.cfg")];
      const files = marks.flatMap((mark) =>
        NAMING_THE_PROJECT.flatMap((pattern) => matching(dirname(mark), pattern))
      );
      for (const file of files) repoint(file, origin, top);
    }
  }
}
