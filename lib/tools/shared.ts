import * as z from "zod";
import { type JudgedFile, Masker, TerraError, type ToolOutput, unifiedDiff } from "../base/mod.ts";
import type { Tree } from "../workspace/mod.ts";

export const pathInput = z.string().min(1).refine(
  (path) => !path.includes("\0") && path.length < 4096,
  "not a possible path",
);

export const isBinary = (content: Buffer): boolean => content.subarray(0, 8000).includes(0);

/** Writes `after`, and reports the difference between the real bytes. */
export function save(file: JudgedFile, before: Buffer | undefined, after: Buffer, done: string): ToolOutput {
  if (after.includes(Masker.MARK) && !before?.includes(Masker.MARK)) {
    throw new TerraError(
      `The text has "${Masker.MARK}", which stands for a secret and would replace it. Edit around that place.`,
    );
  }
  if (before?.equals(after)) return { text: `${file.shown} already has that content.`, summary: "unchanged" };
  file.write(after);
  const diff = unifiedDiff(before, after);
  const lines = (sign: string) => diff.split("\n").filter((line) => line[0] === sign).length;
  return { text: `${done} ${file.shown}.`, summary: `+${lines("+")} -${lines("-")}`, diff };
}

/** The searchable files at or below a judged path, relative to the workspace. */
export function filesAt(place: JudgedFile, tree: Tree): string[] {
  if (place.type === "missing") throw new TerraError(`There is no ${place.shown}. Find it with glob.`);
  if (place.shown.startsWith("/")) {
    throw new TerraError(`${place.shown} is outside the workspace. Use read_file or bash there.`);
  }
  return place.type === "folder" ? tree.visibleFiles(place.shown === "." ? "" : place.shown) : [place.shown];
}
