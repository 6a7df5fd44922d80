import { join, relative } from "node:path";
import type { Check } from "../base/mod.ts";
import { gitTop } from "../git/mod.ts";
import type { Gate, GoalOptions, ProofOptions } from "../log/mod.ts";
import { checksGiven } from "../proof/mod.ts";
import type { Project } from "../workspace/mod.ts";
import type { Backlog } from "./backlog.ts";
import { mergedTasks } from "./branches.ts";
import type { Task, TaskRequest } from "./task.ts";

/** What a task that runs in place is to prove, if anything. */
export function goalOf({ check, goal, proof }: TaskRequest): ProofOptions | undefined {
  return check || goal ? { ...proof, check } : undefined;
}

/** A task in the backlog is also held to the project's gate, whatever it has of its own. */
export function heldGoalOf(request: TaskRequest, mergedChecks: Check[]): GoalOptions {
  const own = goalOf(request);
  // The project's gate is then the goal's too, and what is red in it need not be this task's.
  const knownFailures = request.proof?.knownFailures ||
    (own && !request.check && request.proof?.baseline !== false);
  return { ...request.proof, ...own, knownFailures, heldTo: mergedChecks, onlyHeld: !own };
}

/** The gate that it was proved by. An earlier release kept only the command. */
export function gateOfTask({ request, result, delivery }: Task, { git, places }: Project): Gate {
  const check = request.check ?? result?.verification?.command;
  const folder = relative(places.workspace, join(gitTop(git), request.folder ?? "")) || ".";
  return delivery?.gate ?? { checks: checksGiven({ check }, folder) };
}

/** The own checks of the tasks that this branch has. They stand for a gate where there is none. */
export async function checksOfMerged(backlog: Backlog): Promise<Check[]> {
  const checks: Check[] = [];
  for (const id of mergedTasks(backlog.project.git).toReversed()) {
    const { task } = await backlog.get(id) ?? {};
    if (task) {
      checks.push(...gateOfTask(task, backlog.project).checks.filter(({ guard }) => !guard));
    }
  }
  return checks;
}
