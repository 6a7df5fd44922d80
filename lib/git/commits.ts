import { clip, invalid, TerraError } from "../base/mod.ts";
import type { Git } from "./git.ts";

/** What git needs to know of the user, beside their settings. */
const identity = () =>
  Object.fromEntries(
    Object.entries(process.env).filter(([name]) =>
      /^(GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL)|EMAIL)$/.test(name)
    ),
  );
const NOBODY = ["-c", "user.name=Terra", "-c", "user.email=terra@localhost"];

export function gitTop(git: Git): string {
  if (!git.top || !git.program) {
    throw invalid("Tasks run in checkouts of a git repository. Start in one, or run: git init");
  }
  return git.top;
}

export interface CommitDraft {
  tree: string;
  parents: string[];
  message: string;
  /** With the user's key, if they sign their commits. */
  signed?: boolean;
}

/** Moves no ref, and runs no hook. */
export async function commitTree(
  git: Git,
  { tree, parents, message, signed }: CommitDraft,
): Promise<string> {
  const signs = signed && signsCommits(git);
  const args = [
    "commit-tree",
    ...signs ? ["-S"] : [],
    ...parents.flatMap((parent) => ["-p", parent]),
    tree,
  ];
  const call = { input: message, asUser: signs, env: identity() };
  return await git.text(args, call).catch(() => git.text([...NOBODY, ...args], call));
}

export const pathsBetween = async (git: Git, from: string, to: string): Promise<string[]> =>
  (await git.call(["diff-tree", "-r", "-z", "--name-only", "--no-renames", "--relative", from, to]))
    .toString().split(
      "\0",
    ).filter(Boolean);

export const treeOf = (git: Git, commit: string): Promise<string> =>
  git.text(["rev-parse", `${commit}^{tree}`]);

const signsCommits = (git: Git) =>
  git.ask(["config", "--bool", "commit.gpgsign"])?.trim() === "true";

/** Signs the last commit, if the user signs theirs. Where that fails, the commit is taken back. */
export async function signLastCommit(git: Git): Promise<void> {
  if (!signsCommits(git)) return;
  const amend = [
    "commit",
    "--quiet",
    "--amend",
    "--only",
    "--no-edit",
    "--allow-empty",
    "--gpg-sign",
  ];
  const { code, stderr } = await git.run(amend, { asUser: true });
  if (code === 0) return;
  await git.call(
    git.commitOf("HEAD^") ? ["reset", "--soft", "HEAD^"] : ["update-ref", "-d", "HEAD"],
  );
  throw new TerraError(`The commit could not be signed, so it was not made: ${clip(stderr, 400)}`);
}
