import { relative } from "node:path";
import {
  changeKind,
  type FileChange,
  hashOf,
  invalid,
  listed,
  TerraError,
  unifiedDiff,
} from "../base/mod.ts";
import { isVisible } from "../config/mod.ts";
import { type Git, GIT_LINK_MODE } from "../git/mod.ts";
import { type Change, hashIn, type History, kindOf, type UndoReport } from "../undo/mod.ts";
import { readFile, type Workspace } from "../workspace/mod.ts";
import type { Checkout } from "./checkout.ts";

/** The uncommitted files, without Terra's own and the hidden ones. */
export function uncommitted({ git, policy }: Workspace): string[] {
  const status = git.top ? git.status() : undefined;
  if (!status) throw invalid("This needs a git repository. /undo and /diff work without one.");
  const paths = new Set(status.map(({ path }) => relative(policy.workspace, path)));
  return [...paths].filter((path) => isVisible(policy.guardOf(path)));
}

export function againstHead({ git, policy }: Workspace, path: string): FileChange {
  const { real, type } = policy.describe(path, policy.workspace, false);
  const before = git.blob("HEAD", path);
  const after = type === "file" ? readFile(real) : undefined;
  const diff = type === "file" || type === "missing" ? unifiedDiff(before, after) : "";
  return { path, change: changeKind(Boolean(before), type !== "missing"), diff };
}

/** Of the agent's changes, the files that the user has changed too, before it or after. */
export function mixedWithUsers(
  { git, tree, checkpoints }: Checkout,
  changes: readonly Change[],
): string[] {
  const written = new Set(
    checkpoints.store.changes("session = ?", checkpoints.turn.session).map(({ after }) =>
      hashIn(after)
    ),
  );
  const startedClean = ({ path, before }: Change) => {
    const head = git.blob("HEAD", path);
    return before === "" ||
      (head && (hashIn(before) === hashOf(head) || written.has(hashOf(head))));
  };
  const changedSince = ({ path, after }: Change) => {
    const now = kindOf(after) === "file" ? readFile(tree.absolute(path)) : undefined;
    return now && hashIn(after) !== hashOf(now);
  };
  return changes.filter((change) => !startedClean(change) || changedSince(change)).map(({ path }) =>
    path
  );
}

/** Returns the files to what is committed, as a step that redo reverses. */
export async function discardChanges(
  git: Git,
  history: History,
  paths: string[],
): Promise<UndoReport> {
  const filtered = git.behindClosedFilters(paths);
  if (filtered.length > 0) {
    throw new TerraError(
      `Nothing was discarded: ${
        listed(filtered)
      } would go through a git filter, which Terra does not run. Use git restore there first.`,
    );
  }
  const targets = paths.map((path) => {
    const mode = parseInt(git.ask(["--literal-pathspecs", "ls-tree", "HEAD", "--", path]) ?? "", 8);
    // With git's line-end conversion, as a checkout would write it.
    const content = mode
      ? git.askBytes(["cat-file", mode === GIT_LINK_MODE ? "blob" : "--filters", `HEAD:./${path}`])
      : undefined;
    if (mode && !content) {
      throw new TerraError(`git cannot give the committed ${path}, so nothing was discarded.`);
    }
    return { path, content, mode };
  });
  const report = await history.discard(targets);
  git.ask(["--literal-pathspecs", "reset", "--quiet", "--", ...paths]);
  return report;
}
