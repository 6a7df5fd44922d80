import * as fs from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { hashOf, invalid, isWithin, messageOf, stat } from "../base/mod.ts";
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

/** Entries of `.terra/` that start with one of these are stores, which never leave this machine. */
export const STORE_NAMES = [
  "memory.db",
  "pointers.toml",
  "audit.db",
  "tasks.db",
  "sessions",
  "artifacts",
];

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

/**
 * The workspace that holds one of the repository's stores. A worktree that has its own from before
 * keeps it.
 */
export const storeOwner = (places: Places, store: string): Places =>
  places.main && !stat(join(storeFolder(places), store)) ? places.main : places;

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

export function isWritable(path: string): boolean {
  try {
    fs.accessSync(path, fs.constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

/**
 * Where this workspace's stores are, or would be made: `.terra/`, unless the checkout is read-only.
 */
export function storeFolder(places: Places): string {
  const local = !places.unsafe &&
    isWritable(stat(places.project) ? places.project : places.workspace);
  return local ? places.project : join(places.terraHome, "projects", places.id);
}

/** Makes the folder of the stores, and refuses any store that a clone could have brought. */
export function prepareStores(places: Places, tracked: Iterable<string>): string {
  const isStore = (name: string) =>
    STORE_NAMES.some((store) => name.toLowerCase().startsWith(store));
  for (const path of tracked) {
    if (path.slice(0, 7).toLowerCase() !== ".terra/" || !isStore(path.slice(7))) continue;
    throw invalid(
      `git tracks ${path}, and Terra accepts no memory or history from a clone. ` +
        `If it is your own, keep it with: git rm --cached ${path} (without --cached, git deletes it, which suits a clone's)`,
    );
  }
  const folder = storeFolder(places);
  for (const path of [places.terraHome, folder]) {
    try {
      fs.mkdirSync(path, { recursive: true, mode: path === places.project ? 0o755 : 0o700 });
      fs.accessSync(path, fs.constants.W_OK);
    } catch (error) {
      throw invalid(
        `Cannot write to ${path} (${
          messageOf(error)
        }). Make it writable, or set TERRA_HOME elsewhere.`,
      );
    }
  }
  const entries = fs.readdirSync(folder, { withFileTypes: true });
  const link = entries.find((entry) => isStore(entry.name) && entry.isSymbolicLink());
  if (link) {
    throw invalid(
      `${join(folder, link.name)} is a link, and Terra accepts no linked store. Remove it.`,
    );
  }
  if (!entries.some(({ name }) => name === ".gitignore")) {
    const patterns = [".gitignore", ...STORE_NAMES.map((name) => `${name}*`)];
    fs.writeFileSync(
      join(folder, ".gitignore"),
      patterns.map((pattern) => `/${pattern}\n`).join(""),
    );
  }
  return folder;
}
