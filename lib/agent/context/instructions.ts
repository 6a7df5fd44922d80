import { readdirSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { clip, invalid, isRecord, isWithin, type Masker, readText, splitFrontMatter, stat } from "../../base/mod.ts";
import type { PathPolicy, Rules } from "../../config/mod.ts";
import type { Workspace } from "../../workspace/mod.ts";
import { environmentNote, repositoryNote } from "./surroundings.ts";

const LONGEST_INSTRUCTIONS = 100_000;
const MOST_SKILLS = 200;

/** The file in `folder` with one of these names, in any letter case. A link may not lead to what is hidden. */
function readNamed(folder: string, names: string[], policy: PathPolicy): { path: string; text: string } | undefined {
  const present = stat(folder)?.isDirectory() || stat(folder)?.isSymbolicLink() ? readdirSync(folder) : [];
  for (const name of names.flatMap((wanted) => present.filter((name) => name.toLowerCase() === wanted))) {
    const { real, guard, type } = policy.describe(join(folder, name));
    if (type !== "file" || !isWithin(real, policy.workspace) || (guard && guard !== "protected")) continue;
    return { path: relative(policy.settings.cwd, join(folder, name)), text: readText(real)?.trim() ?? "" };
  }
  return undefined;
}

function skillLine({ path, text }: { path: string; text: string }, folderName: string): string {
  const { front } = splitFrontMatter(text);
  let fields: unknown;
  try {
    fields = Bun.YAML.parse(front);
  } catch {
    // People write a colon in a description without the quotes that YAML wants.
    fields = Object.fromEntries([...front.matchAll(/^(\w+):(.*)/gm)].map(([, key, value = ""]) => [key, value.trim()]));
  }
  const field = (key: string) =>
    Object.entries(isRecord(fields) ? fields : {}).find(([name]) => name.toLowerCase() === key)?.[1];
  return `- ${field("name") ?? folderName} (${path}): ${clip(String(field("description") ?? ""), 400)}`;
}

/** The project's standing instructions, by topic. */
function instructionNotes(policy: PathPolicy, principles: readonly string[]): Map<string, string> {
  const { workspace, settings: { cwd } } = policy;
  const notes = new Map<string, string>();
  if (principles.length > 0) {
    notes.set(
      "principles",
      `The project's rules:\n${principles.map((rule) => `- ${rule}`).join("\n")}`,
    );
  }
  const folders = [cwd];
  for (let folder = cwd; folder !== workspace && folder !== "/";) folders.unshift(folder = dirname(folder));
  for (const folder of folders) {
    const file = readNamed(folder, ["agents.md", "claude.md"], policy);
    if (file && file.text.length > LONGEST_INSTRUCTIONS) {
      throw invalid(`${file.path} has more than 100,000 characters. Shorten it, or move parts to skills.`);
    }
    if (file?.text) {
      notes.set(`instructions:${relative(workspace, folder)}`, `Instructions in ${file.path}:\n${file.text}`);
    }
  }
  const skillsFolder = policy.describe(join(workspace, ".agents/skills")).real;
  const skills = (stat(skillsFolder)?.isDirectory() ? readdirSync(skillsFolder).sort().slice(0, MOST_SKILLS) : [])
    .flatMap((name) => {
      const { real, type } = policy.describe(join(skillsFolder, name));
      const file = type === "folder" ? readNamed(real, ["skill.md"], policy) : undefined;
      return file ? [skillLine(file, name)] : [];
    });
  if (skills.length > 0) notes.set("skills", `Skills. Read one's file when it fits the task:\n${skills.join("\n")}`);
  return notes;
}

/** What every agent is told, by topic. The files are read once; the date and the test command are as of each call. */
export function standingNotes(workspace: Workspace, rules: Rules, masker: Masker): () => Map<string, string> {
  const { policy } = workspace;
  const instructions = instructionNotes(policy, rules.constitution.rules.principles);
  let repository: string | undefined;
  return () => {
    repository ??= repositoryNote(workspace);
    const environment = `${environmentNote(policy, rules.settings.approval)}\n${repository}`;
    const notes = new Map([["environment", environment], ...instructions]);
    return new Map([...notes].map(([topic, text]) => [topic, masker.mask(text)]));
  };
}
