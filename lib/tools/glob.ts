import { basename, relative } from "node:path";
import * as z from "zod";
import { count, listed, PATH_ALIASES, renaming, stat } from "../base/mod.ts";
import { defineTool, type Tool } from "../executor/mod.ts";
import type { Tree } from "../workspace/mod.ts";
import { filesAt, globMatcher, pathInput } from "./shared.ts";

export const glob = (tree: Tree): Tool =>
  defineTool({
    name: "glob",
    description:
      "List files by a pattern such as src/**/*.ts. Without a slash it matches names at any depth.",
    input: z.object({ pattern: z.string().min(1).max(1000), path: pathInput.optional() }),
    translate: renaming({ pattern: ["glob"], path: PATH_ALIASES }),
    action: ({ path = "." }) => ({ kind: "read", path }),
    subject: ({ pattern }) => pattern,
    run({ pattern }, context) {
      const folder = context.file();
      const { policy } = tree;
      const shown = (real: string) => relative(policy.settings.cwd, real);
      const all = filesAt(folder, tree).map((path) => tree.absolute(path));
      const found = all.filter(globMatcher(pattern, folder.real)).map(shown);
      // A link is named if the pattern spells it out, or if it may explain an empty answer.
      const named = new Set(pattern.split("/"));
      const links = all.filter((real) => found.length === 0 || named.has(basename(real)))
        .filter((real) => stat(real)?.isSymbolicLink() && policy.describe(real).type === "folder")
        .map(shown);
      const note = links.length > 0
        ? `\n[Links to folders are not followed: ${listed(links, 5)}. Give one as path.]`
        : "";
      return {
        text: (found.join("\n") || "No files match.") + note,
        summary: count(found.length, "file"),
      };
    },
  });
