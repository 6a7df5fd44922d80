import type { Command } from "@commander-js/extra-typings";
import type { CommonFlags } from "./flags.ts";

/** What a subcommand is declared with. Its own code loads only when it runs. */
export interface Cli {
  terra: Command;
  version: string;
  /** The common flags, with a subcommand's own. */
  flags<Own>(own?: Own): CommonFlags & Own;
  exitWith(code: number): void;
}

export const collect = (value: string, earlier: string[] = []) => [...earlier, value];

export const withProofFlags = <Args extends unknown[]>(command: Command<Args>) =>
  command
    .option("--check <command>", "a command that proves the change (repeatable)", collect)
    .option("--no-baseline", "do not run the check on the old files")
    .option("--allow-test-changes <glob>", "accept changes to these tests (repeatable)", collect)
    .option("--known-failures", "tests that failed at the start may stay, if another is fixed")
    .option("--require-proof", "a test must go from red to green")
    .option("--repeat <n>", "the check must pass this many times")
    .option("--probe", "after a pass, find the changed lines that no test holds")
    .option("--no-probe", "do not, though it is a task or the rules ask for it")
    .option("--review", "have a fresh monitor try to find the change wrong");

export const subcommand = <Usage extends string>(
  parent: Pick<Command, "command">,
  usage: Usage,
  description: string,
  example: string,
) =>
  parent.command(usage).description(description).addHelpText(
    "after",
    `\nExample:\n  terra ${example}`,
  );
