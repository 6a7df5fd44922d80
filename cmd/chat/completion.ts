import { readdirSync } from "node:fs";
import { resolve } from "node:path";
import { plain, stat } from "../../lib/base/mod.ts";
import type { Session } from "../../lib/session/mod.ts";

/** Readline's completer: slash commands at the start of the line, and paths anywhere else. */
export function complete(line: string, session: Session, cwd: string): [string[], string] {
  if (/^\/[\w-]*$/.test(line)) {
    const names = session.commands(true).map(({ name }) => name);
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
  return [
    fitting.map((entry) => plain(entry.name) + (entry.isDirectory() ? "/" : "")).sort(),
    start,
  ];
}
