import { hash } from "node:crypto";
import * as fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { codeOf, invalid, messageOf } from "../errors.ts";

const MB = 1024 * 1024;

export const hashOf = (content: string | Uint8Array): string => hash("sha256", content, "hex");

export const isWithin = (path: string, folder: string): boolean =>
  path.startsWith(folder) &&
  (path.length === folder.length || path[folder.length] === "/" || folder === "/");

/** Of a relative path, outermost first. */
export const foldersAbove = (path: string): string[] =>
  [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));

/** `lstat`, with `undefined` for whatever cannot be reached. */
export function stat(path: string | Buffer): fs.Stats | undefined {
  try {
    return fs.lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** Every path below `folder`, relative to it, parents first. It follows no link. */
export function pathsBelow(folder: string): string[] {
  const paths = stat(folder) ? fs.readdirSync(folder).sort() : [];
  for (const path of paths) {
    if (!stat(join(folder, path))?.isDirectory()) continue;
    for (const name of fs.readdirSync(join(folder, path)).sort()) paths.push(join(path, name));
  }
  return paths;
}

/**
 * A UTF-8 file that a person wrote, without its BOM and with LF line ends. `undefined` if it is
 * missing.
 */
export function readText(path: string, maxMegabytes = 1): string | undefined {
  try {
    const info = fs.statSync(path);
    if (!info.isFile()) throw new Error("it is not a regular file");
    if (info.size > maxMegabytes * MB) {
      throw new Error(`it is larger than the limit of ${maxMegabytes} MB`);
    }
    return new TextDecoder("utf-8", { fatal: true }).decode(fs.readFileSync(path)).replace(
      /\r\n?/g,
      "\n",
    );
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return undefined;
    const cause = error instanceof TypeError
      ? "it is not UTF-8. Save it as UTF-8"
      : messageOf(error);
    throw invalid(`Cannot read ${path}: ${cause}.`);
  }
}

/** A JSON file that a person wrote. `undefined` if it is missing. */
export function readJson(path: string): unknown {
  const text = readText(path);
  try {
    return text === undefined ? undefined : JSON.parse(text);
  } catch (error) {
    throw invalid(`${path} is not JSON (${messageOf(error)}). Mend it.`);
  }
}

/**
 * The name is fixed by the target's, so that what a kill leaves behind can be found and removed.
 */
export const tempSibling = (path: string): string =>
  join(dirname(path), `.terra-${hashOf(basename(path)).slice(0, 12)}.tmp`);

/** Replaces one of Terra's own files: a reader sees the old content or the new, never a part. */
export function writeAtomic(path: string, content: string | Uint8Array, mode = 0o600): void {
  const temporary = `${path}.${process.pid}.tmp`;
  fs.mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  fs.rmSync(temporary, { force: true });
  try {
    fs.writeFileSync(temporary, content, { mode, flag: "wx" });
    fs.renameSync(temporary, path);
  } catch (error) {
    fs.rmSync(temporary, { force: true });
    throw error;
  }
}

/** For Terra's own temporary folders. */
export function removeTree(folder: string): void {
  try {
    fs.rmSync(folder, { recursive: true, force: true });
  } catch {
    // A build may leave read-only folders. `chmod -R` follows no link.
    Bun.spawnSync(["/bin/sh", "-c", 'chmod -R u+rwX "$0"; rm -rf "$0"', folder], {
      env: {},
      stderr: "ignore",
    });
  }
}

/** Of absolute paths, those that lie in none of the others, in order. */
export function outermost(paths: Iterable<string>): string[] {
  const kept: string[] = [];
  for (const path of [...new Set(paths)].sort()) {
    if (!kept.some((folder) => isWithin(path, folder))) kept.push(path);
  }
  return kept;
}
