import { type Cli, subcommand } from "../cli/cli.ts";

export function declareChat({ terra, flags, exitWith }: Cli): void {
  subcommand(terra, "chat [message]", "talk with the agent (the default)", "chat --continue")
    .action(async (message) => exitWith(await (await import("./chat.ts")).chat(message, flags())));
}
