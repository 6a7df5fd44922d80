import type { Action } from "../action.ts";
import type { Facts } from "../facts.ts";
import { block, type Cage, pass, warn } from "../verdict.ts";

const WARNINGS = 3;
const WAY_ON = "Report the result, or put what is left of the goal in the plan";
const COMMITTING = /^(git (add|commit|status|diff|log|show|push|tag|branch)|cd|gh pr)$/;

function explores(action: Action, { commands = [], goal }: Facts): boolean {
  // An edit is not held back: it makes the pass stale, and the work goes on.
  if (action.kind !== "shell") {
    return ["read", "fetch", "external", "delegate"].includes(action.kind);
  }
  // `git commit -m "$(cat <<EOF …)"` and `git log | head` have parts that only read.
  const committing = commands.some(({ name }) => name !== "cd" && COMMITTING.test(name)) &&
    commands.every(({ name, readOnly }) => readOnly || COMMITTING.test(name));
  const changes = commands.some(({ writes, removes, writesGit }) =>
    writesGit || [...writes, ...removes].some(({ zone }) => zone === "workspace")
  );
  return !committing && !changes && action.command !== goal?.check;
}

export const convergenceCage: Cage = {
  name: "convergence",
  description: "Once a verified path exists, warns on further exploration, then blocks it",
  goalOnly: true,
  check(action, facts) {
    const { goal } = facts;
    if (!goal?.pathExists || goal.hasOpenSteps || !explores(action, facts)) return pass;
    if (goal.warnings < WARNINGS) {
      return warn(`The check has passed. ${WAY_ON} (warning ${goal.warnings + 1} of ${WARNINGS}).`);
    }
    // A program or a script may be what makes the next change.
    const mayChange = action.kind === "shell" && !facts.commands?.every(({ readOnly }) => readOnly);
    return mayChange
      ? pass
      : block(`The check has passed, and three warnings were given. ${WAY_ON}.`);
  },
};
