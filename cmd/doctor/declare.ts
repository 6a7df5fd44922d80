import { type Cli, subcommand } from "../cli/cli.ts";

export function declareDoctor({ terra, flags, exitWith }: Cli): void {
  subcommand(terra, "doctor", "check the provider, sandbox, git and stores", "doctor --online")
    .option("--online", "also call the provider")
    .option("--toolchains", "try every installed toolchain, not only this project's")
    .action(async (own) => exitWith(await (await import("./doctor.ts")).doctor(flags(own))));
}
