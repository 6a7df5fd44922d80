import { type Cli, subcommand, withProofFlags } from "../cli/cli.ts";

export function declareTasks({ terra, flags, exitWith }: Cli): void {
  const backlog = () => import("./tasks.ts");
  const tasks = subcommand(
    terra,
    "tasks",
    "queue tasks, and merge their proved branches",
    "tasks list",
  );
  withProofFlags(
    subcommand(
      tasks,
      "add [task...]",
      "queue a task",
      'tasks add "fix the parser" --check "npm test"',
    ),
  )
    .option("--goal", "done means that Terra ran the check (--check implies it)")
    .option("--attempts <n>", "try side by side, and keep the best")
    .option("--after <id>", "wait for that task, and build on it")
    .option("--base <ref>", "start from this commit (HEAD)")
    .option("--from <file>", "take tasks from a Markdown list or JSON Lines; - is stdin")
    .action(async (words, own) => (await backlog()).add(words, flags(own)));
  subcommand(tasks, "list", "show how each task stands", "tasks list --as-json").action(async () =>
    (await backlog()).list(flags())
  );
  subcommand(tasks, "show <id>", "show one task's result", "tasks show 3fa8 --markdown")
    .option("--markdown", "print a report for a pull request")
    .action(async (id, own) => (await backlog()).show(id, flags(own)));
  subcommand(tasks, "diff <id>", "show a task's change", "tasks diff 3fa8").action(async (id) =>
    (await backlog()).diff(id, flags())
  );
  subcommand(
    tasks,
    "merge <ids...>",
    "prove each again on this branch, and advance it on a pass",
    "tasks merge 3fa8 91bc",
  )
    .option("--force", "also if it failed, needs review, or its base has moved")
    .action(async (ids, own) => exitWith(await (await backlog()).merge(ids, flags(own))));
  subcommand(
    tasks,
    "retry <id> [words...]",
    "go on with a task's session",
    'tasks retry 3fa8 "use euros"',
  )
    .action(async (id, words) => (await backlog()).retry(id, words, flags()));
  subcommand(tasks, "cancel <id>", "stop a task", "tasks cancel 3fa8").action(async (id) =>
    (await backlog()).cancel(id, flags())
  );
  subcommand(tasks, "drop <id>", "remove a task, with its branch", "tasks drop 3fa8").action(async (
    id,
  ) => (await backlog()).drop(id, flags()));
  subcommand(
    terra,
    "work",
    "run queued tasks, each in a checkout of its own",
    "work -j 4 --until-empty",
  )
    .option("-j, --jobs <n>", "how many at a time", "1")
    .option("--until-empty", "end when no task can be taken")
    .action(async (own) => exitWith(await (await import("./work.ts")).work(flags(own))));
}
