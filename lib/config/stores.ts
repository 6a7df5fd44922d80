import * as fs from "node:fs";
import { join } from "node:path";
import { invalid, messageOf, stat } from "../base/mod.ts";
import type { Places } from "./places.ts";

/** Entries of `.terra/` that start with one of these are stores, which never leave this machine. */
export const STORE_NAMES = [
  "memory.db",
  "pointers.toml",
  "audit.db",
  "tasks.db",
  "sessions",
  "artifacts",
];

/**
 * The workspace that holds one of the repository's stores. A worktree that has its own from before
 * keeps it.
 */
export const storeOwner = (places: Places, store: string): Places =>
  places.main && !stat(join(storeFolder(places), store)) ? places.main : places;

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
