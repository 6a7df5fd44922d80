import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { isWithin, removeTree, withoutCredentials } from "../base/mod.ts";
import { realPath, TOOLS_OWN_FILE } from "../config/mod.ts";
import type { Tree } from "../workspace/mod.ts";
import { isSmallFolder } from "./borrow.ts";
import { copyFiles, copyFolder } from "./copy.ts";
import { makeGitFolder, objectsOf } from "./git_folder.ts";
import { copyOrReuse } from "./kept_copies.ts";
import { relocate } from "./relocate.ts";

/**
 * The whole workspace, with its ignored folders. Unless it is `mounted`, it runs where it lies. Of
 * the hidden files, a confined command gets only those that are `exposed`.
 */
export async function copyWorkspace(
  tree: Tree,
  to: string,
  { mounted, exposed }: { mounted: boolean; exposed: readonly string[] },
  signal: AbortSignal,
): Promise<void> {
  const { git, policy: { workspace, privateTmp, settings: { terraHome } } } = tree;
  await copyFiles(tree, to, signal);
  const ignored = tree.walk().flatMap(({ ignoredFolders }) => ignoredFolders);
  for (const path of ignored) {
    const [from, copy] = [join(workspace, path), join(to, path)];
    if (isSmallFolder(from) || tree.holdsGuarded(path)) await copyFolder(from, copy, signal);
    else await copyOrReuse(from, copy, terraHome, signal);
  }
  if (privateTmp) blankHidden(tree, to, exposed);
  if (mounted) return;
  relocate(to, workspace, ignored);
  const head = git.top === workspace && git.commitOf("HEAD");
  if (!head) return;
  await makeGitFolder(git, to, { commit: head, branch: "check", objects: objectsOf(git) });
  await git.call(["read-tree", head], { cwd: to });
}

/** The sandbox hides a file by its path in the workspace, and the copy has another. */
function blankHidden(tree: Tree, to: string, exposed: readonly string[]): void {
  const { workspace } = tree.policy;
  const hidden = tree.guarded(workspace).hidden.filter((path) => isWithin(path, workspace))
    .map((path) => relative(workspace, path)).filter((path) => !exposed.includes(path));
  for (const path of hidden) {
    const copy = join(to, path);
    const { real, info } = realPath(copy, "/");
    if (!info || real !== copy) continue;
    const text = TOOLS_OWN_FILE.test(path) && info.isFile() ? readFileSync(copy, "utf8") : "";
    removeTree(copy);
    if (info.isDirectory()) mkdirSync(copy);
    else writeFileSync(copy, withoutCredentials(text));
  }
}
