import { readFileSync, readlinkSync, symlinkSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import { foldersAbove, stat } from "../base/mod.ts";
import { inFolderOf, replace, writeFile } from "./files.ts";
import { nativePath } from "./names.ts";

/** What is at a path, as bytes. */
export interface Version {
  /** A link's is its target. */
  content: Buffer;
  mode: number | "link";
}

/** A file that differs between two trees. A missing side means that it is not there. */
export interface ChangedFile {
  path: string;
  old: Version | undefined;
  now: Version | undefined;
}

const isExecutable = (mode: Version["mode"]) => mode === "link" ? mode : (mode & 0o100) !== 0;

/** As git compares: of the mode, only whether it runs. */
export function sameVersion(one: Version | undefined, other: Version | undefined): boolean {
  if (!one || !other) return one === other;
  return isExecutable(one.mode) === isExecutable(other.mode) && one.content.equals(other.content);
}

/** Below a link there is nothing, whatever the link leads to. */
export function versionBelow(root: string, path: string): Version | undefined {
  const infoOf = (inner: string) => stat(nativePath(join(root, inner)));
  if (!foldersAbove(path).every((folder) => infoOf(folder)?.isDirectory())) return undefined;
  const info = infoOf(path);
  const native = nativePath(join(root, path));
  if (info?.isSymbolicLink()) return { content: readlinkSync(native, "buffer"), mode: "link" };
  return info?.isFile() ? { content: readFileSync(native), mode: info.mode & 0o7777 } : undefined;
}

export function putVersion(real: string, version: Version | undefined): void {
  if (!version) inFolderOf(real, (pinned) => unlinkSync(nativePath(pinned)));
  else if (version.mode !== "link") writeFile(real, version.content, version.mode);
  else replace(real, (temporary) => symlinkSync(version.content, temporary));
}
