import { join } from "node:path";
import { isWithin } from "../base/mod.ts";
import {
  type Guard,
  type LivePolicy,
  PathPolicy,
  realPath,
  type Rules,
  STORE_NAMES,
} from "../config/mod.ts";
import type { Git } from "../git/mod.ts";
import { Tree } from "./tree.ts";

/** A folder's files, and what may be done to them. */
export interface Workspace {
  git: Git;
  policy: PathPolicy;
  tree: Tree;
}

/** A workspace with its rules, as they were at one moment. */
export interface Project extends Rules, Workspace {}

/** There the queue outlives `git clean`, a move of the repository, and any one worktree. */
export const queueFolderIn = (git: Git): string | undefined =>
  git.top && join(git.folders.at(-1) ?? "", "terra");

function literalGuardsOf({ places, programs, keyInProject }: Rules, git: Git): Map<string, Guard> {
  const { workspace, home } = places;
  const guards = new Map<string, Guard>();
  const runByGit = [
    git.pathSetting("core.hookspath", home),
    ...git.includedFiles(home),
  ];
  for (const path of runByGit) {
    const isInside = path && path !== workspace && isWithin(path, workspace);
    if (isInside) guards.set(realPath(path, workspace).real, "git");
  }
  for (const path of programs) guards.set(path, "protected");
  const queue = queueFolderIn(git);
  if (queue && !places.isolation) guards.set(queue, "hidden");
  if (keyInProject) guards.set(join(workspace, ".terra/config.toml"), "hidden");
  return guards;
}

/** It starts nothing and writes nothing. */
export function surveyWorkspace(rules: Rules, git: Git, live?: LivePolicy): Project {
  const { places, constitution } = rules;
  const settings = {
    ...places,
    ...constitution.sandbox,
    protected: constitution.protected_paths.map(({ path }) => path),
    stores: STORE_NAMES,
    tracked: git.tracked,
    repository: git.top ? [git.top, ...git.folders, ...git.borrowedObjects()] : [],
    literalGuards: literalGuardsOf(rules, git),
  };
  const policy = new PathPolicy(settings, live);
  return { ...rules, git, policy, tree: new Tree(policy, git) };
}
