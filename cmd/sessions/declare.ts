import { type Cli, subcommand } from "../cli/cli.ts";

export function declareSessions({ terra, flags }: Cli): void {
  const sessions = subcommand(terra, "sessions", "list this workspace's sessions", "sessions")
    .action(async () => (await import("./sessions.ts")).list(flags()));
  subcommand(sessions, "list", "the same as with no subcommand", "sessions list")
    .action(async () => (await import("./sessions.ts")).list(flags()));
  subcommand(sessions, "show <id>", "print a session", "sessions show 3fa8 --markdown")
    .option("--markdown", "as Markdown")
    .action(async (id, own) => (await import("./sessions.ts")).show(id, flags(own)));
  subcommand(
    sessions,
    "script <id>",
    "print a session as a DryRun script",
    "sessions script 3fa8 > replay.jsonl",
  )
    .action(async (id) => (await import("./sessions.ts")).script(id));

  subcommand(
    terra,
    "insights",
    "show what keeps failing, being refused or asked about, and how models do",
    "insights",
  )
    .action(async () => (await import("./insights.ts")).insights(flags()));
}
