import { join, relative } from "node:path";
import { clip, frontMatter, isWithin, readText } from "../../base/mod.ts";
import type { PathPolicy } from "../../config/mod.ts";
import { findNamed, inProject, isFile, type MayRead, namesIn } from "./project_files.ts";

const MOST_SKILLS = 200;
const LONGEST_DESCRIPTION = 1024;

/** Each skill's name, file and description. Of two with one name, the project's wins. */
export function skillsNote(policy: PathPolicy): string | undefined {
  const { workspace, settings: { cwd, home } } = policy;
  const sources: [string, MayRead][] = [
    [join(workspace, ".agents/skills"), inProject(policy)],
    [join(workspace, ".claude/skills"), inProject(policy)],
    [join(home, ".agents/skills"), isFile],
  ];
  const lines = new Map<string, string>();
  for (const [folder, mayRead] of sources) {
    for (const folderName of namesIn(folder).slice(0, MOST_SKILLS)) {
      const file = findNamed(join(folder, folderName), ["skill.md"], mayRead);
      if (!file) continue;
      const { name = folderName, description = "" } = frontMatter(readText(file) ?? "").front;
      const path = isWithin(file, workspace) ? relative(cwd, file) : file;
      const line = `- ${name} (${path}): ${clip(String(description), LONGEST_DESCRIPTION)}`;
      if (!lines.has(String(name))) lines.set(String(name), line);
    }
  }
  if (lines.size === 0) return undefined;
  return `Skills. Read one's file when it fits the task:\n${
    [...lines.values()].slice(0, MOST_SKILLS).join("\n")
  }`;
}
