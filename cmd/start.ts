import { codeOf, EXIT_CODES, failure, messageOf, statusOf } from "../lib/base/mod.ts";
import { exitNow, flushed, printError, printJson } from "./cli/io.ts";
import { isUsageError, program } from "./program.ts";

const UNWRITABLE = ["EACCES", "EROFS", "EPERM", "ENOTDIR"];

/** The subcommand, once it is known. */
let subcommand: string | undefined;

function remedyFor(error: unknown): string {
  const code = codeOf(error) ?? "";
  if (UNWRITABLE.includes(code)) return ". Check the permissions of that path.";
  if (code === "ENOSPC") return ". Free some disk space.";
  if (code === "commander.excessArguments" && subcommand === "run") {
    return " Put the task in quotes.";
  }
  const mayBeTask = code === "commander.unknownCommand" &&
    messageOf(error).includes(`'${subcommand}'`);
  return mayBeTask ? '. To give Terra a task: terra run "TASK"' : "";
}

function fail(error: unknown, args: string[]): number {
  const usage = isUsageError(error);
  if (usage && error.exitCode === 0) return 0;
  const unwritable = UNWRITABLE.includes(codeOf(error) ?? "");
  const status = usage || unwritable ? "invalid" : statusOf(error);
  const cause = messageOf(error).replace(/^error: /, "").replace(
    "(outputHelp)",
    "Name a subcommand.",
  );
  const message = cause.replaceAll("\n", " ") + remedyFor(error);
  if (!usage || error.code !== "commander.help") printError(message);
  if (process.env.TERRA_LOG === "debug" && error instanceof Error && !usage) {
    printError(error.stack ?? "");
  }
  const flags = args.slice(0, args.includes("--") ? args.indexOf("--") : undefined);
  if (flags.includes("--events")) printJson({ type: "result", result: failure(status, message) });
  else if (flags.includes("--as-json")) {
    printJson(
      (subcommand ?? args[0]) === "run" ? failure(status, message) : { status, error: message },
    );
  }
  return EXIT_CODES[status];
}

/** Runs the command line, and ends the process only when all output has been taken. */
export async function start(args: string[], version: string): Promise<void> {
  process.on("uncaughtException", (error) => exitNow(fail(error, args)));
  process.on("unhandledRejection", (error) => exitNow(fail(error, args)));
  let code = 0;
  try {
    const create = () => program(version, (status) => code = status);
    // With no subcommand it is chat. A default subcommand would take a mistyped one for its
    // argument.
    const { operands, unknown } = create().parseOptions(args);
    [subcommand] = operands;
    // Chinese has no spaces between its words.
    const isMessage = /\S\s+\S|\p{sc=Han}{2}/u.test(subcommand ?? "");
    const isChat = isMessage || operands.length + unknown.length === 0;
    const meant = subcommand === "help" ? [...operands.slice(1), "--help"] : args;
    await create().parseAsync(isChat ? ["chat", ...args] : meant, { from: "user" });
  } catch (error) {
    code = fail(error, args);
  }
  await flushed();
  exitNow(code);
}
