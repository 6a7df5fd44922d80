import { join, resolve } from "node:path";
import { stat } from "../../base/mod.ts";
import type { GitLine } from "../../caging/mod.ts";
import type { PathPolicy } from "../../config/mod.ts";
import type { Git } from "../../git/mod.ts";

const JOINS_BRANCHES = /^(merge|pull|rebase)$/;

/** How each subcommand compares the files with a commit that it names. */
const COMPARISONS: [subcommand: RegExp, range: (commit: string) => string[]][] = [
  [/^(checkout|switch|reset|restore)$/, (commit) => ["HEAD", commit]],
  [JOINS_BRANCHES, (commit) => [`HEAD...${commit}`]],
  [/^(cherry-pick|revert)$/, (commit) => [`${commit}^!`]],
];

/** A name may also stand for the last branch, or for one that only a remote has yet. */
function commitNamed(name: string, cwd: string, git: Git): string | undefined {
  const find = (ref: string) =>
    git.ask(["rev-parse", "--verify", "--quiet", "--end-of-options", `${ref}^{commit}`], cwd)
      ?.trim();
  const ofRemote = () =>
    git.ask(["for-each-ref", "--count=1", "--format=%(objectname)", `refs/remotes/*/${name}`], cwd)
      ?.trim();
  return find(name === "-" ? "@{-1}" : name) || ofRemote() || undefined;
}

/**
 * The protected files that a git line would have to change. Git would move its index and leave the
 * file, so that the next `commit -a` would revert it in history.
 */
export async function leftStaleBy(
  { subcommand, rest }: GitLine,
  cwd: string,
  { git, policy }: { git: Git; policy: PathPolicy },
): Promise<string[]> {
  const [, range] = COMPARISONS.find(([pattern]) => pattern.test(subcommand)) ?? [];
  const leavesFiles = subcommand === "reset" &&
    !rest.some((word) => /^--(hard|merge|keep)$/.test(word));
  if (!range || leavesFiles) return [];
  const cut = rest.includes("--") ? rest.indexOf("--") : rest.length;
  const names = rest.slice(0, cut).map((word) => word.replace(/^--source=/, ""))
    .filter((word) => word === "-" || !word.startsWith("-"));
  const upstream = names.length === 0 && JOINS_BRANCHES.test(subcommand) ? ["@{upstream}"] : [];
  const wanted = subcommand === "pull" && names.length === 2
    ? [names.join("/")]
    : [...names, ...upstream];
  const commits = wanted.slice(0, 20).map((name) => commitNamed(name, cwd, git));
  const isPath = (name: string, at: number) => !commits[at] && stat(resolve(cwd, name));
  const paths = [...rest.slice(cut + 1), ...names.filter(isPath)];
  const top = git.ask(["rev-parse", "--show-toplevel"], cwd)?.trim() ?? cwd;
  const changed = new Set<string>();
  for (const commit of commits.filter((one) => one !== undefined)) {
    const args = ["diff", "--name-only", "--no-renames", "-z", ...range(commit), "--", ...paths];
    for (const path of (await git.run(args, { cwd })).stdout.toString().split("\0")) {
      changed.add(path);
    }
  }
  return [...changed].filter((path) => {
    const { guard } = policy.describe(join(top, path), top, false);
    return path && (guard === "protected" || guard === "terra" || guard === "git");
  });
}
