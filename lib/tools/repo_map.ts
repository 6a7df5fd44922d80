import { basename, dirname, relative } from "node:path";
import * as z from "zod";
import { count, defineTool, listed, stat, type Tool } from "../base/mod.ts";
import { ECOSYSTEMS, findPackage, isTestFile, readFile, type Tree } from "../workspace/mod.ts";
import { filesAt, pathInput } from "./shared.ts";

const BUDGET = 6000;
const MOST_PARSED = 4000;

interface Source {
  path: string;
  symbols: string[];
  imports: Set<string>;
}

/** The name by which other files import this one. */
function moduleName(path: string): string {
  const stem = basename(path).replace(/\.\w+$/, "");
  return /^(index|mod|__init__)$/.test(stem) || path.endsWith(".go") ? basename(dirname(path)) : stem;
}

function parse(path: string, tree: Tree): Source[] {
  const ecosystem = ECOSYSTEMS.find(({ source }) => source.test(path));
  const info = ecosystem && stat(tree.absolute(path));
  if (!ecosystem || !info?.isFile() || info.size > 500_000) return [];
  const text = readFile(tree.absolute(path))?.toString() ?? "";
  const groups = (pattern: RegExp) => [...text.matchAll(pattern)].map(([, name = ""]) => name);
  const imports = groups(ecosystem.imports).map((name) =>
    path.endsWith(".py") ? name.replace(/.*\./, "") : moduleName(name)
  );
  return [{ path, symbols: [...new Set(groups(ecosystem.symbol))], imports: new Set(imports) }];
}

function layout(files: string[], base: string): string {
  const groups = Map.groupBy(files, (path) => /^[^/]*\/?/.exec(path.slice(base.length))?.[0] ?? "");
  return listed([...groups].map(([name, { length }]) => name.endsWith("/") ? `${name} (${length})` : name), 40);
}

export const repoMap = (tree: Tree): Tool =>
  defineTool({
    name: "repo_map",
    description: "Overview of a folder: project kind, layout, symbols. For a file: its importers and related tests.",
    input: z.object({ path: pathInput.optional() }),
    action: ({ path = "." }) => ({ kind: "read", path }),
    subject: ({ path = "." }) => path,
    run(_, context) {
      const place = context.file();
      const { workspace, settings: { cwd } } = tree.policy;
      const shown = (path: string) => relative(cwd, tree.absolute(path));
      const files = filesAt(place, tree);
      const sources = [...new Set([...files, ...tree.visibleFiles()])].filter((path) =>
        ECOSYSTEMS.some(({ source }) => source.test(path))
      )
        .slice(0, MOST_PARSED).flatMap((path) => parse(path, tree));
      const byImport = Map.groupBy(
        sources.flatMap(({ path, imports }) => [...imports].map((name) => ({ name, path }))),
        ({ name }) => name,
      );
      const importers = (path: string) =>
        byImport.get(moduleName(path))?.map((user) => user.path).filter((user) => user !== path) ?? [];
      const project = findPackage(place.type === "folder" ? place.real : dirname(place.real), workspace);
      const lines = [
        `Project: ${project?.kinds.join(", ") ?? "unknown"}. Tests: ${project?.testCommand ?? "no command found"}.`,
      ];
      if (place.type === "folder") lines.push(`Layout: ${layout(files, place.shown === "." ? "" : `${place.shown}/`)}`);
      const inside = new Set(files);
      const ranked = sources.filter(({ path }) => inside.has(path)).map((source) => ({
        ...source,
        users: importers(source.path),
      }))
        .sort((a, b) => +isTestFile(a.path) - +isTestFile(b.path) || b.users.length - a.users.length);
      const tests = sources.map(({ path }) => path).filter(isTestFile);
      let room = BUDGET - lines.join("\n").length;
      for (const [index, { path, symbols, users }] of ranked.entries()) {
        const most = place.type === "folder" ? 3 : 30;
        const related = isTestFile(path)
          ? []
          : tests.filter((test) => users.includes(test) || basename(test).includes(moduleName(path)));
        const others = users.filter((user) => !isTestFile(user));
        const line = `${shown(path)}: ${listed(symbols, most * 4)}` +
          (others.length > 0 ? `\n  imported by ${listed(others.map(shown), most)}` : "") +
          (related.length > 0 ? `\n  tests: ${listed(related.map(shown), most)}` : "");
        room -= line.length + 1;
        lines.push(room >= 0 ? line : `[${count(ranked.length - index, "more source file")}. Map a smaller folder.]`);
        if (room < 0) break;
      }
      return { text: lines.join("\n"), summary: count(files.length, "file") };
    },
  });
