import { type Cli, subcommand } from "../cli/cli.ts";

export function declareMcp({ terra, flags }: Cli): void {
  const servers = () => import("./mcp.ts");
  const mcp = subcommand(terra, "mcp", "look after MCP servers", "mcp list");
  subcommand(mcp, "list", "try each server, and show its state and last error", "mcp list")
    .action(async () => (await servers()).list(flags()));
  subcommand(mcp, "login <name>", "sign in with OAuth, in your browser", "mcp login tracker")
    .action(async (name) => (await servers()).login(name, flags()));
  subcommand(mcp, "logout <name>", "forget its tokens", "mcp logout tracker")
    .action(async (name) => (await servers()).logout(name, flags()));
}
