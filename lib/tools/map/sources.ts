import { basename, dirname } from "node:path";
import { stat } from "../../base/mod.ts";
import { ECOSYSTEMS, isSource, isTestFile, readFile, type Tree } from "../../workspace/mod.ts";

const MOST_PARSED = 4000;
const LARGEST_SOURCE = 500_000;

export interface Source {
  path: string;
  text: string;
  /** The names that it defines, each with where the definition starts. */
  symbols: Map<string, number>;
  isTest: boolean;
  /** The files that import it. */
  users: Source[];
}

/** The name by which other files import this one. */
function moduleName(path: string): string {
  const stem = basename(path).replace(/\.\w+$/, "");
  return /^(index|mod|__init__)$/.test(stem) || path.endsWith(".go")
    ? basename(dirname(path))
    : stem;
}

function parse(path: string, tree: Tree): { source: Source; imports: Set<string> } | undefined {
  const ecosystem = ECOSYSTEMS.find(({ source }) => source.test(path));
  const info = stat(tree.absolute(path));
  if (!ecosystem || !info?.isFile() || info.size > LARGEST_SOURCE) return undefined;
  const text = readFile(tree.absolute(path))?.toString() ?? "";
  const symbols = new Map<string, number>();
  for (const { 0: whole, 1: name = "", index } of text.matchAll(ecosystem.symbol)) {
    if (!symbols.has(name)) symbols.set(name, index + whole.length);
  }
  const imports = [...text.matchAll(ecosystem.imports)]
    .map(([, name = ""]) => path.endsWith(".py") ? name.replace(/.*\./, "") : moduleName(name));
  return {
    source: { path, text, symbols, isTest: isTestFile(path), users: [] },
    imports: new Set(imports),
  };
}

/**
 * The source files, with who imports whom. Those in `first` are read even where there are too many
 * to read all.
 */
export function readSources(
  tree: Tree,
  first: readonly string[],
): { sources: Source[]; unread: number } {
  const paths = [...new Set([...first, ...tree.visibleFiles()])].filter(isSource);
  const parsed = paths.slice(0, MOST_PARSED).flatMap((path) => parse(path, tree) ?? []);
  const sources = parsed.map(({ source }) => source);
  const byName = Map.groupBy(sources, ({ path }) => moduleName(path));
  for (const { source, imports } of parsed) {
    const imported = [...imports].flatMap((name) => byName.get(name) ?? []);
    for (const other of imported) if (other !== source) other.users.push(source);
  }
  const read = new Set(sources.map(({ path }) => path));
  return { sources, unread: first.filter((path) => isSource(path) && !read.has(path)).length };
}

/** The tests that import a file, or are named after it. */
export function testsOf({ path, users, isTest }: Source, sources: readonly Source[]): Source[] {
  const subjectOf = (test: string) =>
    basename(test).replace(/^test[-_]|([._-](test|spec)|Tests?)?\.\w+$/g, "");
  const stem = basename(path).replace(/\.\w+$/, "");
  const named = sources.filter((other) => other.isTest && subjectOf(other.path) === stem);
  return isTest ? [] : [...new Set([...named, ...users.filter((user) => user.isTest)])];
}
