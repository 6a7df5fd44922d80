import { mkdtempSync, readFileSync, readlinkSync, realpathSync } from "node:fs";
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
  modeOf,
  type State,
  Undo,
} from "../undo/mod.ts";
import type { Workspace } from "../workspace/mod.ts";

const MOST_FILES = 20_000;

export interface Version {
  /** A link's is its target. */
  content: Buffer;
  mode: number | "link";
}

/**
 * A file that differs between the old tree and the new. A missing side means that it is not there.
 */
export interface ChangedFile {
  path: string;
  old: Version | undefined;
  now: Version | undefined;
}

export interface ProposedChange {
  files: ChangedFile[];
  /** Changed, and too large to be shown as they were. */
  oversized: string[];
  newFolders: string[];
}

/** Reads the change as it is now. */
export type ChangeSource = () => ProposedChange;

const isExecutable = (mode: Version["mode"]) => mode === "link" ? mode : (mode & 0o100) !== 0;

export function sameVersion(one: Version | undefined, other: Version | undefined): boolean {
  if (!one || !other) return one === other;
  return isExecutable(one.mode) === isExecutable(other.mode) && one.content.equals(other.content);
}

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
  const versionOf = (state: State): Version | undefined => {
    if (kindOf(state) === "link") {
      return { content: Buffer.from(state.slice("link:".length)), mode: "link" };
    }
    return kindOf(state) === "file"
      ? { content: checkpoints.store.content(state), mode: modeOf(state) }
      : undefined;
  };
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

/** Below a link there is nothing, whatever the link leads to. */
function versionBelow(root: string, path: string): Version | "oversized" | undefined {
  if (!foldersAbove(path).every((folder) => stat(join(root, folder))?.isDirectory())) {
    return undefined;
  }
  const info = stat(join(root, path));
  if (info?.isSymbolicLink()) {
    return { content: readlinkSync(join(root, path), "buffer"), mode: "link" };
  }
  if (!info?.isFile()) return undefined;
  return info.size > FILE_LIMIT
    ? "oversized"
    : { content: readFileSync(join(root, path)), mode: info.mode & 0o7777 };
}

/** The working tree against a commit. */
export const changeSince = ({ git, policy }: Workspace, commit: string): ChangeSource => () => {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "terra-base-")));
  try {
    const { paths, folders } = checkOutDiffering(git, commit, folder);
    checkSize(paths.length);
    const oldRoot = join(folder, "files", relative(git.top ?? git.workspace, git.workspace));
    const change: ProposedChange = { files: [], oversized: [], newFolders: [] };
    for (const path of paths.filter((path) => isVisible(policy.guardOf(path)))) {
      const [old, now] = [versionBelow(oldRoot, path), versionBelow(git.workspace, path)];
      if (old === "oversized" || now === "oversized") change.oversized.push(path);
      else if (!sameVersion(old, now)) change.files.push({ path, old, now });
    }
    change.newFolders = [...new Set(paths.flatMap(foldersAbove)).difference(folders)];
    return change;
  } finally {
    removeTree(folder);
  }
};
