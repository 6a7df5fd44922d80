import { readdirSync } from "node:fs";
import { join } from "node:path";
import { frontMatter, readText, stat } from "../../base/mod.ts";
import type { Places } from "../../config/mod.ts";
import type { SlashCommand } from "./command.ts";

function filledIn(file: string, args: string): string {
  const template = frontMatter(readText(file) ?? "").body.trim();
  if (!/\$ARGUMENTS/i.test(template)) return `${template}\n\n${args}`.trim();
  return template.replace(/\$ARGUMENTS/gi, () => args);
}

/** `.terra/commands/NAME.md`. Each turns its arguments into a message. */
export function customCommands(places: Places): SlashCommand[] {
  const folder = join(places.project, "commands");
  const names = stat(folder)?.isDirectory() ? readdirSync(folder) : [];
  // A link is skipped: in a clone it could lead to any file of the user's.
  return names.filter((name) => /\.md$/i.test(name) && stat(join(folder, name))?.isFile()).map((
    name,
  ) => ({
    name: name.slice(0, -3).toLowerCase(),
    argument: "[WORDS]",
    help: "this project's",
    run: (_, { args, send }) => send(filledIn(join(folder, name), args)),
  }));
}
