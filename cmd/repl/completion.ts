import { readdirSync } from "node:fs";
import { resolve } from "node:path";
import { plain, stat } from "../../lib/base/mod.ts";
import { customCommands, type Session } from "../../lib/session/mod.ts";
import { COMMANDS } from "./commands.ts";

/** Readline's completer: slash commands at the start of the line, and paths anywhere else. */
export function complete(line: string, { wiring: { project }, extensions }: Session): [string[], string] {
  if (/^\/[\w-]*$/.test(line)) {
    const names = [
      ...COMMANDS.map(({ name }) => name),
      ...customCommands(project).keys(),
      ...extensions?.commands().keys() ?? [],
    ];
    return [names.map((name) => `/${plain(name)} `).filter((name) => name.startsWith(line)), line];
  }
  const [, folder = "", start = ""] = /(?:^|[\s@!])((?:[^\s@]*\/)?)([^\s@/]*)$/.exec(line) ?? [];
  const absolute = resolve(project.places.cwd, folder);
  const entries = stat(absolute)?.isDirectory() ? readdirSync(absolute, { withFileTypes: true }) : [];
  const fitting = entries.filter(({ name }) => name.startsWith(start) && (start || name[0] !== "."));
  return [fitting.map((entry) => plain(entry.name) + (entry.isDirectory() ? "/" : "")).sort(), start];
}
