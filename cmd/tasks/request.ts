import { dirname } from "node:path";
import * as z from "zod";
import { checked, invalid, listed } from "../../lib/base/mod.ts";
import { uncommitted } from "../../lib/checkout/mod.ts";
import { Repository } from "../../lib/repository/mod.ts";
import { Backlog, MOST_ATTEMPTS, type NewTask } from "../../lib/tasks/mod.ts";
import { type CommonFlags, terraOptions } from "../cli/flags.ts";
import { printError } from "../cli/io.ts";
import { goalOptions, type ProofFlags, proofOptions } from "../cli/proof_flags.ts";

export interface TaskFlags extends CommonFlags, ProofFlags {
  goal?: boolean;
  attempts?: string;
  after?: string;
  base?: string;
}

export function onlyGiven<Values extends object>(values: Values): Values | undefined {
  const entries = Object.entries(values).filter(([, value]) => value !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) as Values : undefined;
}

/** The common flags that go with a task, to whichever worker takes it. */
export function settingsOf(flags: CommonFlags): Pick<NewTask, "settings" | "local"> {
  const { model, effort, maxSteps, maxTokens, maxSeconds, maxCost, ...others } = terraOptions(
    flags,
  );
  return {
    settings: onlyGiven({ model, effort, maxSteps, maxTokens, maxSeconds, maxCost }),
    local: onlyGiven(others),
  };
}

export function requestOf(task: string, flags: TaskFlags): NewTask {
  if (flags.propose) {
    throw invalid("A task runs with nobody to accept a plan. Leave out --propose.");
  }
  const { check, ...proof } = proofOptions(flags);
  const attempts = checked(
    z.coerce.number().int().min(1).max(MOST_ATTEMPTS).optional(),
    flags.attempts,
    "--attempts",
  );
  const goal = goalOptions(flags) ? true : undefined;
  return {
    task,
    check,
    goal,
    proof,
    attempts,
    after: flags.after,
    base: flags.base,
    ...settingsOf(flags),
  };
}

export function warnOfUncommitted({ project }: Backlog): void {
  const paths = uncommitted(project).filter((path) => !project.tree.ignoredFolderOf(dirname(path)));
  if (paths.length > 0) {
    printError(
      `A task starts from a commit, so it will not have your uncommitted changes: ${
        listed(paths, 5)
      }.`,
    );
  }
}

export const openBacklog = (flags: CommonFlags): Promise<Backlog> =>
  Backlog.open(new Repository(terraOptions(flags)));
