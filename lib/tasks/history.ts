import { clip, plain, withoutClosing } from "../base/mod.ts";
import type { Git } from "../git/mod.ts";
import type { Proof } from "../log/mod.ts";
import { verdictLine } from "../proof/mod.ts";
import { type Task, titleOf } from "./task.ts";

export const TRAILER = "Terra-Task";
const MOST_COMMITS = 5000;

export function commitMessage(
  { id, request }: Task,
  written: string | undefined,
  proof?: Proof,
): string {
  const title = titleOf(request).replace(/ \S*…$/, "…");
  const ofTask = title === request.task.trim()
    ? title
    : `${title}\n\n${request.task.trim().slice(0, 4000)}`;
  // An issue's words are anyone's, and must not close another issue from the log.
  const told = request.issue ? withoutClosing(written ?? ofTask) : written ?? ofTask;
  const words = told.replace(/^Terra-(Task|Proof):/gim, " $&");
  const evidence = proof ? `Terra-Proof: ${clip(verdictLine(proof), 85)}\n` : "";
  return plain(`${words}\n\n${evidence}${TRAILER}: ${id}\n`);
}

/** What the current branch's history says of tasks. That holds on every machine, and after any kill. */
export interface TaskHistory {
  /** The latest first. */
  merged: string[];
  reverted: string[];
}

/** On a task's own branch, its commit is there without being merged. */
function linesOfHistory(git: Git): string[] {
  const isOnTask = /^terra[/-]/.test(git.ask(["branch", "--show-current"]) ?? "");
  return isOnTask ? ["--exclude=terra[/-]*", "--branches"] : ["HEAD"];
}

export function taskHistory(git: Git): TaskHistory {
  const filters = [
    `--grep=^${TRAILER}: `,
    "--grep=^This reverts commit ",
    `--max-count=${MOST_COMMITS}`,
  ];
  const log = git.top &&
      git.ask(["log", "-z", "--format=%H%n%B", ...filters, ...linesOfHistory(git), "--"]) || "";
  const undone: string[] = [];
  const history: TaskHistory = { merged: [], reverted: [] };
  for (const entry of log.split("\0").filter(Boolean)) {
    const named = (pattern: RegExp) => [...entry.matchAll(pattern)].map(([, name = ""]) => name);
    // A revert that was itself reverted counts for nothing.
    const stands = !undone.some((commit) => entry.startsWith(commit));
    if (stands) undone.push(...named(/^This reverts commit ([\da-f]{7,})/gm));
    history[stands ? "merged" : "reverted"].push(
      ...named(new RegExp(`^${TRAILER}: *(\\S+)`, "gm")),
    );
  }
  return { ...history, reverted: history.reverted.filter((id) => !history.merged.includes(id)) };
}

export const mergedTasks = (git: Git): string[] => taskHistory(git).merged;
