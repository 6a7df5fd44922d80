import { basename } from "node:path";
import * as z from "zod";
import { TerraError } from "../base/mod.ts";
import type { JudgedFile } from "../executor/mod.ts";
import type { Tree } from "../workspace/mod.ts";

export const pathInput = z.string().min(1).refine(
  (path) => !path.includes("\0") && path.length < 4096,
  "not a possible path",
);

/** The searchable files at or below a judged path, relative to the workspace. */
export function filesAt(place: JudgedFile, tree: Tree): string[] {
  if (place.type === "missing") {
    throw new TerraError(`There is no ${place.shown}. Find it with glob.`);
  }
  if (place.shown.startsWith("/")) {
    throw new TerraError(`${place.shown} is outside the workspace. Use read_file or bash there.`);
  }
  return place.type === "folder"
    ? tree.visibleFiles(place.shown === "." ? "" : place.shown)
    : [place.shown];
}

/**
 * Tests real paths below `folder`. A pattern without a slash goes by the name alone, and one that
 * starts with `!` excludes. Brackets are a range, and also stand for themselves, as in
 * `app/[id]/page.tsx`.
 */
export function globMatcher(pattern: string, folder: string): (real: string) => boolean {
  if (pattern.startsWith("!")) {
    const excluded = globMatcher(pattern.slice(1), folder);
    return (real) => !excluded(real);
  }
  // An accent is one character or two, by the system that wrote the name.
  const bare = pattern.normalize().replace(/^\.\//, "");
  const globs = [...new Set([bare, bare.replace(/(?<!\\)[[\]]/g, "\\$&")])].map((one) =>
    new Bun.Glob(one)
  );
  return (real) => {
    const below = pattern.includes("/") ? real.slice(folder.length + 1) : basename(real);
    const path = (pattern.startsWith("/") ? real : below).normalize();
    return globs.some((glob) => glob.match(path));
  };
}
