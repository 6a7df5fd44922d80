import { readdirSync } from "node:fs";
import { join } from "node:path";
import { isWithin, stat } from "../../base/mod.ts";
import { type PathPolicy, realPath } from "../../config/mod.ts";

/** Whether a file may be put before the model unasked. */
export type MayRead = (path: string) => boolean;

/** A clone's file, wherever its links lead, must be in the workspace and not hidden. */
export const inProject = (policy: PathPolicy): MayRead => (path) => {
  const { real, guard, type } = policy.describe(path);
  const isOpen = !guard || guard === "protected" || (guard === "terra" && real.endsWith(".md"));
  return type === "file" && isWithin(real, policy.workspace) && isOpen;
};

export const isFile: MayRead = (path) => realPath(path, "/").info?.isFile() ?? false;

export const namesIn = (folder: string): string[] =>
  stat(`${folder}/.`)?.isDirectory() ? readdirSync(folder).sort() : [];

/** The first file in `folder` with one of these names, in any letter case. */
export function findNamed(folder: string, names: string[], mayRead: MayRead): string | undefined {
  const present = namesIn(folder);
  const matches = names.flatMap((wanted) =>
    present.filter((name) => name.toLowerCase() === wanted)
  );
  return matches.map((name) => join(folder, name)).find(mayRead);
}
