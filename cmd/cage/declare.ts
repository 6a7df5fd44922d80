import { type Cli, subcommand } from "../cli/cli.ts";

export function declareCage({ terra, flags }: Cli): void {
  const cages = () => import("./cage.ts");
  const cage = subcommand(terra, "cage", "inspect the cages", "cage list");
  subcommand(cage, "list", "name the cages, in order", "cage list").action(async () =>
    (await cages()).list(flags())
  );
  subcommand(
    cage,
    "check [command...]",
    "explain a command's verdict, and run nothing",
    "cage check -- git reset --hard",
  )
    .option("--batch", 'judge lines of {"tool","arguments"} from stdin')
    .action(async (words, own) => (await cages()).check(words, flags(own)));
  subcommand(cage, "bench [file]", "measure each cage's latency", "cage bench calls.jsonl")
    .action(async (file) => (await import("./bench.ts")).bench(file, flags()));
}
