import { readFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { stat } from "../base/mod.ts";
import { realPath } from "./paths/real_path.ts";

/** Where a `.git` file, or one such as `commondir`, leads. */
export const pointerIn = (file: string, from = dirname(file)): string | undefined =>
  stat(file)?.isFile()
    ? realPath(readFileSync(file, "utf8").replace(/^gitdir:/, "").trim(), from).real
    : undefined;

/** The nearest folder with a `.git`, or else the root. */
export function topAbove(folder: string): string {
  return folder === "/" || stat(join(folder, ".git")) ? folder : topAbove(dirname(folder));
}

/** If `workspace` lies in a linked worktree, the same folder in the repository's main one. */
export function mainWorkspaceOf(workspace: string): string | undefined {
  const top = topAbove(workspace);
  const own = pointerIn(join(top, ".git"));
  const common = own && pointerIn(join(own, "commondir"));
  // Any folder could claim a repository, so the repository must name it back.
  const isRegistered = common && dirname(own) === join(common, "worktrees") &&
    pointerIn(join(own, "gitdir")) === join(top, ".git");
  if (!isRegistered) return undefined;
  const main = join(
    basename(common) === ".git" ? dirname(common) : common,
    relative(top, workspace),
  );
  return stat(main)?.isDirectory() ? main : undefined;
}
