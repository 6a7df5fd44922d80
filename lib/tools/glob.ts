import { basename, relative } from "node:path";
import * as z from "zod";
import { count, defineTool, type Tool } from "../base/mod.ts";
import type { Tree } from "../workspace/mod.ts";
import { filesAt, pathInput } from "./shared.ts";

export const glob = (tree: Tree): Tool =>
  defineTool({
    name: "glob",
    description: "List files by a pattern such as src/**/*.ts. Without a slash it matches names at any depth.",
    input: z.object({ pattern: z.string().min(1).max(1000), path: pathInput.optional() }),
    action: ({ path = "." }) => ({ kind: "read", path }),
    subject: ({ pattern }) => pattern,
    run({ pattern }, context) {
      const folder = context.file();
      const matcher = new Bun.Glob(pattern.replace(/^\.\//, ""));
      const judged = (real: string) =>
        pattern[0] === "/" ? real : pattern.includes("/") ? real.slice(folder.real.length + 1) : basename(real);
      const found = filesAt(folder, tree).map((path) => tree.absolute(path)).filter((real) =>
        matcher.match(judged(real))
      )
        .map((real) => relative(tree.policy.settings.cwd, real));
      return { text: found.join("\n") || "No files match.", summary: count(found.length, "file") };
    },
  });
