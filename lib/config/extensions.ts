import { existsSync, readdirSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { invalid, isRecord, readJson, stat } from "../base/mod.ts";
import type { Places } from "./places.ts";
import { withPrograms, workspaceFiles } from "./programs.ts";
import type { Trust } from "./trust.ts";

const MOST_FILES = 20_000;
const MANIFEST = "extension.json";

export interface ExtensionFolder {
  folder: string;
  source: "--ext" | "project" | "user";
}

/** The folders below `parent` that hold a file called `manifest`. */
export const foldersWith = (parent: string, manifest: string): string[] =>
  (stat(parent) ? readdirSync(parent) : []).sort().map((name) => join(parent, name))
    .filter((folder) => stat(join(folder, manifest)));

function commandOf(manifest: string): string[] {
  try {
    const fields = readJson(manifest);
    return isRecord(fields)
      ? [fields.exec, fields.args].flat().filter((word) => typeof word === "string")
      : [];
  } catch {
    // Such a program does not start, and the host says why.
    return [];
  }
}

/**
 * What a manifest's program is made of in the workspace: its folder, where its links lead, and the
 * files that it names.
 */
export function programPaths(manifest: string, workspace: string): string[] {
  const folder = realpathSync(dirname(manifest));
  const inside = (path: string) => `${path}/`.startsWith(`${workspace}/`);
  const links =
    (inside(folder) ? readdirSync(folder, { recursive: true, withFileTypes: true }) : [])
      .filter((entry) => entry.isSymbolicLink()).map((entry) => join(entry.parentPath, entry.name));
  const named = workspaceFiles(commandOf(manifest).map((word) => resolve(folder, word)), workspace);
  return [folder, ...links.filter(existsSync).map((link) => realpathSync(link)), ...named].filter(
    inside,
  );
}

/** What trust in a project's extensions covers: all their files. */
export function trustedExtensions({ project, workspace, unsafe }: Places): string {
  const parent = join(project, "extensions");
  const folders = unsafe || !stat(parent)?.isDirectory() ? [] : foldersWith(parent, MANIFEST);
  const paths = folders.flatMap((folder) => programPaths(join(folder, MANIFEST), workspace))
    .flatMap((path) =>
      stat(path)?.isDirectory()
        ? readdirSync(path, { recursive: true }).map((name) => join(path, `${name}`))
        : [path]
    );
  if (paths.length > MOST_FILES) {
    throw invalid(
      `${parent} holds more than ${MOST_FILES} files. Move the extension, and install it: terra ext add DIR`,
    );
  }
  return withPrograms(
    folders.map((folder) => realpathSync(folder)).join("\n"),
    workspaceFiles(paths, workspace),
  );
}

/**
 * In order of precedence, the first of each folder name. `untrusted` says that the project has
 * some which wait for `terra trust`.
 */
export function findExtensions(
  places: Places,
  trust: Trust,
  named: readonly string[] = [],
): { found: ExtensionFolder[]; untrusted: boolean } {
  const missing = named.find((folder) => !stat(join(folder, MANIFEST)));
  if (missing !== undefined) {
    throw invalid(`${missing} has no ${MANIFEST}. Give --ext an extension's folder.`);
  }
  const content = trustedExtensions(places);
  const trusted = content !== "" && trust.covers("extensions", content);
  const from = (source: ExtensionFolder["source"], folders: readonly string[]) =>
    folders.map((folder) => ({ folder, source }));
  const all = [
    ...from("--ext", named),
    ...from("project", trusted ? foldersWith(join(places.project, "extensions"), MANIFEST) : []),
    ...from("user", foldersWith(join(places.terraHome, "extensions"), MANIFEST)),
  ];
  const found = all.filter(({ folder, source }, at) =>
    source === "--ext" ||
    all.findIndex((other) => basename(other.folder) === basename(folder)) === at
  );
  return { found, untrusted: content !== "" && !trusted };
}
