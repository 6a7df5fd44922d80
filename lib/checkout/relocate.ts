import { readFileSync, readlinkSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { isWithin, removeTree, stat } from "../base/mod.ts";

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
