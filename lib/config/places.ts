import * as fs from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { hashOf, invalid, isWithin, stat } from "../base/mod.ts";
import { mainWorkspaceOf } from "./worktrees.ts";

/** A checkout of Terra's own, which stands in for the user's. */
export interface Isolation {
  /** It holds the checkout, and all else that goes when the checkout does. */
  folder: string;
  /**
   * The top folders of the checkout and of the user's. Where it can, the sandbox shows the first at
   * the second's path.
   */
  top: string;
  origin: string;
  /** The user's git objects. */
  readonly objects: string;
  /**
   * Large ignored folders of the user's, relative to `origin`, which the checkout has as layers or
   * copies.
   */
  readonly borrowed: readonly string[];
  /** For where they cannot be layers. `isMounted` says that commands see the user's path. */
  copyBorrowed(isMounted: boolean): Promise<void>;
}

/** Where everything lives. All are real, absolute paths. */
export interface Places {
  cwd: string;
  workspace: string;
  home: string;
  terraHome: string;
  /** The workspace's `.terra`. */
  project: string;
  /** Names this workspace's files under `terraHome`. */
  id: string;
  /** The workspace is home or `/`. */
  unsafe: boolean;
  /**
   * In a linked worktree: the main one, which holds the repository's memory, trust, grants and
   * queue.
   */
  main?: Places;
  isolation?: Isolation;
}

const realOrSame = (path: string): string =>
  fs.existsSync(path) ? fs.realpathSync(path) : join(realOrSame(dirname(path)), basename(path));

export function findPlaces(folder: string, env = process.env): Places {
  if (!fs.statSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
    throw invalid(`${folder} is not a folder. Give one that exists.`);
  }
  const cwd = fs.realpathSync(folder);
  const home = realOrSame(resolve(env.HOME || homedir()));
  const terraHome = realOrSame(resolve(env.TERRA_HOME || join(home, ".terra")));
  const workspace = findWorkspace(cwd, [terraHome, join(home, ".terra")]);
  const project = join(workspace, ".terra");
  const unsafe = isWithin(home, workspace);
  if (!unsafe && stat(project)?.isSymbolicLink()) {
    throw invalid(`${project} is a link, which could point Terra's stores anywhere. Remove it.`);
  }
  const at = (place: string) => ({
    home,
    terraHome,
    workspace: place,
    project: join(place, ".terra"),
    id: hashOf(place).slice(0, 16),
  });
  const main = unsafe ? undefined : mainWorkspaceOf(workspace);
  const isUsable = main && !isWithin(home, main) && !stat(join(main, ".terra"))?.isSymbolicLink();
  return {
    cwd,
    ...at(workspace),
    unsafe,
    ...(isUsable && { main: { cwd: main, ...at(main), unsafe } }),
  };
}

/** A file of rules in `.terra/`. A linked worktree that lacks it has the main one's. */
export const ruleFile = (places: Places, name: string): string =>
  join(ruleOwner(places, name).project, name);

/** The workspace whose file of that name is in force. */
export function ruleOwner(places: Places, name: string): Places {
  const { main } = places;
  return main && !stat(join(places.project, name)) && stat(join(main.project, name))
    ? main
    : places;
}

function findWorkspace(cwd: string, notProjects: string[]): string {
  let repository: string | undefined;
  for (let folder = cwd; folder !== "/"; folder = dirname(folder)) {
    const project = join(folder, ".terra");
    const info = stat(project);
    // Another user's folder, as /tmp/.terra might be, must not capture the projects below it.
    if (info && !notProjects.includes(project) && (folder === cwd || info.uid === stat(cwd)?.uid)) {
      // Nor must stores that one run in a parent folder left behind capture a repository.
      const configured = stat(join(project, "constitution.toml")) ||
        stat(join(project, "config.toml"));
      if (configured || !repository) return folder;
    }
    if (!repository && stat(join(folder, ".git"))) repository = folder;
  }
  return repository ?? cwd;
}
