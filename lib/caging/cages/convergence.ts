import { type Action, block, type Cage, type Facts, pass, warn } from "../../base/mod.ts";

const WARNINGS = 3;
const COMMITTING = /^(git (add|commit|status|diff|log|show|push|tag|branch)|cd|gh pr)$/;

function explores(action: Action, { commands = [], goal }: Facts): boolean {
  // An edit is not held back: it makes the pass stale, and the work goes on.
  if (action.kind !== "shell") return ["read", "fetch", "external", "delegate"].includes(action.kind);
  // `git commit -m "$(cat <<EOF …)"` and `git log | head` have parts that only read.
  const committing = commands.some(({ name }) => name !== "cd" && COMMITTING.test(name)) &&
    commands.every(({ name, readOnly }) => readOnly || COMMITTING.test(name));
  return !committing && action.command !== goal?.check;
}

export const convergenceCage: Cage = {
  name: "convergence",
  description: "Once a verified path exists, warns on further exploration, then blocks it",
  goalOnly: true,
  check(action, facts) {
    const { goal } = facts;
    if (!goal?.pathExists || !explores(action, facts)) return pass;
    return goal.warnings < WARNINGS
      ? warn(`The check has passed, so finish: report the result (warning ${goal.warnings + 1} of ${WARNINGS}).`)
      : block("The check has passed, and three warnings were given. Report the result; the user can ask for more.");
  },
};
