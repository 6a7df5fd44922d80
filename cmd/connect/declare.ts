import { type Cli, subcommand } from "../cli/cli.ts";

export function declareConnect({ terra, flags, exitWith }: Cli): void {
  subcommand(
    terra,
    "connect [name] [verb]",
    "take tasks from a chat; the verbs are setup, status, reset and unpair",
    "connect webchat",
  )
    .option("--connector-manifest <file>", "run this connector without installing it")
    .action(async (name, verb, own) =>
      exitWith(await (await import("./connect.ts")).connect(name, verb, flags(own)))
    );
}
