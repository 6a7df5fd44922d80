import { relative } from "node:path";
import * as z from "zod";
import { count, defineTool, messageOf, stat, TerraError, type Tool } from "../base/mod.ts";
import { FILE_LIMIT, nativePath, readFile, shownText, type Tree } from "../workspace/mod.ts";
import { filesAt, pathInput } from "./shared.ts";

const MOST_MATCHES = 300;
const TIME_LIMIT_MS = 20_000;

function compile(pattern: string): RegExp {
  try {
    return new RegExp(pattern.replace(/^\(\?i\)/, ""), pattern.startsWith("(?i)") ? "gim" : "gm");
  } catch (error) {
    throw new TerraError(`${messageOf(error)}. Escape special characters with a backslash.`);
  }
}

function* matchingLines(text: string, pattern: RegExp): Generator<string> {
  let line = 1;
  let counted = 0;
  pattern.lastIndex = 0;
  for (let match = pattern.exec(text); match && match.index < text.length; match = pattern.exec(text)) {
    for (let at = text.indexOf("\n", counted); at >= 0 && at < match.index; at = text.indexOf("\n", counted)) {
      line++, counted = at + 1;
    }
    const end = (text.indexOf("\n", counted) + 1 || text.length + 1) - 1;
    const from = Math.max(counted, match.index - 200);
    yield `${line}:${text.slice(from, Math.min(end, from + 400)).trimEnd()}`;
    pattern.lastIndex = end + 1;
  }
}

function searchableText(real: string): string {
  const info = stat(nativePath(real));
  try {
    const content = info?.isFile() && info.size <= FILE_LIMIT ? readFile(real) : undefined;
    return (content && shownText(content)?.text) ?? "";
  } catch {
    return "";
  }
}

export const grep = (tree: Tree): Tool =>
  defineTool({
    name: "grep",
    description: "Search file contents with a regular expression; (?i) ignores case. Skips ignored files.",
    input: z.object({ pattern: z.string().min(1).max(2000), path: pathInput.optional() }),
    action: ({ path = "." }) => ({ kind: "read", path }),
    subject: ({ pattern, path }) => path ? `${pattern} in ${path}` : pattern,
    async run({ pattern }, { file, signal }) {
      const expression = compile(pattern);
      const found: string[] = [];
      const started = performance.now();
      let breathed = started;
      let stopped = "";
      for (const path of filesAt(file(), tree)) {
        const real = tree.absolute(path);
        for (const line of matchingLines(searchableText(real), expression)) {
          if (found.push(`${relative(tree.policy.settings.cwd, real)}:${line}`) >= MOST_MATCHES) break;
        }
        if (found.length >= MOST_MATCHES || performance.now() - started > TIME_LIMIT_MS) {
          stopped = "\n[The search stopped here. Narrow the pattern or the path.]";
          break;
        }
        if (performance.now() - breathed > 50) await new Promise(setImmediate), breathed = performance.now();
        signal.throwIfAborted();
      }
      return { text: (found.join("\n") || "No matches.") + stopped, summary: count(found.length, "match", "matches") };
    },
  });
