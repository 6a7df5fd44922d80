import { type Cli, subcommand } from "../cli/cli.ts";

export function declareDemo({ terra, flags, exitWith }: Cli): void {
  const demo = subcommand(terra, "demo", "watch a scripted model fix a bug, offline", "demo")
    .action(async () => exitWith(await (await import("./demo.ts")).demo(flags())));
  subcommand(
    demo,
    "backlog",
    "watch it work through a queue, and merge what is proved",
    "demo backlog",
  )
    .action(async () => exitWith(await (await import("./backlog.ts")).demoBacklog(flags())));
}
