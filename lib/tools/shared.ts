import * as z from "zod";
import { type JudgedFile, TerraError } from "../base/mod.ts";
import type { Tree } from "../workspace/mod.ts";

export const pathInput = z.string().min(1).refine(
  (path) => !path.includes("\0") && path.length < 4096,
  "not a possible path",
);

/** The searchable files at or below a judged path, relative to the workspace. */
export function filesAt(place: JudgedFile, tree: Tree): string[] {
  if (place.type === "missing") throw new TerraError(`There is no ${place.shown}. Find it with glob.`);
  if (place.shown.startsWith("/")) {
    throw new TerraError(`${place.shown} is outside the workspace. Use read_file or bash there.`);
  }
  return place.type === "folder" ? tree.visibleFiles(place.shown === "." ? "" : place.shown) : [place.shown];
}
