import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { temporaryFolder } from "../base/mod.ts";
import { type Git, WHOLE_TREE } from "./git.ts";

export interface MergedTree {
  /** With git's marks in the files that conflict. */
  tree: string;
  conflicts: string[];
}

/**
 * Merges what two commits changed since `base`, and touches no file or ref. `merge-tree` would be
 * shorter, but takes a base only from git 2.40.
 */
export async function mergeTrees(
  git: Git,
  { base, ours, theirs }: Record<"base" | "ours" | "theirs", string>,
): Promise<MergedTree> {
  using folder = await temporaryFolder();
  const cwd = join(folder.path, "files");
  const env = {
    GIT_DIR: git.folders[0],
    GIT_WORK_TREE: cwd,
    GIT_INDEX_FILE: join(folder.path, "index"),
    [`GITHEAD_${ours}`]: "the branch",
    [`GITHEAD_${theirs}`]: "the task",
  };
  const text = (args: string[], input?: string) =>
    git.text([...WHOLE_TREE, ...args], { cwd, env, input });
  mkdirSync(cwd);
  await text(["read-tree", ours]);
  await git.holds([...WHOLE_TREE, "merge-recursive", base, "--", ours, theirs], { cwd, env });
  const unmerged = (await text(["ls-files", "-z", "--unmerged"])).split("\0").filter(Boolean);
  const conflicts = [...new Set(unmerged.map((entry) => entry.slice(entry.indexOf("\t") + 1)))];
  await text(
    ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"],
    conflicts.join("\0"),
  );
  return { tree: await text(["write-tree"]), conflicts };
}
