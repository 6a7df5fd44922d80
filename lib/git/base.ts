import { join, relative } from "node:path";
import { invalid, type TerraError } from "../base/mod.ts";
import type { Git } from "./git.ts";

export interface Base {
  commit: string;
  /** As the user would name it. */
  name: string;
}

const DEFAULT_BRANCHES = ["origin/HEAD", "origin/main", "origin/master", "main", "master", "trunk"];
const DEEPEN =
  "This clone is shallow. Fetch the rest with: git fetch --unshallow (in GitHub Actions, fetch-depth: 0)";

function missing(git: Git, what: string, remedy: string): TerraError {
  const shallow = git.ask(["rev-parse", "--is-shallow-repository"])?.trim() === "true";
  return invalid(`${what}. ${shallow ? DEEPEN : remedy}`);
}

/** What a change is measured against: `ref`, or else where the branch left the default branch. */
export function findBase(git: Git, ref: string | undefined): Base {
  if (!git.top || !git.program) {
    throw invalid("This needs git, and a repository that has the old files. Start in one.");
  }
  if (git.ask(["rev-parse", "--git-dir"]) === undefined) {
    throw invalid(`git refuses ${git.top}. Run \`git status\` there, and follow its advice.`);
  }
  if (ref !== undefined) {
    const commit = git.commitOf(ref);
    if (!commit) {
      throw missing(
        git,
        `There is no commit "${ref}"`,
        "Give --base a branch, a tag or a commit that is here.",
      );
    }
    return { commit, name: ref };
  }
  if (!git.commitOf("HEAD")) {
    throw invalid("This branch has no commit yet, so there is nothing to compare with. Make one.");
  }
  const branch = DEFAULT_BRANCHES.find((name) => git.commitOf(name));
  if (!branch) {
    throw missing(git, "There is no default branch to compare with", "Name one with --base REF.");
  }
  const commit = git.ask(["merge-base", "HEAD", branch])?.trim();
  if (!commit) {
    throw missing(
      git,
      `This branch shares no commit with ${branch}`,
      "Name another with --base REF.",
    );
  }
  return { commit, name: branch };
}

/** A file's text in a commit. `path` is relative to the workspace. */
export function textAtCommit(git: Git, commit: string, path: string): string | undefined {
  const bytes = git.blob(commit, path);
  return bytes && new TextDecoder().decode(bytes).replace(/\r\n?/g, "\n");
}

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

/** Settings for work on an index of Terra's own, which has every file. */
export const WHOLE_TREE = [
  "core.sparseCheckout=false",
  "core.splitIndex=false",
  "core.untrackedCache=false",
  "checkout.workers=0",
]
  .flatMap((setting) => ["-c", setting]);
