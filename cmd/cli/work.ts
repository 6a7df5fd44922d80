import { add, type Cli, collect, withProofFlags } from "./cli.ts";

/** Doing work: one task, a chat, a queue, or a verdict. */
export function addWorkCommands({ terra, flags, exitWith }: Cli): void {
  add(terra, "chat [message]", "talk with the agent (the default)", "chat --continue")
    .action(async (message) =>
      exitWith(await (await import("../repl/chat.ts")).chat(message, flags()))
    );
  withProofFlags(
    add(
      terra,
      "run [task]",
      "do one task, with no questions asked",
      'run "fix the failing test" --as-json',
    ),
  )
    .option("--task <text>", "the same as TASK")
    .option("--goal", "Goal Mode: done means that Terra ran the check (--check implies it)")
    .option("--isolate", "work in a checkout of its own, and end as a branch")
    .option("--attempts <n>", "isolated: try side by side, and keep the best")
    .option("--base <ref>", "isolated: start from this commit")
    .option("--image <file>", "show the model this image (repeatable)", collect)
    .option("--schema <file>", "a JSON Schema that the answer must satisfy")
    .option("--events", "print one JSON event a line")
    .option("--no-stdin", "do not read standard input")
    .action(async (task, own) => exitWith(await (await import("../run.ts")).run(task, flags(own))));
  withProofFlags(
    add(
      terra,
      "verify",
      "judge anyone's change by running its tests, with no model",
      "verify --base main",
    ),
  )
    .option("--base <ref>", "the old tree (where the branch left the default branch)")
    .option("--markdown", "print a report for a pull request")
    .action(async (own) => exitWith(await (await import("../verify.ts")).verify(flags(own))));
  const backlog = () => import("../tasks/tasks.ts");
  const tasks = add(terra, "tasks", "queue tasks, and merge their proved branches", "tasks list");
  withProofFlags(
    add(tasks, "add [task...]", "queue a task", 'tasks add "fix the parser" --check "npm test"'),
  )
    .option("--goal", "done means that Terra ran the check (--check implies it)")
    .option("--attempts <n>", "try side by side, and keep the best")
    .option("--after <id>", "wait for that task, and build on it")
    .option("--base <ref>", "start from this commit (HEAD)")
    .option("--from <file>", "take tasks from a Markdown list or JSON Lines; - is stdin")
    .action(async (words, own) => (await backlog()).add(words, flags(own)));
  add(tasks, "list", "show how each task stands", "tasks list --as-json").action(async () =>
    (await backlog()).list(flags())
  );
  add(tasks, "show <id>", "show one task's result", "tasks show 3fa8 --markdown")
    .option("--markdown", "print a report for a pull request")
    .action(async (id, own) => (await backlog()).show(id, flags(own)));
  add(tasks, "diff <id>", "show a task's change", "tasks diff 3fa8").action(async (id) =>
    (await backlog()).diff(id, flags())
  );
  add(
    tasks,
    "merge <ids...>",
    "prove each again on this branch, and advance it on a pass",
    "tasks merge 3fa8 91bc",
  )
    .option("--force", "also if it failed, needs review, or its base has moved")
    .action(async (ids, own) => exitWith(await (await backlog()).merge(ids, flags(own))));
  add(tasks, "retry <id> [words...]", "go on with a task's session", 'tasks retry 3fa8 "use euros"')
    .action(async (id, words) => (await backlog()).retry(id, words, flags()));
  add(tasks, "cancel <id>", "stop a task", "tasks cancel 3fa8").action(async (id) =>
    (await backlog()).cancel(id, flags())
  );
  add(tasks, "drop <id>", "remove a task, with its branch", "tasks drop 3fa8").action(async (id) =>
    (await backlog()).drop(id, flags())
  );
  add(terra, "work", "run queued tasks, each in a checkout of its own", "work -j 4 --until-empty")
    .option("-j, --jobs <n>", "how many at a time", "1")
    .option("--until-empty", "end when no task can be taken")
    .action(async (own) => exitWith(await (await import("../tasks/work.ts")).work(flags(own))));

  const demo = add(terra, "demo", "watch a scripted model fix a bug, offline", "demo")
    .action(async () => exitWith(await (await import("../demo.ts")).demo(flags())));
  add(demo, "backlog", "watch it work through a queue, and merge what is proved", "demo backlog")
    .action(async () => exitWith(await (await import("../tasks/demo.ts")).demoBacklog(flags())));
  add(terra, "init", "write .terra/ with a commented constitution", "init")
    .action(async () => (await import("../init.ts")).init(flags()));
  add(terra, "doctor", "check the provider, sandbox, git and stores", "doctor --online")
    .option("--online", "also call the provider")
    .action(async (own) => exitWith(await (await import("../doctor.ts")).doctor(flags(own))));
}
