import { listed } from "../base/mod.ts";
import type { Git } from "./git.ts";

/** A commit and a branch's name, with a space between them. Empty where there is no commit. */
export type Head = string;

export function readHead(git: Git): Head {
  const output = git.top && git.ask(["rev-parse", "HEAD", "--abbrev-ref", "HEAD"]);
  return output?.trim().replace("\n", " ") ?? "";
}

function place(head: Head): string {
  const [commit = "", branch = "HEAD"] = head.split(" ");
  return branch === "HEAD" ? `the commit ${commit.slice(0, 8)}` : `the branch ${branch}`;
}

/** What git has done since `then` that makes a change to `paths` a different matter now. */
export function movedSince(git: Git, then: Head, paths: readonly string[]): string | undefined {
  const now = readHead(git);
  const [oldCommit, oldBranch] = then.split(" ");
  const [commit, branch] = now.split(" ");
  if (!commit || commit === oldCommit) return undefined;
  if (oldBranch && branch !== oldBranch) {
    return `That change was made on ${place(then)}, and this is ${place(now)}`;
  }
  const listing = oldCommit ? ["diff", "--no-renames", "--relative", oldCommit] : ["ls-tree", "-r"];
  const changed = git.ask([...listing, "--name-only", "-z", commit, "--"])?.split("\0");
  const committed = new Set(paths).intersection(new Set(changed ?? paths));
  if (committed.size === 0) return undefined;
  return `Since that change, ${listed([...committed])} ${
    committed.size === 1 ? "was" : "were"
  } committed`;
}
