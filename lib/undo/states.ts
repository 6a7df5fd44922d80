import { readlinkSync, type Stats } from "node:fs";
import { codeOf, foldersAbove, stat } from "../base/mod.ts";
import { nameFrom, nativePath, readFile, type Version } from "../workspace/mod.ts";

/** Larger files are saved only within a budget, and a proof does not read them. */
export const FILE_LIMIT = 10_000_000;
export const LARGEST_SAVED = 100_000_000;

/**
 * What is at a path, as text that is equal when the things are: `` for nothing, `file:MODE:HASH`,
 * `folder:MODE`, `link:TARGET`, or `opaque:SIZE:MTIME` for what is too large or cannot be read.
 */
export type State = string;

export interface Change {
  path: string;
  before: State;
  after: State;
}

export const kindOf = (state: State) =>
  state.slice(0, Math.max(0, state.indexOf(":"))) as "" | "file" | "folder" | "link" | "opaque";
export const modeOf = (state: State): number => parseInt(state.split(":")[1] ?? "", 8);
export const hashIn = (state: State): string => state.slice(state.lastIndexOf(":") + 1);
export const fileState = (mode: number, hash: string): State =>
  `file:${(mode & 0o7777).toString(8)}:${hash}`;
export const opaqueState = ({ size, mtimeMs }: Stats): State => `opaque:${size}:${mtimeMs}`;
export const folderState = (mode: number): State => `folder:${(mode & 0o7777).toString(8)}`;

export function stateOfVersion(
  version: Version | undefined,
  keep: (content: Buffer) => string,
): State {
  if (!version) return "";
  const { content, mode } = version;
  return mode === "link" ? `link:${content}` : fileState(mode, keep(content));
}

/** Whether the user would call it a changed file. */
export const touchesFile = ({ before, after }: Change): boolean =>
  [before, after].some((state) => state !== "" && kindOf(state) !== "folder");

/**
 * Reads the state at a real path. `keep` stores a file's content and returns its hash, unless there
 * is no room.
 */
export function stateAt(
  real: string,
  keep: (content: Buffer) => string | undefined,
  info: Stats | undefined = stat(nativePath(real)),
): State {
  if (!info) return "";
  if (info.isDirectory()) return folderState(info.mode);
  let content: Buffer | undefined;
  try {
    if (info.isSymbolicLink()) return `link:${nameFrom(readlinkSync(nativePath(real), "buffer"))}`;
    if (!info.isFile() || info.size > LARGEST_SAVED) return opaqueState(info);
    content = readFile(real);
  } catch (error) {
    return codeOf(error) === "ENOENT" ? "" : opaqueState(info);
  }
  if (!content) return "";
  const hash = keep(content);
  return hash ? fileState(info.mode, hash) : opaqueState(info);
}

/** Below a link or a file there is nothing, whatever the link leads to. */
export function statInside(workspace: string, path: string): Stats | undefined {
  const statOf = (inner: string) => stat(nativePath(`${workspace}/${inner}`));
  return foldersAbove(path).every((folder) => statOf(folder)?.isDirectory())
    ? statOf(path)
    : undefined;
}

/** Of one path's steps, those with nothing of the user's between them are one step. */
export function joinSteps(steps: readonly Change[]): Change[] {
  const joined: Change[] = [];
  for (const { path, before, after } of steps) {
    const last = joined.at(-1);
    if (last?.after === before) last.after = after;
    else joined.push({ path, before, after });
  }
  return joined.filter(({ before, after }) => before !== after);
}

/**
 * Each path's first `before` and last `after`. One that ended as it began counts if the user's edit
 * went on the way.
 */
export function netChanges(changes: readonly Change[]): Change[] {
  const net = [...Map.groupBy(changes, ({ path }) => path).values()].flatMap((steps) => {
    const joined = joinSteps(steps);
    const [first, last] = [joined[0], joined.at(-1)];
    if (!first || !last) return [];
    return first.before === last.after ? last : { ...last, before: first.before };
  });
  return net.sort((a, b) => a.path < b.path ? -1 : 1);
}
