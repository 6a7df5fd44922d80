import { readdirSync, realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import { readText, stat } from "../disk/mod.ts";
import { invalid, isRecord, parseJson } from "../types/mod.ts";
import type { Places } from "./places.ts";
import { withPrograms, workspaceFiles } from "./programs.ts";
import type { Trust } from "./trust.ts";

const MOST_FILES = 20_000;

export interface ExtensionFolder {
  folder: string;
  source: "--ext" | "project" | "user";
}

/** The folders below `parent` that hold a file called `manifest`. */
export const foldersWith = (parent: string, manifest: string): string[] =>
  (stat(parent) ? readdirSync(parent) : []).sort().map((name) => join(parent, name))
    .filter((folder) => stat(join(folder, manifest)));

/** The files of the workspace, outside the extension's own folder too, that its command names. */
export function filesNamedBy(folder: string, workspace: string): string[] {
  const manifest = parseJson(readText(join(folder, "extension.json")) ?? "");
  const words = isRecord(manifest) ? [manifest.exec, manifest.args ?? []].flat() : [];
  return workspaceFiles(words.map((word) => resolve(folder, String(word))), workspace);
}

/** What trust in a project's extensions covers: all their files, and the programs that they name. */
export function trustedExtensions({ project, workspace, unsafe }: Places): string {
  const parent = join(project, "extensions");
  const folders = unsafe || !stat(parent)?.isDirectory() ? [] : foldersWith(parent, "extension.json");
  // Python writes its cache beside the source, so Terra starts it with that switched off.
  const own = folders.flatMap((folder) =>
    readdirSync(folder, { recursive: true }).map((name) => join(folder, `${name}`))
  );
  if (own.length > MOST_FILES) {
    throw invalid(
      `${parent} holds more than ${MOST_FILES} files. Move the extension, and install it: terra ext add DIR`,
    );
  }
  const files = workspaceFiles([...own, ...folders.flatMap((folder) => filesNamedBy(folder, workspace))], workspace);
  return withPrograms(folders.map((folder) => realpathSync(folder)).join("\n"), files);
}

/** In order of precedence. `untrusted` says that the project has some, which wait for `terra trust`. */
export function findExtensions(
  places: Places,
  trust: Trust,
  named: readonly string[] = [],
): { found: ExtensionFolder[]; untrusted: boolean } {
  const missing = named.find((folder) => !stat(join(folder, "extension.json")));
  if (missing !== undefined) throw invalid(`${missing} has no extension.json. Give --ext an extension's folder.`);
  const content = trustedExtensions(places);
  const trusted = content !== "" && trust.covers("extensions", content);
  const from = (source: ExtensionFolder["source"], folders: readonly string[]) =>
    folders.map((folder) => ({ folder: realpathSync(folder), source }));
  return {
    found: [
      ...from("--ext", named),
      ...from("project", trusted ? foldersWith(join(places.project, "extensions"), "extension.json") : []),
      ...from("user", foldersWith(join(places.terraHome, "extensions"), "extension.json")),
    ],
    untrusted: content !== "" && !trusted,
  };
}
