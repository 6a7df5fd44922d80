import { readdirSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { hashOf, isWithin, stat } from "../base/mod.ts";
import { realPath } from "../config/mod.ts";
import { ECOSYSTEMS, readFile } from "../workspace/mod.ts";

function stamps(path: string): string[] {
  const info = stat(path);
  if (!info?.isDirectory()) return [`${path} ${info?.size} ${info?.ctimeMs}`];
  return readdirSync(path).filter((name) => name !== "__pycache__").sort().flatMap((name) => stamps(join(path, name)));
}

/** The paths below `folder` that a pattern names, one level at a time, so that nothing else is walked. */
function expand(folder: string, pattern: string): string[] {
  return pattern.split("/").reduce((folders, part) => {
    const glob = new Bun.Glob(part);
    const inside = (parent: string) => realPath(parent, "/").info?.isDirectory() ? readdirSync(parent) : [];
    return folders.flatMap((parent) =>
      inside(parent).filter((name) => glob.match(name)).map((name) => join(parent, name))
    );
  }, [folder]);
}

/** Fingerprints the runners that are installed in ignored folders, where checkpoints do not look. */
export function runnerFingerprints(cwd: string, workspace: string, programs: Iterable<string>): Record<string, string> {
  const found: Record<string, string> = {};
  for (let folder = cwd; isWithin(folder, workspace) && folder !== "/"; folder = dirname(folder)) {
    for (
      const path of ECOSYSTEMS.flatMap(({ installedRunner = [] }) => installedRunner).flatMap((pattern) =>
        expand(folder, pattern)
      )
    ) {
      found[relative(workspace, path)] = hashOf(stamps(realPath(path, "/").real).join("\n"));
    }
    // Package managers rewrite these at every install, so their content counts, not their time.
    for (
      const path of [...programs, "node", "sh", "npm"].map((name) => join(folder, "node_modules/.bin", name)).filter(
        stat,
      )
    ) {
      const { real, info } = realPath(path, "/");
      found[relative(workspace, path)] = hashOf(`${real} ${info?.isFile() && info.size < 1e7 ? readFile(real) : ""}`);
    }
  }
  return found;
}
