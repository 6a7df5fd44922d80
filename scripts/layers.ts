// Checks that a folder of lib/ imports only from lower layers, and only through their mod.ts.
import { readFileSync } from "node:fs";
import { dirname, join, normalize } from "node:path";

const LAYERS = [
  ["types"],
  ["disk"],
  ["config", "paths", "shell", "text", "protocol", "terva", "core"],
  ["caging", "providers", "sandbox", "session", "trace", "memory", "sdk"],
  ["workspace"],
  ["goal", "context"],
  ["executor", "tools", "extensions", "host"],
  ["agent"],
  ["subagents"],
  ["app"],
  ["chat"],
];
const TERMINAL_USE = /\bconsole\.\w+\(|(?<![#\w])process\.std(?:in|out|err)\b/;

const folderOf = (path: string) => path.startsWith("lib/") ? path.split("/")[1] : undefined;
const layerOf = (folder: string) => LAYERS.findIndex((folders) => folders.includes(folder));

function* problemsIn(file: string, source: string): Generator<string> {
  const own = folderOf(file);
  if (own && layerOf(own) < 0) yield `lib/${own} has no layer`;
  // The SDK runs inside an extension, where standard streams are the wire.
  if (own && !file.includes("/sdk/") && TERMINAL_USE.test(source)) yield "lib/ must emit events, not use the terminal";
  for (const [, specifier = ""] of source.matchAll(/(?:from|import)\s*\(?\s*"(\.[^"]+\.ts)"/g)) {
    const target = normalize(join(dirname(file), specifier));
    const other = folderOf(target);
    if (other === own) continue;
    if (!other) yield `imports ${target}, which is outside lib/`;
    else if (target !== `lib/${other}/mod.ts`) yield `imports ${target}, not lib/${other}/mod.ts`;
    else if (own && layerOf(other) >= layerOf(own)) yield `imports lib/${other}, which is not in a lower layer`;
  }
}

const files = [...new Bun.Glob("{lib,cmd}/**/*.ts").scanSync()];
const problems = files.flatMap((file) =>
  [...problemsIn(file, readFileSync(file, "utf8"))].map((problem) => `${file}: ${problem}`)
);
console.log(problems.join("\n") || `Layers hold in ${files.length} files.`);
process.exitCode = problems.length > 0 ? 1 : 0;
