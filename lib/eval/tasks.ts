import { readdirSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { checked, invalid, oneOf, pathsBelow, readJson, stat } from "../base/mod.ts";
import { quote } from "../caging/mod.ts";

const hash = z.string().regex(/^[0-9a-f]{40,64}$/);

/** Such a task has no files of its own: they are in the repository's history. */
const mined = z.object({
  /** Where the check runs, relative to the task's folder. */
  project: z.string(),
  commit: hash,
  parent: hash,
  /** The tests that the commit turns from red to green, and those that fail on it too. */
  fixes: z.array(z.string()),
  known_failures: z.array(z.string()),
});

const manifest = z.object({
  id: z.string().min(1),
  prompt: z.string().min(1),
  category: z.string().min(1),
  test_command: z.array(z.string()).min(1),
  baseline_status: z.preprocess(
    (word) => /^(fail|pass)(ing|ed|e?s)?$/i.exec(String(word))?.[1] ?? word,
    oneOf(["fail", "pass"]),
  ),
  timeout_secs: z.number().positive().max(86_400).default(300),
  mined: mined.optional(),
});

export type EvalTask = z.infer<typeof manifest> & { folder: string };

export type MinedTask = EvalTask & { mined: z.infer<typeof mined> };

export const isMined = (task: EvalTask): task is MinedTask => task.mined !== undefined;

export const checkOf = ({ test_command: words }: EvalTask): string =>
  words.length === 3 && words[0] === "bash" && words[1] === "-c"
    ? words[2] ?? ""
    : words.map(quote).join(" ");

export const filesIn = (folder: string): string[] =>
  pathsBelow(folder).filter((path) => stat(join(folder, path))?.isFile()).sort();

/** The task in `folder`, or those in its subfolders. */
export function loadTasks(folder: string): EvalTask[] {
  if (!stat(folder)?.isDirectory()) {
    throw invalid(`${folder} is not a folder. Give a folder of tasks.`);
  }
  const tasks = [folder, ...readdirSync(folder).sort().map((name) => join(folder, name))].flatMap(
    (place) => {
      const file = join(place, "task.json");
      const fields = readJson(file);
      if (fields === undefined) return [];
      const task = checked(manifest, fields, file);
      if (!task.mined && !stat(join(place, "repo"))) {
        throw invalid(`${place} has no repo/ folder. Add the project that the task starts from.`);
      }
      return { ...task, folder: place };
    },
  );
  const twice = tasks.find(({ id }, at) => tasks.findIndex((other) => other.id === id) < at);
  if (twice) throw invalid(`Two tasks have the id "${twice.id}". Rename one.`);
  if (tasks.length === 0) {
    throw invalid(`${folder} has no task. A task is a folder with task.json, repo/ and gold/.`);
  }
  return tasks;
}
