import { changeKind, type FileChange, unifiedDiff } from "../base/mod.ts";
import type { Git } from "./git.ts";

/** One file that differs between two trees. A side that lacks it has no object. */
export interface TreeDifference {
  path: string;
  /** Its name on the old side. */
  from: string;
  old: string | undefined;
  now: string | undefined;
}

export interface Comparison {
  files: TreeDifference[];
  added: number;
  removed: number;
}

const objectOrNone = (name = "") => /^0*$/.test(name) ? undefined : name;

/** Compares many pairs of commits in one call. Paths start at git's top folder. */
export async function compareAll(
  git: Git,
  pairs: readonly { from: string; to: string }[],
  flags = ["--no-renames"],
): Promise<Comparison[]> {
  if (pairs.length === 0) return [];
  const input = pairs.map(({ from, to }) => `${to} ${from}\n`).join("");
  const output = await git.call(
    ["diff-tree", "--stdin", "--always", "-r", "-z", "--raw", ...flags],
    { input },
  );
  const words = output.toString().split("\0").values();
  const comparisons: Comparison[] = [];
  for (const word of words) {
    const last = comparisons.at(-1);
    const [, added, removed] = /^(\d+|-)\t(\d+|-)\t/.exec(word) ?? [];
    if (last && word.startsWith(":")) {
      const [, , old, now, status = ""] = word.split(" ");
      const from = words.next().value ?? "";
      const path = status.startsWith("R") ? words.next().value ?? "" : from;
      last.files.push({ path, from, old: objectOrNone(old), now: objectOrNone(now) });
    } else if (last && added) {
      last.added += Number(added) || 0;
      last.removed += Number(removed) || 0;
    } else if (word) comparisons.push({ files: [], added: 0, removed: 0 });
  }
  return comparisons;
}

export async function changesBetween(git: Git, from: string, to: string): Promise<FileChange[]> {
  const [{ files = [] } = {}] = await compareAll(git, [{ from, to }], [
    "--no-renames",
    "--relative",
  ]);
  const contents = await git.contents(
    files.flatMap(({ old, now }) => [old ?? [], now ?? []].flat()),
  );
  return files.map(({ path, old = "", now = "" }) => ({
    path,
    change: changeKind(Boolean(old), Boolean(now)),
    diff: unifiedDiff(contents.get(old), contents.get(now)),
  }));
}
