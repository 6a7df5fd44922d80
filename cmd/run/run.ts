import { EXIT_CODES, invalid, readJson, type Result } from "../../lib/base/mod.ts";
import type { Approver } from "../../lib/executor/mod.ts";
import { Terra } from "../../lib/session/mod.ts";
import { type CommonFlags, resumeOf, terraOptions } from "../cli/flags.ts";
import { onExit, print, printError, printJson, readStdin, stdinHasInput } from "../cli/io.ts";
import { adviceOn, goalOptions, type ProofFlags } from "../cli/proof_flags.ts";
import { interruption, starting } from "../cli/signals.ts";
import { progressScreen } from "../render/progress.ts";
import { renderer } from "../render/renderer.ts";

const STDIN_MEGABYTES = 32;

interface RunFlags extends CommonFlags, ProofFlags {
  task?: string;
  goal?: boolean;
  schema?: string;
  events?: boolean;
  stdin: boolean;
  image?: string[];
  isolate?: boolean;
  attempts?: string;
  base?: string;
}

async function readTask(
  argument: string | undefined,
  flags: RunFlags,
): Promise<{ task: string; input: string }> {
  if (argument !== undefined && flags.task !== undefined) {
    throw invalid("Give the task once: as TASK, or with --task.");
  }
  const given = argument ?? flags.task;
  const waiting = given === undefined
    ? "Waiting for the task on standard input."
    : "Waiting for standard input to end. Pass --no-stdin to skip it.";
  const piped = flags.stdin && stdinHasInput()
    ? (await readStdin(STDIN_MEGABYTES, { whenSilent: waiting })).trim()
    : "";
  const task = (given ?? piped).trim();
  if (!task) {
    throw invalid('There is no task. Give one: terra run "fix the failing test", or pipe it in.');
  }
  return { task, input: given === undefined ? "" : piped };
}

function readSchema(file: string): unknown {
  const schema = readJson(file);
  if (schema === undefined) throw invalid(`There is no ${file}. Give --schema a JSON Schema file.`);
  return schema;
}

const CONTINUE = 'Answer with: terra run --continue "…"';

function explain(
  { status, error, refused, questions, answer, verification }: Result,
  { answerable, neededPerson }: { answerable: boolean; neededPerson: boolean },
  flags: ProofFlags,
): string | undefined {
  if (status === "unverified" && verification) {
    return [error, adviceOn(verification, flags)].filter(Boolean).join(" ");
  }
  if (status !== "needs_input" || error) return error ?? undefined;
  if (questions.length > 0 && questions.join("\n") !== answer) {
    return `The goal has open questions. ${questions.join(" ")}${answerable ? ` ${CONTINUE}` : ""}`;
  }
  if (!refused.some(({ verdict }) => verdict === "ask")) return CONTINUE;
  return neededPerson
    ? "Something needed a person's yes, which --yes cannot give. Use `terra` to be asked. Unattended, only --allow COMMAND or the constitution can permit it."
    : "Something needed approval. Run again with --allow COMMAND or --yes, or use `terra` to be asked.";
}

export async function run(argument: string | undefined, flags: RunFlags): Promise<number> {
  if (flags.asJson && flags.events) {
    throw invalid("Choose --as-json or --events. The last event holds the result.");
  }
  const goal = goalOptions(flags);
  const isolates = flags.isolate || flags.attempts || flags.base;
  if (flags.propose && (goal || isolates)) {
    throw invalid(
      "--propose changes nothing, so leave out the goal's flags, --isolate, --attempts and --base.",
    );
  }
  const schema = flags.schema === undefined ? undefined : readSchema(flags.schema);
  const { task, input } = await readTask(argument, flags);
  const attached = input && `<stdin>\n${input}\n</stdin>`;
  if (isolates) {
    return (await import("../tasks/isolate.ts")).runNow(task, attached, flags);
  }
  const signal = interruption();
  // With both streams on a terminal, the answer is streamed there once, instead of printed again at
  // the end.
  const streamed = Boolean(
    process.stdout.isTTY && process.stderr.isTTY && !flags.asJson && !flags.events,
  );
  const screen = progressScreen(process.stderr, streamed);
  const bus = flags.events ? { emit: printJson } : renderer(screen);
  let neededPerson = false;
  const approver: Approver = (request) => {
    neededPerson ||= request.needsPerson;
    return Promise.resolve({ kind: "nobody" });
  };
  const terra = new Terra(terraOptions(flags));
  const session = await starting(
    signal,
    terra.openSession({
      resume: resumeOf(flags),
      bus,
      approver,
      onOutput: flags.events ? undefined : screen.peek,
    }),
  );
  if (!goal) session.answerAll(task);
  onExit(() => session.kill());
  const result = await session.send(task, {
    signal,
    goal,
    schema,
    attached,
    images: flags.image,
    propose: flags.propose,
  });
  await session.close();
  if (flags.asJson) printJson(result);
  else if (
    !flags.events && result.answer && (!streamed || result.answer === result.questions.join("\n"))
  ) {
    print(result.answer.trim());
  }
  const problem = explain(
    result,
    { answerable: Boolean(session.goal?.answerable), neededPerson },
    flags,
  );
  if (problem) printError(problem);
  return EXIT_CODES[result.status];
}
