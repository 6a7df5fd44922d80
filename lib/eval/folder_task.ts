// A task that is a folder of files is tried in a copy.
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathsBelow, removeTree, stat } from "../base/mod.ts";
import { copyEntry } from "../checkout/mod.ts";
import { findPlaces } from "../config/mod.ts";
import { passes } from "../proof/mod.ts";
import { Repository, type TerraOptions } from "../repository/mod.ts";
import { isTestFile } from "../workspace/mod.ts";
import { checkOnce, lastWordsOf, type Stage } from "./stage.ts";
import { checkOf, type EvalTask, filesIn } from "./tasks.ts";

/** A copy of the task's repository, or else of the folders `over`, each laid on the one before. */
function freshCopy(task: EvalTask, ...over: string[]) {
  const base = realpathSync(mkdtempSync(join(tmpdir(), "terra-eval-")));
  const folder = join(base, "repo");
  // Its own .terra makes it a workspace, wherever the temporary folder is.
  mkdirSync(join(folder, ".terra"), { recursive: true });
  for (const layer of over.length > 0 ? over : [join(task.folder, "repo")]) {
    const paths = pathsBelow(layer).filter((path) =>
      !/(^|\/)\.terra\/./.test(path) || path.endsWith(".toml")
    );
    for (const path of paths) copyEntry(layer, folder, path);
  }
  function remove(): void {
    // Its checkpoints should not outlive it.
    const { terraHome, id } = findPlaces(folder);
    const stores = ["", ".lock", ".edit.lock"].map((end) => `checkpoints/${id}.db${end}`);
    for (const name of [...stores, `audit/${id}.head`]) {
      rmSync(join(terraHome, name), { force: true });
    }
    removeTree(base);
  }
  return { base, folder, [Symbol.dispose]: remove };
}

const runTests = (task: EvalTask, folder: string, options: TerraOptions, signal: AbortSignal) =>
  checkOnce(
    new Repository({ ...options, folder }),
    { command: checkOf(task), folder: "." },
    task.timeout_secs,
    signal,
  );

/** What is wrong with a task, if anything. */
export async function faultOfFolder(
  task: EvalTask,
  options: TerraOptions,
  signal: AbortSignal,
): Promise<string | null> {
  using start = freshCopy(task);
  using solved = freshCopy(task, join(task.folder, "repo"), join(task.folder, "gold"));
  if (
    passes(await runTests(task, start.folder, options, signal)) !==
      (task.baseline_status === "pass")
  ) {
    return `the baseline does not ${task.baseline_status}`;
  }
  const run = await runTests(task, solved.folder, options, signal);
  return passes(run) ? null : `the gold solution fails: ${lastWordsOf(run)}`;
}

function goldScript(task: EvalTask): string {
  const steps = filesIn(join(task.folder, "gold")).map((path) => ({
    tool_calls: [
      ...stat(join(task.folder, "repo", path)) ? [{ name: "read_file", arguments: { path } }] : [],
      {
        name: "write_file",
        arguments: { path, content: readFileSync(join(task.folder, "gold", path), "utf8") },
      },
    ],
  }));
  return [...steps, ...Array(3).fill({ text: "Done." })].map((line) => JSON.stringify(line)).join(
    "\n",
  );
}

export function folderStage(task: EvalTask, options: TerraOptions, playsGold: boolean): Stage {
  const copy = freshCopy(task);
  const script = playsGold ? join(copy.base, "gold.jsonl") : options.script;
  if (playsGold && script) writeFileSync(script, goldScript(task));
  const inGold = filesIn(join(task.folder, "gold"));
  return {
    repository: new Repository({ ...options, folder: copy.folder, script }),
    goal: {
      check: checkOf(task),
      allowTestChanges: inGold.filter(isTestFile).map((path) => `/${path}`),
    },
    async isSolved(signal) {
      // The tests, and the scripts that the command names, are put back, unless the task is to
      // change them.
      using judged = freshCopy(task, copy.folder);
      const repo = join(task.folder, "repo");
      const judges = (file: string) =>
        !inGold.includes(file) && (isTestFile(file) || task.test_command.includes(file));
      for (const path of filesIn(repo).filter(judges)) copyEntry(repo, judged.folder, path);
      return passes(await runTests(task, judged.folder, options, signal));
    },
    [Symbol.asyncDispose]: () => Promise.resolve(copy[Symbol.dispose]()),
  };
}
