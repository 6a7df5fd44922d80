import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { isWithin, stat } from "../base/mod.ts";
import { commandsOf } from "./commands.ts";
import { ECOSYSTEMS } from "./ecosystems.ts";
import type { PackageFolder } from "./package_folder.ts";

export interface Package {
  folder: string;
  kinds: string[];
  testCommand: string | undefined;
}

/** Gives the text at a path that is relative to the workspace. */
export type TreeReader = (path: string) => string | undefined;

export const readerOf = (workspace: string): TreeReader => (path) => {
  const info = stat(join(workspace, path));
  if (info?.isSymbolicLink()) return "";
  return info?.isFile() && info.size < 1_000_000
    ? readFileSync(join(workspace, path), "utf8")
    : info?.isFile()
    ? ""
    : undefined;
};

const withoutBom = (text: string | undefined) => text?.replace(/^\ufeff/, "");

/** `path` is relative to the workspace, and `.` for its top. */
export function packageFolder(
  workspace: string,
  path: string,
  readTree = readerOf(workspace),
): PackageFolder {
  const read = (name: string) =>
    join(path, name).startsWith("..") ? undefined : withoutBom(readTree(join(path, name)));
  const ways = Array.from({ length: path.split("/").length + 1 }, (_, up) => "../".repeat(up));
  return {
    read,
    find: (name) => ways.map((up) => up + name).find((way) => read(way) !== undefined),
    list: (name) =>
      stat(join(workspace, path, name))?.isDirectory()
        ? readdirSync(join(workspace, path, name)).sort()
        : [],
  };
}

/** The nearest package at or above `from` that has tests; failing that, the nearest package. */
export function findPackage(from: string, workspace: string): Package | undefined {
  let nearest: Package | undefined;
  for (let folder = from; isWithin(folder, workspace); folder = dirname(folder)) {
    const present = ECOSYSTEMS.filter(({ manifests }) =>
      manifests.some((name) => stat(join(folder, name)))
    );
    if (present.length > 0) {
      const [testCommand] =
        commandsOf(packageFolder(workspace, relative(workspace, folder) || ".")).tests;
      const found = { folder, kinds: present.map(({ name }) => name), testCommand };
      if (testCommand) return found;
      nearest ??= found;
    }
    if (folder === "/") break;
  }
  return nearest;
}
