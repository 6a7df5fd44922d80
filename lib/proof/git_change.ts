import { join } from "node:path";
import { foldersAbove, hashOf, stat, temporaryFolder } from "../base/mod.ts";
import { isVisible } from "../config/mod.ts";
import {
  checkOutOld,
  differencesFrom,
  Git,
  type GitDifference,
  isFileMode,
  SUBMODULE_MODE,
} from "../git/mod.ts";
import { FILE_LIMIT } from "../undo/mod.ts";
import {
  CACHE_FOLDER,
  DEPENDENCY_FOLDER,
  LITTER,
  sameVersion,
  versionBelow,
  type Workspace,
} from "../workspace/mod.ts";
import { type ChangeSource, checkSize, type ProposedChange } from "./change.ts";

type Differences = Pick<ProposedChange, "files" | "oversized" | "undelivered" | "obstacle">;

async function filesOf(
  git: Git,
  differences: GitDifference[],
): Promise<Pick<Differences, "files" | "oversized">> {
  using folder = await temporaryFolder();
  const oldRoot = await checkOutOld(git, differences, folder.path);
  const isLarge = ({ path }: GitDifference) =>
    [oldRoot, git.workspace].some((root) => (stat(join(root, path))?.size ?? 0) > FILE_LIMIT);
  const files = differences.filter((one) => !isLarge(one)).map(({ path, newMode }) => ({
    path,
    old: versionBelow(oldRoot, path),
    now: isFileMode(newMode) ? versionBelow(git.workspace, path) : undefined,
  }));
  return {
    files: files.filter(({ old, now }) => !sameVersion(old, now)),
    oversized: differences.filter(isLarge).map(({ path }) => path),
  };
}

/** Each side has its own commit of a submodule, so the files that differ there are part of the change. */
async function inSubmodule(
  outer: Git,
  path: string,
  oldCommit: string | undefined,
): Promise<Differences> {
  const git = await Git.open(join(outer.workspace, path));
  const nothing = { files: [], oversized: [], undelivered: [] };
  const head = git.top === git.workspace ? git.commitOf("HEAD") : undefined;
  if (!head) {
    return oldCommit
      ? { ...nothing, oversized: [path], obstacle: `the submodule ${path} is not checked out` }
      : nothing;
  }
  const inside = (inner: string) => join(path, inner);
  const undelivered = (await differencesFrom(git, head)).map((one) => inside(one.path)).filter((
    one,
  ) => !LITTER.test(one));
  if (!oldCommit) return { ...nothing, undelivered };
  if (!git.commitOf(oldCommit)) {
    const obstacle = `the submodule ${path} lacks its old commit ${
      oldCommit.slice(0, 12)
    }. Run git fetch there`;
    return { files: [], oversized: [path], undelivered, obstacle };
  }
  const { files, oversized, obstacle } = await differencesSince(git, oldCommit);
  return {
    files: files.map((file) => ({ ...file, path: inside(file.path) })),
    oversized: oversized.map(inside),
    undelivered,
    obstacle,
  };
}

async function differencesSince(
  git: Git,
  commit: string,
  isShown = (_difference: GitDifference) => true,
): Promise<Differences> {
  const differences = (await differencesFrom(git, commit)).filter(isShown);
  checkSize(differences.length);
  const moved = new Map(
    differences.filter(({ oldMode }) => oldMode === SUBMODULE_MODE).map((
      { path, oldObject },
    ) => [path, oldObject]),
  );
  const declared = stat(join(git.workspace, ".gitmodules"))
    ? [...git.tracked].filter((path) => stat(join(git.workspace, path))?.isDirectory())
    : [];
  const added = differences.filter(({ path, newMode }) =>
    newMode === SUBMODULE_MODE && !moved.has(path)
  ).map(({ path }) => path);
  const ordinary = differences.filter(({ oldMode, newMode }) =>
    isFileMode(oldMode) || isFileMode(newMode)
  );
  const own = await filesOf(git, ordinary);
  const parts: Differences[] = [{
    files: own.files,
    oversized: [...own.oversized, ...added.filter((path) => git.tracked.has(path))],
    // A repository that is no submodule would be committed as a link to nowhere.
    undelivered: added.filter((path) => !git.tracked.has(path)),
  }];
  for (const path of new Set([...declared, ...moved.keys()])) {
    if (stat(join(git.workspace, path))?.isDirectory()) {
      parts.push(await inSubmodule(git, path, moved.get(path)));
    }
  }
  return {
    files: parts.flatMap(({ files }) => files),
    oversized: parts.flatMap(({ oversized }) => oversized),
    undelivered: parts.flatMap(({ undelivered }) => undelivered),
    obstacle: parts.find(({ obstacle }) => obstacle)?.obstacle,
  };
}

/** The working tree against a commit. */
export const changeSince =
  ({ git, policy, tree }: Workspace, commit: string): ChangeSource => async () => {
    // What an installer made is no part of a change, even if nobody told git to ignore it.
    const isInstalled = ({ path, oldMode }: GitDifference) =>
      !isFileMode(oldMode) &&
      foldersAbove(path).some((folder) =>
        (DEPENDENCY_FOLDER.test(folder) || CACHE_FOLDER.test(folder)) &&
        tree.ignoredFolderOf(folder)
      );
    const differences = await differencesSince(
      git,
      commit,
      (difference) => isVisible(policy.guardOf(difference.path)) && !isInstalled(difference),
    );
    // git keeps no empty folder, so one that holds only new files is new.
    const created = differences.files.filter(({ old }) => !old);
    return {
      ...differences,
      newFolders: [...new Set(created.flatMap(({ path }) => foldersAbove(path)))],
      oldTree: hashOf(commit),
    };
  };
