import { dirname, relative } from "node:path";
import * as z from "zod";
import { clip, count, listed, PATH_ALIASES, renaming } from "../../base/mod.ts";
import { defineTool, type Tool } from "../../executor/mod.ts";
import { queryWords, stem, terms } from "../../memory/mod.ts";
import { findPackage, type Tree } from "../../workspace/mod.ts";
import { filesAt, pathInput } from "../shared.ts";
import { ranked } from "./ranking.ts";
import { readSources, type Source, testsOf } from "./sources.ts";

const BUDGET = 6000;
const [MOST_FOUND, MOST_TESTS_FOUND] = [10, 4];

type MapLine = (source: Source) => string;

const lineAt = (text: string, index: number) => text.slice(0, index).split("\n").length;

function layout(files: string[], base: string): string {
  const groups = Map.groupBy(files, (path) => /^[^/]*\/?/.exec(path.slice(base.length))?.[0] ?? "");
  return listed(
    [...groups].map(([name, { length }]) => name.endsWith("/") ? `${name} (${length})` : name),
    40,
  );
}

function entryOf(
  source: Source,
  names: string[],
  all: Source[],
  most: number,
  shown: MapLine,
): string {
  const users = source.users.filter(({ isTest }) => !isTest).map(shown);
  const tests = testsOf(source, all).map(shown);
  return [
    `${shown(source)}: ${listed(names, most * 4)}`,
    users.length > 0 && `  imported by ${listed(users, most)}`,
    tests.length > 0 && `  tests: ${listed(tests, most)}`,
  ].filter(Boolean).join("\n");
}

/** Where a name is defined, and the files that use it. Nothing, if no file defines it. */
function symbolLines(query: string, sources: Source[], shown: MapLine): string[] {
  const name = /^`?(?:[\w$]+(?:\.|::|#))*([\w$]+)(?:\(\))?`?$/.exec(query.trim())?.[1] ?? "";
  const definitions = sources.flatMap((source) => {
    const index = source.symbols.get(name);
    const line = index === undefined ? 0 : lineAt(source.text, index);
    return line
      ? `${shown(source)}:${line}: ${clip(source.text.split("\n")[line - 1] ?? "", 160)}`
      : [];
  });
  if (definitions.length === 0) return [];
  const word = new RegExp(`(?<![\\w$])${RegExp.escape(name)}(?![\\w$])`, "g");
  const users = sources.flatMap((source) => {
    const uses = [...source.text.matchAll(word)].filter(({ index }) =>
      index + name.length !== source.symbols.get(name)
    );
    const lines = new Set(uses.slice(0, 4).map(({ index }) => lineAt(source.text, index)));
    return uses.length > 0
      ? `${shown(source)}:${[...lines].join(",")}${uses.length > 4 ? ",…" : ""}`
      : [];
  });
  return [
    `${name} is defined at:`,
    ...definitions.slice(0, 10),
    `Used in: ${listed(users, 40) || "no source file"}`,
  ];
}

function foundLines(query: string, inside: Source[], all: Source[], shown: MapLine): string[] {
  const symbol = symbolLines(query, all, shown);
  if (symbol.length > 0) return symbol;
  const wanted = new Set(queryWords(query).map(stem));
  const fit = (name: string) => new Set(terms(name)).intersection(wanted).size;
  const within = new Set(inside);
  const found = ranked(all, query).filter((source) => within.has(source));
  const entries = found.filter(({ isTest }) => !isTest).slice(0, MOST_FOUND).map((source) => {
    const best = [...source.symbols].filter(([name]) => fit(name) > 0).sort(([a], [b]) =>
      fit(b) - fit(a)
    ).slice(0, 6);
    return entryOf(
      source,
      best.map(([name, index]) => `${name}:${lineAt(source.text, index)}`),
      all,
      2,
      shown,
    );
  });
  const tests = found.filter(({ isTest }) => isTest).slice(0, MOST_TESTS_FOUND).map(shown);
  if (found.length === 0) return ["No source file has those words. Try others, or grep."];
  return [...entries, ...tests.length > 0 ? [`Matching tests: ${tests.join(", ")}`] : []];
}

/** The most imported files first, for as long as there is room. */
function overviewLines(inside: Source[], all: Source[], shown: MapLine): string[] {
  const ordered = inside.toSorted((a, b) =>
    +a.isTest - +b.isTest || b.users.length - a.users.length
  );
  const lines: string[] = [];
  let room = BUDGET;
  for (const source of ordered) {
    const entry = entryOf(
      source,
      [...source.symbols.keys()],
      all,
      inside.length > 1 ? 3 : 30,
      shown,
    );
    room -= entry.length + 1;
    if (room < 0 && lines.length > 0) break;
    lines.push(entry);
  }
  const left = ordered.length - lines.length;
  return left > 0
    ? [...lines, `[${count(left, "more source file")}. Map a smaller folder, or give a query.]`]
    : lines;
}

export const repoMap = (tree: Tree): Tool =>
  defineTool({
    name: "repo_map",
    description:
      "With query, find the files for a task in plain words, or a symbol's definition and users. " +
      "Without, outline a folder or file: symbols, importers, tests.",
    input: z.object({
      query: z.string().trim().max(20_000).optional(),
      path: pathInput.optional(),
    }),
    translate: renaming({ path: PATH_ALIASES, query: ["symbol"] }),
    action: ({ path = "." }) => ({ kind: "read", path }),
    subject: ({ query, path = "." }) => query || path,
    run({ query }, context) {
      const place = context.file();
      const { workspace, settings: { cwd } } = tree.policy;
      const shown: MapLine = ({ path }) => relative(cwd, tree.absolute(path));
      const files = filesAt(place, tree);
      const { sources, unread } = readSources(tree, files);
      const wanted = new Set(files);
      const inside = sources.filter(({ path }) => wanted.has(path));
      const skipped = unread > 0
        ? [`[Not read, for size or number: ${count(unread, "source file")}. Use path or grep.]`]
        : [];
      const summary = count(files.length, "file");
      if (query) {
        return {
          text: [...foundLines(query, inside, sources, shown), ...skipped].join("\n"),
          summary,
        };
      }

      const project = findPackage(
        place.type === "folder" ? place.real : dirname(place.real),
        workspace,
      );
      const lines = [
        `Project: ${project?.kinds.join(", ") ?? "unknown"}. Tests: ${
          project?.testCommand ?? "no command found"
        }.`,
        ...place.type === "folder"
          ? [`Layout: ${layout(files, place.shown === "." ? "" : `${place.shown}/`)}`]
          : [],
        ...overviewLines(inside, sources, shown),
        ...skipped,
      ];
      return { text: lines.join("\n"), summary };
    },
  });
