import { basename, join, relative } from "node:path";
import { clip, frontMatter, isWithin, messageOf, readText } from "../../base/mod.ts";
import type { PathPolicy } from "../../config/mod.ts";
import { findNamed, inProject, isFile, type MayRead, namesIn } from "./project_files.ts";

const MOST_SKILLS = 200;
const LONGEST_DESCRIPTION = 1024;

/** Each skill's name, file and description. Of two with one name, the project's wins. */
export function skillsNote(policy: PathPolicy, warn: (text: string) => void): string | undefined {
  const { workspace, settings: { cwd, home } } = policy;
  const sources: [string, MayRead][] = [
    [join(workspace, ".agents/skills"), inProject(policy)],
    [join(workspace, ".claude/skills"), inProject(policy)],
    [join(home, ".agents/skills"), isFile],
  ];
  const lines = new Map<string, string>();
  function addSkill(folder: string, mayRead: MayRead): void {
    const file = findNamed(folder, ["skill.md"], mayRead);
    if (!file) return;
    const { name = basename(folder), description = "" } = frontMatter(readText(file) ?? "").front;
    const path = isWithin(file, workspace) ? relative(cwd, file) : file;
    const line = `- ${name} (${path}): ${clip(String(description), LONGEST_DESCRIPTION)}`;
    if (!lines.has(String(name))) lines.set(String(name), line);
  }
  function orLeftOut(folder: string, read: () => void): void {
    try {
      read();
    } catch (error) {
      warn(`${relative(cwd, folder)} is left out of the skills. ${messageOf(error)}`);
    }
  }
  for (const [source, mayRead] of sources) {
    orLeftOut(source, () => {
      const folders = namesIn(source).slice(0, MOST_SKILLS).map((name) => join(source, name));
      for (const folder of folders) orLeftOut(folder, () => addSkill(folder, mayRead));
    });
  }
  if (lines.size === 0) return undefined;
  return `Skills. Read one's file when it fits the task:\n${
    [...lines.values()].slice(0, MOST_SKILLS).join("\n")
  }`;
}
