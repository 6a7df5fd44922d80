import { type Cli, subcommand } from "../cli/cli.ts";

export function declareServe({ terra, flags }: Cli): void {
  subcommand(terra, "serve", "take tasks over HTTP, on loopback", "serve --port 0")
    .option("--port <n>", "0 picks a free one", "7317")
    .option("-j, --jobs <n>", "how many tasks may run at a time", "1")
    .option("--max-queue <n>", "how many tasks may wait", "256")
    .action(async (own) => (await import("./serve.ts")).serve(flags(own)));
}
