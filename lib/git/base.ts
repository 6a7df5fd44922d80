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
