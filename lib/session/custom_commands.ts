import { readdirSync } from "node:fs";
import { join } from "node:path";
import { readText, splitFrontMatter, stat } from "../base/mod.ts";
import type { Project } from "./project.ts";

/** `.terra/commands/NAME.md`, by lower-case name. Each turns its arguments into a message. */
export function customCommands({ places }: Project): Map<string, (args: string) => string> {
  const folder = join(places.project, "commands");
  // A link is skipped: in a clone it could lead to any file of the user's.
  const files = stat(folder)?.isDirectory()
    ? readdirSync(folder).filter((name) => /\.md$/i.test(name) && stat(join(folder, name))?.isFile())
    : [];
  return new Map(files.map((name) => [name.slice(0, -3).toLowerCase(), (args) => {
    const template = splitFrontMatter(readText(join(folder, name)) ?? "").body.trim();
    return /\$ARGUMENTS/i.test(template)
      ? template.replace(/\$ARGUMENTS/gi, () => args)
      : `${template}\n\n${args}`.trim();
  }]));
}
