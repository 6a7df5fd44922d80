import { readdirSync } from "node:fs";
import { basename, resolve } from "node:path";
import { plain, stat } from "../../lib/base/mod.ts";
import type { Repl } from "./repl.ts";

/** The files whose path has `part`. If the name of any has it, only those; the shortest first. */
function filesLike(part: string, files: string[]): string[] {
  const hasPart = (text: string) =>
    text.normalize().toLowerCase().includes(part.normalize().toLowerCase());
  const byPath = files.filter(hasPart);
  const byName = byPath.filter((path) => hasPart(basename(path)));
  return (byName.length > 0 ? byName : byPath).sort((one, other) => one.length - other.length);
}

const asMention = (path: string) => /\s/.test(path) ? `"${plain(path)}" ` : `${plain(path)} `;

/**
 * Readline's completer: slash commands at the start of the line, and paths anywhere else. After an
 * `@`, what begins no path is looked for in the whole tree.
 */
export function complete(
  line: string,
  { session, commands }: Repl,
  cwd: string,
): [string[], string] {
  if (/^\/[\w-]*$/.test(line)) {
    const names = [...session.commands(true), ...commands].map(({ name }) => name);
    return [names.map((name) => `/${plain(name)} `).filter((name) => name.startsWith(line)), line];
  }
  const [, folder = "", start = ""] = /(?:^|[\s@!])((?:[^\s@]*\/)?)([^\s@/]*)$/.exec(line) ?? [];
  const absolute = resolve(cwd, folder);
  const entries = stat(absolute)?.isDirectory()
    ? readdirSync(absolute, { withFileTypes: true })
    : [];
  const fitting = entries.filter(({ name }) =>
    name.startsWith(start) && (start || name[0] !== ".")
  );
  const [, mentioned] = /(?:^|\s)@([^\s@]+)$/.exec(line) ?? [];
  if (mentioned && fitting.length === 0) {
    return [filesLike(mentioned, session.files()).map(asMention), mentioned];
  }
  return [
    fitting.map((entry) => plain(entry.name) + (entry.isDirectory() ? "/" : "")).sort(),
    start,
  ];
}
