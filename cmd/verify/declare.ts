import { type Cli, subcommand, withProofFlags } from "../cli/cli.ts";

export function declareVerify({ terra, flags, exitWith }: Cli): void {
  withProofFlags(
    subcommand(
      terra,
      "verify",
      "judge anyone's change by running its tests, with no model",
      "verify --base main",
    ),
  )
    .option("--base <ref>", "the old tree (where the branch left the default branch)")
    .option("--markdown", "print a report for a pull request")
    .option("--pr <number>", "keep a comment and a status on that pull request")
    .option("--annotations", "also write notes on the lines, for GitHub Actions")
    .action(async (own) => exitWith(await (await import("./verify.ts")).verify(flags(own))));
}
