import { cpSync, mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { removeTree, stat } from "../base/mod.ts";
import { commitTree } from "../git/mod.ts";
import type { Workspace } from "../workspace/mod.ts";

/**
 * A commit of the working tree as it is, on no branch. `undefined` where there is no commit to put
 * it on.
 */
export async function commitOfWorkingTree({ git, tree }: Workspace): Promise<string | undefined> {
  const head = git.top && git.commitOf("HEAD");
  if (!git.top || !head) return undefined;
  const folder = mkdtempSync(join(tmpdir(), "terra-index-"));
  try {
    const index = join(git.folders[0] ?? "", "index");
    const call = { env: { GIT_INDEX_FILE: join(folder, "index") } };
    if (stat(index)) cpSync(index, call.env.GIT_INDEX_FILE, { preserveTimestamps: true });
    const visible = new Set(tree.visibleFiles());
    const untracked = (await git.text(["ls-files", "-z", "--others", "--exclude-standard"])).split(
      "\0",
    ).filter((
      path,
    ) => visible.has(path));
    await git.call(["add", "--update", "."], call);
    await git.call(["update-index", "--add", "-z", "--stdin"], {
      ...call,
      input: untracked.map((path) => `${path}\0`).join(""),
    });
    return await commitTree(git, {
      tree: await git.text(["write-tree"], call),
      parent: head,
      message: "The working tree",
    });
  } finally {
    removeTree(folder);
  }
}
