import { type Cli, collect, subcommand, withProofFlags } from "../cli/cli.ts";

export function declareRun({ terra, flags, exitWith }: Cli): void {
  withProofFlags(
    subcommand(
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
    .action(async (task, own) => exitWith(await (await import("./run.ts")).run(task, flags(own))));
}
