import type { Command } from "@commander-js/extra-typings";
import { type Cli, subcommand, withProofFlags } from "../cli/cli.ts";

function declareWorking({ terra, flags, exitWith }: Cli, tasks: Command): void {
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
    .option("--base <ref>", "start from this commit, and not from the tip of this branch")
    .option("--from <file>", "take tasks from a Markdown list or JSON Lines; - is stdin")
    .option("--issue <number>", "take that issue of origin's forge, as a goal")
    .action(async (words, own) => (await import("./add.ts")).add(words, flags(own)));
  subcommand(tasks, "watch [id]", "follow running tasks", "tasks watch")
    .action(async (id) => exitWith(await (await import("./watch.ts")).watch(id, flags())));
  subcommand(
    tasks,
    "say <id> <words...>",
    "give a running task your words",
    'tasks say 3fa8 "leave the API alone"',
  )
    .action(async (id, words) => (await import("./watch.ts")).say(id, words, flags()));
  subcommand(
    terra,
    "work",
    "run queued tasks, each in a checkout of its own",
    "work -j 4 --until-empty",
  )
    .option("-j, --jobs <n>", "how many at a time", "1")
    .option("--until-empty", "end when no task can be taken")
    .option("--sync", "sync with the forge each minute, and when a task ends")
    .option("--label <name>", "the label of the issues to take (terra)")
    .option(
      "--max-wait <seconds>",
      "how long to wait out a limit or an outage of the provider",
      "21600",
    )
    .action(async (own) => exitWith(await (await import("./work.ts")).work(flags(own))));
}

function declareLooking({ flags }: Cli, tasks: Command): void {
  subcommand(tasks, "list", "show how each task stands", "tasks list --as-json")
    .action(async () => (await import("./list.ts")).list(flags()));
  subcommand(tasks, "show <id>", "show one task's result", "tasks show 3fa8 --markdown")
    .option("--markdown", "print a report for a pull request")
    .action(async (id, own) => (await import("./show.ts")).show(id, flags(own)));
  subcommand(
    tasks,
    "diff <id>",
    "show a task's change, also while it runs",
    "tasks diff --stat 3fa8",
  )
    .option("--stat", "only the files, and how much of each")
    .option("--resolution", "only what the agent made of the last conflict")
    .action(async (id, own) => (await import("./show.ts")).diff(id, flags(own)));
}

function declareDeciding({ flags, exitWith }: Cli, tasks: Command): void {
  const landing = () => import("./land.ts");
  const queue = () => import("./manage.ts");
  subcommand(tasks, "review", "go through what is finished, one task at a time", "tasks review")
    .action(async () => exitWith(await (await import("./review.ts")).review(flags())));
  subcommand(
    tasks,
    "merge [ids...]",
    "prove each again on this branch, and advance it on a pass",
    "tasks merge --all --resolve",
  )
    .option("--all", "every task that passed")
    .option("--resolve", "have the agent resolve conflicts on the way")
    .option("--force", "whatever the verdict")
    .action(async (ids, own) => exitWith(await (await landing()).merge(ids, flags(own))));
  subcommand(
    tasks,
    "accept <id>",
    "accept a task's changed tests as they are now",
    "tasks accept 3fa8",
  )
    .action(async (id) => exitWith(await (await landing()).accept(id, flags())));
  subcommand(
    tasks,
    "update <ids...>",
    "put each on this branch, resolve its conflicts, and prove it",
    "tasks update 3fa8",
  )
    .action(async (ids) => exitWith(await (await landing()).update(ids, flags())));
  subcommand(
    tasks,
    "open <id>",
    "chat in a task's checkout; leaving delivers it",
    "tasks open 3fa8",
  )
    .action(async (id) => exitWith(await (await import("./open.ts")).open(id, flags())));
  withProofFlags(
    subcommand(
      tasks,
      "retry [id] [words...]",
      "go on with a task's session",
      'tasks retry 3fa8 "use euros"',
    ),
  )
    .option("--goal", "done means that Terra ran the check (--check implies it)")
    .option("--failed", "every task that failed, met a limit or was interrupted")
    .action(async (id, words, own) => (await queue()).retry(id, words, flags(own)));
  subcommand(tasks, "cancel <ids...>", "stop tasks", "tasks cancel 3fa8")
    .action(async (ids) => (await queue()).cancel(ids, flags()));
  subcommand(tasks, "drop [ids...]", "remove tasks, with their branches", "tasks drop 3fa8")
    .option("--merged", "every task that is merged")
    .option("--force", "also commits there that Terra did not make")
    .action(async (ids, own) => (await queue()).drop(ids, flags(own)));
}

function declareForge({ flags, exitWith }: Cli, tasks: Command): void {
  const forge = () => import("./forge.ts");
  subcommand(
    tasks,
    "publish <ids...>",
    "push each, and open or update its pull request",
    "tasks publish 3fa8",
  )
    .action(async (ids) => exitWith(await (await forge()).publishTasks(ids, flags())));
  withProofFlags(
    subcommand(
      tasks,
      "sync",
      "queue labelled issues, publish their tasks, and take answers and reviews",
      "tasks sync",
    ),
  )
    .option("--label <name>", "the label of the issues to take (terra)")
    .action(async (own) => exitWith(await (await forge()).syncTasks(flags(own))));
}

export function declareTasks(cli: Cli): void {
  const tasks = subcommand(
    cli.terra,
    "tasks",
    "queue tasks, review them, and merge them",
    "tasks list",
  );
  for (const declare of [declareWorking, declareLooking, declareDeciding, declareForge]) {
    declare(cli, tasks as unknown as Command);
  }
}
