// Checks the shape of the source: the order of the folders, what a frontend may use, and that no
// import leads in a circle.
import { readFileSync } from "node:fs";
import { dirname, join, normalize } from "node:path";

/** A folder of lib/ may import those before it. */
const LAYERS = [
  "base",
  "model",
  "config",
  "git",
  "caging",
  "sandbox",
  "log",
  "workspace",
  "undo",
  "checkout",
  "executor",
  "memory",
  "tools",
  "proof",
  "repository",
  "verify",
  "agent",
  "goal",
  "plugins",
  "session",
  "doctor",
  "insights",
  "tasks",
  "forge",
  "eval",
];
/**
 * What each frontend uses besides `base`, `config`, `repository` and `session`. A server has
 * routes for memory; a connector is a plug-in. Any may name the types that the session's API has.
 */
const FRONTENDS: Record<string, string[]> = {
  "cmd/run/": [],
  "cmd/chat/": [],
  "cmd/acp/": [],
  "cmd/serve/": ["tasks", "memory", "caging"],
  "cmd/connect/": ["plugins"],
};
const TERMINAL_USE = /\bconsole\.\w+\(|(?<![#\w])process\.std(?:in|out|err)\b/;
const IMPORT = /(?:from|import)\s*\(?\s*"(\.[^"]+\.ts)"/g;
const IMPORT_OF_TYPES = /^import type [^;]+;/gm;

/** Each file's text, by its path. */
type Sources = ReadonlyMap<string, string>;

const folderOf = (path: string) => path.startsWith("lib/") ? path.split("/")[1] : undefined;

const importsOf = (file: string, source = "") =>
  [...source.matchAll(IMPORT)].map(([, specifier = ""]) =>
    normalize(join(dirname(file), specifier))
  );

function faultOfImport(file: string, target: string): string | undefined {
  const [own, other] = [folderOf(file), folderOf(target)];
  if (other === own) return undefined;
  if (!other) return "which is outside lib/";
  if (!target.endsWith("/mod.ts")) return `not lib/${other}/mod.ts`;
  if (own && LAYERS.indexOf(other) > LAYERS.indexOf(own)) return "which is in a higher layer";
  return undefined;
}

function isBehindTheApi(file: string, target: string): boolean {
  const [, extras] = Object.entries(FRONTENDS).find(([folder]) => file.startsWith(folder)) ?? [];
  const used = folderOf(target);
  return Boolean(
    extras && used && !["base", "config", "repository", "session", ...extras].includes(used),
  );
}

function* faultsIn(file: string, source: string): Generator<string> {
  const own = folderOf(file);
  if (own && !LAYERS.includes(own)) yield `lib/${own} has no layer`;
  // The SDK runs inside an extension, where standard streams are the wire.
  if (own && !file.includes("/sdk/") && TERMINAL_USE.test(source)) {
    yield "lib/ must emit events, not use the terminal";
  }
  if (own && /\bnew Terra\(/.test(source)) yield "only a frontend makes the process's one Terra";
  if (own && own !== "git" && /Bun\.spawn\w*\(\s*\[\s*("git"|git\b)/.test(source)) {
    yield "git is started by lib/git alone";
  }
  for (const target of importsOf(file, source)) {
    const fault = faultOfImport(file, target);
    if (fault) yield `imports ${target}, ${fault}`;
  }
  for (const target of importsOf(file, source.replace(IMPORT_OF_TYPES, ""))) {
    if (isBehindTheApi(file, target)) yield `imports ${target}, which is behind the session's API`;
  }
}

/** Imports of types count too: a reader follows them all the same. */
function cyclesIn(sources: Sources): string[] {
  const cycles: string[] = [];
  const cleared = new Set<string>();
  const visit = (file: string, path: string[]) => {
    if (path.includes(file)) cycles.push([...path.slice(path.indexOf(file)), file].join(" → "));
    if (path.includes(file) || cleared.has(file)) return;
    for (const target of new Set(importsOf(file, sources.get(file)))) {
      visit(target, [...path, file]);
    }
    cleared.add(file);
  };
  for (const file of sources.keys()) visit(file, []);
  return cycles;
}

export const problemsIn = (sources: Sources): string[] => [
  ...[...sources].flatMap(([file, source]) =>
    [...faultsIn(file, source)].map((fault) => `${file}: ${fault}`)
  ),
  ...cyclesIn(sources).map((cycle) => `an import cycle: ${cycle}`),
];

if (import.meta.main) {
  const files = [...new Bun.Glob("{lib,cmd}/**/*.ts").scanSync()].sort();
  const problems = problemsIn(new Map(files.map((file) => [file, readFileSync(file, "utf8")])));
  console.log(problems.join("\n") || `Layers hold in ${files.length} files.`);
  process.exitCode = problems.length > 0 ? 1 : 0;
}
