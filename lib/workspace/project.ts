import { join } from "node:path";
import { isWithin } from "../base/mod.ts";
import { PathPolicy, type Rules, STORE_NAMES } from "../config/mod.ts";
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

/** It starts nothing and writes nothing. */
export function surveyWorkspace(
  { places, constitution, programs, keyInProject }: Rules,
  git: Git,
): Workspace {
  const policy = new PathPolicy({
    ...places,
    ...constitution.sandbox,
    protected: constitution.protected_paths.map(({ path }) => path),
    stores: STORE_NAMES,
    tracked: git.tracked,
  });
  const runByGit = [
    git.pathSetting("core.hookspath", places.home),
    git.pathSetting("include.path", places.home, git.folders.at(-1)),
  ];
  for (const path of runByGit) {
    if (path && path !== places.workspace && isWithin(path, places.workspace)) {
      policy.guard(policy.absolute(path), "git");
    }
  }
  for (const path of programs) policy.guard(path, "protected");
  if (keyInProject) policy.guard(join(places.workspace, ".terra/config.toml"), "hidden");
  return { git, policy, tree: new Tree(policy, git) };
}
