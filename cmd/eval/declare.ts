import { type Cli, subcommand } from "../cli/cli.ts";

export function declareEval({ terra, flags, exitWith }: Cli): void {
  const evals = () => import("./eval.ts");
  const evaluate = subcommand(
    terra,
    "eval",
    "measure the agent on a folder of tasks",
    "eval run evals",
  );
  const models: string[] = [];
  terra.on("option:model", (name) => void models.push(String(name)));
  const batch = <Usage extends string>(usage: Usage, description: string, example: string) =>
    subcommand(evaluate, usage, description, example).option(
      "-j, --jobs <n>",
      "how many at a time",
      "1",
    );
  batch(
    "mine <dir>",
    "make tasks from this repository's commits",
    'eval mine evals --check "npm test"',
  )
    .requiredOption("--check <command>", "the command that runs the tests")
    .option("--last <n>", "how many commits to look at", "50")
    .action(async (dir, own) => exitWith(await (await evals()).mine(dir, flags(own))));
  batch("check <dir>", "prove each baseline and gold solution", "eval check evals")
    .action(async (dir, own) => exitWith(await (await evals()).check(dir, flags(own))));
  batch("smoke <dir>", "play each gold solution through DryRun", "eval smoke evals")
    .action(async (dir, own) => exitWith(await (await evals()).smoke(dir, flags(own))));
  batch(
    "run <dir>",
    "give each task to each --model",
    "eval run evals --model qwen-max --model qwen-plus -j 4",
  )
    .option("--repeats <n>", "how many times each task is tried", "1")
    .option("--results <file>", "where to record the run (DIR/results.json)")
    .action(async (dir, own) => exitWith(await (await evals()).run(dir, models, flags(own))));
  subcommand(evaluate, "report <dir>", "show the recorded run", "eval report evals --as-json")
    .option("--results <file>", "the record to read (DIR/results.json)")
    .action(async (dir, own) => (await evals()).showReport(dir, flags(own)));
}
