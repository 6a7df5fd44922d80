import { join } from "node:path";
import type { Places } from "../../lib/config/mod.ts";
import type { Console } from "./input.ts";
import { pipedConsole } from "./piped.ts";
import { TerminalConsole } from "./terminal.ts";

/** A terminal's own editor, or else the lines of a pipe. */
export function consoleFor(
  { terraHome, id }: Places,
  complete = (line: string): [string[], string] => [[], line],
): Console {
  return process.stdin.isTTY && process.stdout.isTTY
    ? new TerminalConsole(join(terraHome, "history", id), complete)
    : pipedConsole();
}
