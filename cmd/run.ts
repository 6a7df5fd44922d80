import { Session } from "../lib/app/mod.ts";
import { EXIT_CODES, invalid, type Result, unattended } from "../lib/types/mod.ts";
import { type CommonFlags, sessionOptions } from "./flags.ts";
import { onExit, print, printError, printJson, readStdin, stdinHasInput } from "./io.ts";
import { progressScreen } from "./render/progress.ts";
import { renderer } from "./render/renderer.ts";
import { interruption } from "./signals.ts";

const STDIN_MEGABYTES = 32;

interface RunFlags extends CommonFlags {
  task?: string;
  events?: boolean;
  stdin: boolean;
}

async function readTask(argument: string | undefined, flags: RunFlags): Promise<{ task: string; input: string }> {
  if (argument !== undefined && flags.task !== undefined) throw invalid("Give the task once: as TASK, or with --task.");
  const given = argument ?? flags.task;
  const waiting = given === undefined
    ? "Waiting for the task on standard input."
    : "Waiting for standard input to end. Pass --no-stdin to skip it.";
  const piped = flags.stdin && stdinHasInput() ? (await readStdin(STDIN_MEGABYTES, waiting)).trim() : "";
  const task = (given ?? piped).trim();
  if (!task) throw invalid('There is no task. Give one: terra run "fix the failing test", or pipe it in.');
  return { task, input: given === undefined ? "" : piped };
}

function explain({ status, error, refused }: Result): string | undefined {
  if (status !== "needs_input" || error) return error ?? undefined;
  const waiting = refused.findLast(({ verdict }) => verdict === "ask");
  return waiting
    ? "Something needed approval. Run again with --allow COMMAND or --yes, or use `terra` to be asked."
    : 'Answer with: terra run --continue "…"';
}

export async function run(argument: string | undefined, flags: RunFlags): Promise<number> {
  if (flags.asJson && flags.events) throw invalid("Choose --as-json or --events. The last event holds the result.");
  const { task, input } = await readTask(argument, flags);
  const signal = interruption();
  // With both streams on a terminal, the answer is streamed there once, instead of printed again at the end.
  const streamed = Boolean(process.stdout.isTTY && process.stderr.isTTY && !flags.asJson && !flags.events);
  const bus = flags.events ? { emit: printJson } : renderer(progressScreen(process.stderr, streamed));
  const session = await Session.open({ ...sessionOptions(flags), bus, approver: unattended(Boolean(flags.yes)) });
  onExit(() => session.wiring.executor.parts.sandbox.close());
  const result = await session.send(input ? `${task}\n\n<stdin>\n${input}\n</stdin>` : task, { signal });
  await session.close();
  if (flags.asJson) printJson(result);
  else if (!flags.events && result.answer && (!streamed || result.questions.length > 0)) print(result.answer.trim());
  const problem = explain(result);
  if (problem) printError(problem);
  return EXIT_CODES[result.status];
}
