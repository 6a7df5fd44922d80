import * as z from "zod";
import { BASH_ALIASES, renaming } from "../base/mod.ts";
import { quote } from "../caging/mod.ts";
import {
  type CommandOutcome,
  defineTool,
  STRAYS_STOPPED,
  type ToolOutput,
} from "../executor/mod.ts";
import { unfinished } from "../log/mod.ts";
import { pathInput } from "./shared.ts";

const DEFAULT_TIMEOUT_S = 120;
const LONGEST_TIMEOUT_S = 86_400;

/** As part of the command, the folder is judged with it. */
const inFolder = (command: string, cwd = ".") =>
  cwd === "." ? command : `cd ${quote(cwd.replace(/^-/, "./-"))} && {\n${command}\n}`;

function ending({ end }: CommandOutcome, timeout: number): ToolOutput {
  switch (end.kind) {
    case "exit":
      return {
        text: end.code === 0 ? "" : `Exit code ${end.code}.`,
        summary: `exit ${end.code}`,
        error: end.code !== 0,
      };
    case "running":
      return {
        text:
          `Running in the background. Its output goes to ${end.artifact}. The command \`kill ${end.artifact}\` stops it.`,
        summary: "running",
      };
    case "timeout":
      return {
        text: `Stopped after ${timeout} s. Raise timeout_s, or use background.`,
        summary: "timed out",
        error: true,
      };
    case "interrupted":
      return { text: unfinished(true), summary: "interrupted", error: true };
  }
}

export const bash = defineTool({
  name: "bash",
  description:
    "Run a command in a fresh, sandboxed shell with no stdin. background: keep a server running; " +
    "publish: show its port to the user. network: ask for all of it, where a proxy fails. outside: ask to run unconfined, for git push or gh.",
  input: z.object({
    command: z.string().min(1).max(1_000_000).refine(
      (text) => !text.includes("\0"),
      "must not hold a NUL character",
    ),
    cwd: pathInput.optional(),
    timeout_s: z.number().positive().max(LONGEST_TIMEOUT_S).optional(),
    network: z.boolean().optional(),
    background: z.boolean().optional(),
    publish: z.int().min(1).max(65535).optional(),
    outside: z.boolean().optional(),
  }),
  translate(given) {
    const { timeout, timeout_ms, ...own } = renaming(BASH_ALIASES)(given);
    // Some agents give `timeout` in seconds, and others in milliseconds. Where it can be either,
    // the longer reading is the one that ends no command early.
    const canBeSeconds = Number(timeout) <= LONGEST_TIMEOUT_S;
    const milliseconds = timeout_ms ?? (canBeSeconds ? Number(timeout) * 1000 : timeout);
    return (timeout_ms ?? timeout) === undefined
      ? own
      : { timeout_s: Number(milliseconds) / 1000, ...own };
  },
  action: ({ command, cwd, network, background, publish, outside }) => (
    { kind: "shell", command: inFolder(command, cwd), network, background, publish, outside }
  ),
  subject: ({ command, cwd }) => cwd ? `${command} (in ${cwd})` : command,
  async run({ timeout_s = DEFAULT_TIMEOUT_S }, context) {
    const outcome = await context.runCommand(timeout_s);
    const end = ending(outcome, timeout_s);
    const advice = outcome.notes.includes(STRAYS_STOPPED) && "To keep one, use background: true.";
    const notes = [end.text, ...outcome.notes, advice].filter(Boolean).map((note) => `[${note}]`);
    return {
      ...end,
      text: [outcome.output.trimEnd(), ...notes].filter(Boolean).join("\n") || "(no output)",
    };
  },
});
