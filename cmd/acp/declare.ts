import { type Cli, subcommand } from "../cli/cli.ts";

export function declareAcp({ terra, flags, version }: Cli): void {
  subcommand(
    terra,
    "acp",
    "serve an editor, by the Agent Client Protocol on stdio",
    "acp --approval ask",
  )
    .action(async () => (await import("./acp.ts")).acp(version, flags()));
}
