import { mkdtempSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { count, foldersAbove, invalid, removeTree, stat } from "../base/mod.ts";
import { isVisible } from "../config/mod.ts";
import { checkOutDiffering } from "../git/mod.ts";
import {
  type Change,
  type Checkpoints,
  FILE_LIMIT,
  kindOf,
  type State,
  Undo,
} from "../undo/mod.ts";
import {
  type ChangedFile,
  sameVersion,
  type Version,
  versionBelow,
  type Workspace,
} from "../workspace/mod.ts";

const MOST_FILES = 20_000;

export interface ProposedChange {
  files: ChangedFile[];
  /** Changed, and too large to be shown as they were. */
  oversized: string[];
  newFolders: string[];
}

/** Reads the change as it is now. */
export type ChangeSource = () => ProposedChange;

export const textIn = (version: Version | undefined): string | undefined =>
  version?.content.toString();

function checkSize(files: number): void {
  if (files <= MOST_FILES) return;
  throw invalid(
    `The change has ${
      count(files, "file")
    }, and the limit is 20,000. Add the generated ones to .gitignore.`,
  );
}

/** The agent's changes in this session, without the user's. */
export const sessionChange = (checkpoints: Checkpoints): ChangeSource => () => {
  const versionOf = (state: State) => checkpoints.versionOf(state);
  const isOversized = ({ before, after }: Change) =>
    kindOf(before) === "opaque" || kindOf(after) === "opaque";
  const reversal = new Undo(checkpoints).withoutSession();
  checkSize(reversal.length);
  const files = reversal.filter((change) => !isOversized(change))
    .map(({ path, before, after }) => ({ path, old: versionOf(after), now: versionOf(before) }));
  return {
    files: files.filter(({ old, now }) => !sameVersion(old, now)),
    oversized: reversal.filter(isOversized).map(({ path }) => path),
    newFolders: reversal.filter(({ before, after }) =>
      kindOf(before) === "folder" && kindOf(after) !== "folder"
    ).map((
      { path },
    ) => path),
  };
};

/** The working tree against a commit. */
export const changeSince = ({ git, policy }: Workspace, commit: string): ChangeSource => () => {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "terra-base-")));
  try {
    const { paths, folders } = checkOutDiffering(git, commit, folder);
    checkSize(paths.length);
    const oldRoot = join(folder, "files", relative(git.top ?? git.workspace, git.workspace));
    const change: ProposedChange = { files: [], oversized: [], newFolders: [] };
    for (const path of paths.filter((path) => isVisible(policy.guardOf(path)))) {
      const sides = [oldRoot, git.workspace];
      if (sides.some((root) => (stat(join(root, path))?.size ?? 0) > FILE_LIMIT)) {
        change.oversized.push(path);
        continue;
      }
      const [old, now] = sides.map((root) => versionBelow(root, path));
      if (!sameVersion(old, now)) change.files.push({ path, old, now });
    }
    change.newFolders = [...new Set(paths.flatMap(foldersAbove)).difference(folders)];
    return change;
  } finally {
    removeTree(folder);
  }
};
