import { join, relative } from "node:path";
import { type Git, WHOLE_TREE } from "./git.ts";

export const SUBMODULE_MODE = "160000";

/** A path that differs from a commit. A mode of `000000` means that the side lacks it. */
export interface GitDifference {
  path: string;
  oldMode: string;
  newMode: string;
  oldObject: string;
}

const NOTHING = "000000";

/** How the working tree differs from `commit`, with the files that are new and not ignored. */
export async function differencesFrom(git: Git, commit: string): Promise<GitDifference[]> {
  const flags = [
    "--raw",
    "-z",
    "--no-abbrev",
    "--no-renames",
    "--relative",
    "--ignore-submodules=dirty",
  ];
  const [raw, others] = await Promise.all([
    git.call(["diff", ...flags, commit, "--"]),
    git.call(["ls-files", "-z", "--others", "--exclude-standard"]),
  ]);
  const differences = new Map<string, GitDifference>();
  for (
    const [, oldMode = "", newMode = "", oldObject = "", path = ""] of raw.toString().matchAll(
      /:(\d+) (\d+) (\w+) \w+ \w+\0([^\0]*)\0/g,
    )
  ) {
    differences.set(path, { path, oldMode, newMode, oldObject });
  }
  for (const entry of others.toString().split("\0").filter(Boolean)) {
    const path = entry.replace(/\/$/, "");
    const newMode = entry === path ? "100644" : SUBMODULE_MODE;
    differences.set(path, {
      path,
      oldMode: NOTHING,
      oldObject: "",
      ...differences.get(path),
      newMode,
    });
  }
  return [...differences.values()].sort((a, b) => a.path < b.path ? -1 : 1);
}

export const isFileMode = (mode: string): boolean => mode !== NOTHING && mode !== SUBMODULE_MODE;

/** Writes the old files below `folder`, as a checkout would. Returns the workspace's place there. */
export async function checkOutOld(
  git: Git,
  differences: GitDifference[],
  folder: string,
): Promise<string> {
  const top = git.top ?? git.workspace;
  const prefix = relative(top, git.workspace);
  const input = differences.filter(({ oldMode }) => isFileMode(oldMode))
    .map(({ oldMode, oldObject, path }) => `${oldMode} ${oldObject}\t${join(prefix, path)}\0`).join(
      "",
    );
  if (input) {
    const options = { cwd: top, env: { GIT_INDEX_FILE: join(folder, "index") } };
    await git.call([...WHOLE_TREE, "update-index", "-z", "--index-info"], { ...options, input });
    await git.call(
      [...WHOLE_TREE, "checkout-index", "--all", `--prefix=${folder}/files/`],
      options,
    );
  }
  return join(folder, "files", prefix);
}
