import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { stat } from "../base/mod.ts";
import { realPath } from "../config/mod.ts";
import { Git, WHOLE_TREE } from "../git/mod.ts";

/**
 * Fills each submodule with the commit that `commit` names, from the user's clone of it. One that
 * this clone lacks stays empty, and is then copied as the user has it.
 */
export async function checkOutSubmodules(
  git: Git,
  commit: string,
  origin: string,
  top: string,
): Promise<void> {
  if (!stat(join(top, ".gitmodules"))) return;
  const listing = await git.text(["ls-tree", "-r", "-z", "--full-tree", commit]);
  for (
    const [, wanted = "", path = ""] of listing.matchAll(/(?:^|\0)160000 commit (\w+)\t([^\0]+)/g)
  ) {
    const [users, own] = [join(origin, path), join(top, path)];
    if (!stat(join(users, ".git")) || realPath(own, "/").real !== own) continue;
    const inner = await Git.open(users);
    if (!inner.commitOf(wanted)) continue;
    const index = `${top}.submodule-index`;
    const env = { GIT_DIR: inner.folders[0], GIT_WORK_TREE: own, GIT_INDEX_FILE: index };
    mkdirSync(own, { recursive: true });
    await inner.call([...WHOLE_TREE, "read-tree", "-u", "--reset", wanted], { cwd: own, env });
    rmSync(index);
    await checkOutSubmodules(inner, wanted, users, own);
  }
}
