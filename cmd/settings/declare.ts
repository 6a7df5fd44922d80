import { type Cli, subcommand } from "../cli/cli.ts";

export function declareSettings({ terra, flags }: Cli): void {
  subcommand(terra, "init", "write .terra/ with a commented constitution", "init")
    .action(async () => (await import("./init.ts")).init(flags()));
  const configs = () => import("./config.ts");
  const config = subcommand(terra, "config", "show or change settings", "config show");
  subcommand(config, "show", "list each setting and its source", "config show").action(async () =>
    (await configs()).show(flags())
  );
  subcommand(config, "set <key> <value>", "change a setting", "config set provider.model qwen-max")
    .option("--project", "write .terra/config.toml instead of your own settings")
    .action(async (key, value, own) => (await configs()).set(key, value, flags(own)));
  subcommand(
    config,
    "unset <key>",
    "remove a setting from the file",
    "config unset limits.daily_requests",
  )
    .option("--project", "from .terra/config.toml instead of your own settings")
    .action(async (key, own) => (await configs()).unset(key, flags(own)));
  subcommand(
    terra,
    "trust",
    "vouch for this workspace's .terra/ and .mcp.json as they are now",
    "trust",
  )
    .option("--revoke", "withdraw the trust")
    .action(async (own) => (await import("./trust.ts")).trust(flags(own)));
  subcommand(
    terra,
    "completions <shell>",
    "print completions for bash, zsh or fish",
    "completions bash >> ~/.bashrc",
  )
    .action(async (shell) => (await import("./completions.ts")).completions(shell, terra));
}
