import { relative } from "node:path";
import * as z from "zod";
import { count, listed, messageOf, PATH_ALIASES, renaming, stat, TerraError } from "../base/mod.ts";
import { defineTool, type Tool } from "../executor/mod.ts";
import { glanceAt, nativePath, readFile, shownText, type Tree } from "../workspace/mod.ts";
import { filesAt, globMatcher, pathInput } from "./shared.ts";

const MOST_MATCHES = 300;
const TIME_LIMIT_MS = 20_000;
const LONGEST_LINE = 400;

const POSIX_CLASSES: Record<string, string> = {
  alnum: "a-zA-Z0-9",
  alpha: "a-zA-Z",
  blank: " \\t",
  digit: "0-9",
  lower: "a-z",
  punct: "!-\\/:-@\\[-`\\{-~",
  space: "\\s",
  upper: "A-Z",
  word: "\\w",
  xdigit: "0-9a-fA-F",
};
const MODES: Record<string, string> = { files_with_matches: "files" };

const input = z.object({
  pattern: z.string().min(1).max(2000),
  path: pathInput.optional(),
  glob: z.string().min(1).max(1000).optional(),
  context: z.int().min(0).max(100).optional(),
  ignore_case: z.boolean().optional(),
  literal: z.boolean().optional(),
  before: z.int().min(0).max(100).optional(),
  after: z.int().min(0).max(100).optional(),
  mode: z.enum(["content", "files", "count"]).optional(),
  limit: z.int().min(1).optional(),
});

function translate(given: Record<string, unknown>): Record<string, unknown> {
  // Lines are always numbered.
  const { "-n": _, ...own } = renaming({
    pattern: ["query", "regex"],
    path: PATH_ALIASES,
    glob: ["include"],
    context: ["-C"],
    before: ["-B"],
    after: ["-A"],
    ignore_case: ["-i", "ignoreCase", "case_insensitive"],
    literal: ["-F", "fixed_strings"],
    mode: ["output_mode"],
    limit: ["head_limit", "max_results"],
  })(given);
  return { ...own, mode: MODES[String(own.mode)] ?? own.mode };
}

function posixClass(whole: string, name: string): string {
  const members = POSIX_CLASSES[name];
  if (!members) throw new TerraError(`${whole} is not supported. List its characters.`);
  return members;
}

function compile({ pattern, ignore_case, literal }: z.infer<typeof input>): RegExp {
  const source = literal
    ? RegExp.escape(pattern)
    : pattern.replace(/^\(\?i\)/, "").replace(/\[:(\w+):\]/g, posixClass);
  const anyCase = ignore_case || (!literal && pattern.startsWith("(?i)"));
  // Unicode mode refuses harmless escapes such as `\-`, so it is only for patterns that need it.
  const unicode = /\\[pPu]\{/.test(source);
  try {
    return new RegExp(source, `gm${anyCase ? "i" : ""}${unicode ? "u" : ""}`);
  } catch (error) {
    throw new TerraError(
      `${messageOf(error)}. Escape special characters with a backslash, or set literal.`,
    );
  }
}

/** Each matching line's number, with the part of it around the match. */
function matchingLines(text: string, pattern: RegExp, most: number): Map<number, string> {
  const found = new Map<number, string>();
  let line = 1;
  let counted = 0;
  pattern.lastIndex = 0;
  for (
    let match = pattern.exec(text);
    match && match.index < text.length && found.size < most;
    match = pattern.exec(text)
  ) {
    for (
      let at = text.indexOf("\n", counted);
      at >= 0 && at < match.index;
      at = text.indexOf("\n", counted)
    ) {
      line++, counted = at + 1;
    }
    const end = (text.indexOf("\n", counted) + 1 || text.length + 1) - 1;
    const from = Math.max(counted, match.index - LONGEST_LINE / 2);
    found.set(line, text.slice(from, Math.min(end, from + LONGEST_LINE)).trimEnd());
    pattern.lastIndex = end + 1;
  }
  return found;
}

/** As grep prints them: `:` after a match's number, and `-` after a neighbour's. */
function withContext(
  name: string,
  text: string,
  matches: Map<number, string>,
  before: number,
  after: number,
): string[] {
  const lines = before + after > 0 ? text.replace(/\n$/, "").split("\n") : [];
  const around = (line: number) =>
    Array.from({ length: before + after + 1 }, (_, at) => line - before + at);
  return [...new Set([...matches.keys()].flatMap(around))].flatMap((line) => {
    if (matches.has(line)) return `${name}:${line}:${matches.get(line)}`;
    const neighbour = lines[line - 1];
    return neighbour === undefined
      ? []
      : `${name}-${line}-${neighbour.slice(0, LONGEST_LINE).trimEnd()}`;
  });
}

/** The file's text, or why it has none to search. */
function searchable(real: string): { text: string } | { skipped: string } {
  if (stat(nativePath(real))?.isSymbolicLink()) return { skipped: "links" };
  try {
    return shownText(readFile(real) ?? Buffer.alloc(0)) ?? { skipped: "binary" };
  } catch {
    return { skipped: "over 64 MB, or unreadable" };
  }
}

/** Most files hold no match, and a glance tells so. */
function lacksMatch(real: string, pattern: RegExp): boolean {
  const content = glanceAt(real);
  return content !== undefined && shownText(content)?.text.search(pattern) === -1;
}

export const grep = (tree: Tree): Tool =>
  defineTool({
    name: "grep",
    description: "Search file contents with a regular expression. Skips ignored files.",
    input,
    unlisted: ["before", "after", "limit"],
    translate,
    action: ({ path = "." }) => ({ kind: "read", path }),
    subject: ({ pattern, path }) => path ? `${pattern} in ${path}` : pattern,
    async run(given, { file, signal }) {
      const {
        glob,
        context = 0,
        before = context,
        after = context,
        mode = "content",
        limit = MOST_MATCHES,
      } = given;
      const [expression, place, most] = [compile(given), file(), Math.min(limit, MOST_MATCHES)];
      const wanted = glob ? globMatcher(glob, place.real) : () => true;
      const shown: string[][] = [];
      const skipped: { why: string; name: string }[] = [];
      const started = performance.now();
      let [found, breathed, stopped] = [0, started, false];
      for (const real of filesAt(place, tree).map((path) => tree.absolute(path)).filter(wanted)) {
        const now = performance.now();
        stopped = found >= most || now - started > TIME_LIMIT_MS;
        if (stopped) break;
        if (now - breathed > 50) {
          await new Promise(setImmediate);
          signal.throwIfAborted();
          breathed = performance.now();
        }
        if (lacksMatch(real, expression)) continue;
        const name = relative(tree.policy.settings.cwd, real);
        const content = searchable(real);
        if ("skipped" in content) skipped.push({ why: content.skipped, name });
        const text = "text" in content ? content.text : "";
        const matches = matchingLines(
          text,
          expression,
          { content: most - found, files: 1, count: Infinity }[mode],
        );
        if (mode === "content") shown.push(withContext(name, text, matches, before, after));
        else if (matches.size > 0) {
          shown.push([mode === "files" ? name : `${name}:${matches.size}`]);
        }
        found += mode === "content" ? matches.size : Math.min(matches.size, 1);
      }
      // Most projects have pictures. They are worth a word only where they may explain an empty
      // answer.
      const notes = [...Map.groupBy(skipped, ({ why }) => why)].filter(([why]) =>
        why !== "binary" || found === 0
      )
        .map(([why, files]) =>
          `[Not searched (${why}): ${listed(files.map(({ name }) => name), 5)}]`
        );
      if (stopped || found >= most) {
        notes.push("[The search stopped here. Narrow the pattern or the path.]");
      }
      return {
        text: [shown.flat().join("\n") || "No matches.", ...notes].join("\n"),
        summary: count(found, "match", "matches"),
      };
    },
  });
