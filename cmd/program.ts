import { statSync } from "node:fs";
import { Command, CommanderError } from "@commander-js/extra-typings";
import { invalid } from "../lib/base/mod.ts";
import { declareAcp } from "./acp/declare.ts";
import { declareAudit } from "./audit/declare.ts";
import { declareCage } from "./cage/declare.ts";
import { declareChat } from "./chat/declare.ts";
import { collect } from "./cli/cli.ts";
import type { CommonFlags } from "./cli/flags.ts";
import { configureHelp, groupCommands } from "./cli/help.ts";
import { write } from "./cli/io.ts";
import { declareConnect } from "./connect/declare.ts";
import { declareDemo } from "./demo/declare.ts";
import { declareDoctor } from "./doctor/declare.ts";
import { declareEval } from "./eval/declare.ts";
import { declareExt } from "./ext/declare.ts";
import { declareMcp } from "./mcp/declare.ts";
import { declareMemory } from "./memory/declare.ts";
import { declareRun } from "./run/declare.ts";
import { declareServe } from "./serve/declare.ts";
import { declareSessions } from "./sessions/declare.ts";
import { declareSettings } from "./settings/declare.ts";
import { declareTasks } from "./tasks/declare.ts";
import { declareUndo } from "./undo/declare.ts";
import { declareVerify } from "./verify/declare.ts";

const DECLARATIONS = [
  declareChat,
  declareRun,
  declareVerify,
  declareTasks,
  declareDemo,
  declareDoctor,
  declareUndo,
  declareMemory,
  declareSessions,
  declareCage,
  declareAudit,
  declareServe,
  declareAcp,
  declareMcp,
  declareExt,
  declareConnect,
  declareEval,
  declareSettings,
];

export const isUsageError = (error: unknown): error is CommanderError =>
  error instanceof CommanderError;

/** The whole command line. */
export function program(version: string, exitWith: (code: number) => void): Command {
  const terra = new Command("terra")
    .description("The coding agent that you can leave alone with your backlog.")
    .version(`terra ${version}`)
    .exitOverride()
    .configureOutput({ writeOut: (text) => write(process.stdout, text), outputError() {} })
    .option("-C <dir>", "act as if started in this folder")
    .option("--provider <name>", "a preset such as openai or ollama, or dry-run")
    .option("--model <name>", "the model to call")
    .option("--effort <level>", "none, minimal, low, medium, high, xhigh or max")
    .option("--show-thinking", "show the model's reasoning")
    .option("--fallback <model>", "takes over when retries are spent; may be PRESET/MODEL")
    .option("--escalate <model>", "takes over a goal whose check has failed twice")
    .option("--script <file>", "play model replies from JSON Lines")
    .option("--approval <mode>", "auto, ask or read-only")
    .option("--propose", "study the task read-only, and offer a plan")
    .option("-y, --yes", "answer yes to approvals")
    .option("--allow <command>", "run commands that start so unasked (repeatable)", collect)
    .option(
      "--allow-domain <host>",
      "let commands reach this host, or *.example.com (repeatable)",
      collect,
    )
    .option("--publish <port>", "let your browser reach a background job (repeatable)", collect)
    .option("--ext <dir>", "also run this extension (repeatable)", collect)
    .option("--sandbox <on|off>", "off is for containers")
    .option("--max-steps <n>", "hard limit on steps in a turn")
    .option("--max-tokens <n>", "limit on tokens")
    .option("--max-seconds <n>", "limit on a turn's time")
    .option("--max-cost <n>", "limit on cost, from the prices in the settings")
    .option("-c, --continue", "continue the latest session")
    .option("--resume <id>", "continue this session")
    .option("--as-json", "print JSON")
    .addHelpText(
      "after",
      '\nExamples:\n  terra demo\n  terra "explain this project"\n  terra run "fix the failing test"',
    );
  terra.hook("preAction", () => {
    const { C: folder } = terra.opts();
    if (folder === undefined) return;
    if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
      throw invalid(`${folder} is not a folder. Give -C a folder that exists.`);
    }
    process.chdir(folder);
  });
  const flags = <Own>(own?: Own) => ({ ...terra.opts(), ...own }) as CommonFlags & Own;
  const cli = { terra: terra as unknown as Command, version, flags, exitWith };
  configureHelp(cli.terra);
  for (const declare of DECLARATIONS) declare(cli);
  cli.terra.command("help [command...]").description("show a command's flags, with an example");
  groupCommands(cli.terra);
  return cli.terra;
}
