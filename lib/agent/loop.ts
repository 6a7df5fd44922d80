import type { EventBus, Status } from "../base/mod.ts";
import type { Judgement } from "../caging/mod.ts";
import type { Caller, Executor, ToolOutput } from "../executor/mod.ts";
import { unfinished } from "../log/mod.ts";
import type { ToolCall } from "../model/mod.ts";
import type { Model, Said } from "./model.ts";
import type { Watcher } from "./watcher.ts";

/** Replies in a row that may be empty, cut off or blocked before the turn fails. */
const MOST_MISFIRES = 3;

export interface Ending {
  status: Status;
  answer?: string;
  error?: string;
  questions?: string[];
}

export interface Step {
  text: string;
  calls: ToolCall[];
  outputs: ToolOutput[];
}

/** What a mode adds to the loop. */
export interface Supervisor {
  beforeStep?(step: number, signal: AbortSignal): Promise<void> | void;
  /** What the user is shown of a reply. The log keeps the model's own words. */
  display?(text: string, signal: AbortSignal): Promise<string>;
  afterStep?(step: Step): Promise<Ending | undefined> | Ending | undefined;
  /**
   * The model has stopped calling tools. `again` sends it back to work, with a note in the log that
   * says why.
   */
  onClaim?(answer: string, signal: AbortSignal): Promise<Ending | "again" | undefined>;
}

export interface Agent {
  caller: Caller;
  model: Model;
  executor: Executor;
  watcher: Watcher;
  bus: EventBus;
  supervisors: readonly Supervisor[];
}

/**
 * The one loop, for the main agent and for every sub-agent. It throws when the provider fails or
 * `signal` aborts.
 */
export async function runLoop(agent: Agent, signal: AbortSignal): Promise<Ending> {
  const { caller, model, executor, watcher, bus, supervisors } = agent;
  for (let misfires = 0;;) {
    signal.throwIfAborted();
    const limit = await watcher.objection();
    if (limit) return { status: "limit", error: limit };
    for (const supervisor of supervisors) await supervisor.beforeStep?.(watcher.steps + 1, signal);
    bus.emit({
      type: "request",
      agent: caller.actor.name,
      step: ++watcher.steps,
      tokens: model.contextUse,
    });
    const { text, calls, cut, oddEnding, runaway } = await model.next(signal);
    if (runaway) return { status: "limit", error: "Stopped a reply that kept repeating itself." };

    const judgement = await executor.judgeReply(text, false, caller);
    const misfire = misfireOf(judgement, { text, calls, cut, oddEnding });
    let shown = text;
    for (const supervisor of supervisors) {
      shown = await supervisor.display?.(shown, signal) ?? shown;
    }
    bus.emit({
      type: "reply",
      agent: caller.actor.name,
      text: shown,
      final: calls.length === 0 && !misfire,
    });
    if (misfire) {
      for (const { id } of calls) {
        caller.log.append({ type: "result", id, text: misfire, error: true });
      }
      if (calls.length === 0) caller.log.note(misfire);
      if (++misfires >= MOST_MISFIRES) {
        return {
          status: "failed",
          error: `The model gave ${misfires} unusable replies in a row. ${
            misfire.split(/\. |, so/)[0]
          }.`,
        };
      }
      // Some servers answer a prompt that is too long with nothing at all.
      if (misfires > 1 && !text && !cut && !oddEnding) {
        await model.compact(signal, { to: model.contextUse / 2 });
      }
      continue;
    }
    misfires = 0;
    const ending = calls.length > 0
      ? await act(agent, text, calls, signal)
      : await conclude(agent, text, signal);
    if (ending) return ending.answer === text ? { ...ending, answer: shown } : ending;
  }
}

/** What the model is told of a reply that cannot be used. */
function misfireOf(
  { verdict, cage, reason }: Judgement,
  { text, calls, cut, oddEnding }: Omit<Said, "runaway">,
): string | undefined {
  if (verdict === "block") return `Blocked by the ${cage} cage: ${reason}`;
  if (cut) {
    return "The reply hit the output limit and was cut off, so its calls did not run. Go on in smaller pieces.";
  }
  if (oddEnding) {
    return `The reply ended with "${oddEnding}", so it does not count and its calls did not run. Try again.`;
  }
  if (!text.trim() && calls.length === 0) {
    return "The reply was empty. Call a tool, or answer the user.";
  }
  return undefined;
}

async function conclude(
  { supervisors }: Agent,
  answer: string,
  signal: AbortSignal,
): Promise<Ending | undefined> {
  for (const supervisor of supervisors) {
    const verdict = await supervisor.onClaim?.(answer, signal);
    if (verdict) return verdict === "again" ? undefined : { answer, ...verdict };
  }
  return { status: "done", answer };
}

/** Runs a step's calls in order; neighbours that only read run side by side. */
async function act(
  { caller, executor, watcher, supervisors }: Agent,
  text: string,
  calls: ToolCall[],
  signal: AbortSignal,
) {
  const outputs: ToolOutput[] = [];
  const prepared = calls.map((call) => ({ call, ready: executor.prepare(call, caller, signal) }));
  const nudges = new Set<string | undefined>();
  while (outputs.length < calls.length) {
    const rest = prepared.slice(outputs.length);
    const writer = rest.findIndex(({ ready }) => ready.action.kind !== "read");
    const batch = rest.slice(0, writer < 0 ? undefined : Math.max(writer, 1));
    const mark = executor.changeMark();
    const skipped = signal.aborted || outputs.some(({ question }) => question);
    const results = await Promise.all(batch.map(async ({ call, ready }) => ({
      call,
      output: skipped ? { text: unfinished(false), error: true } : await executor.execute(ready),
    })));
    for (const { call, output } of results) {
      const { text, error, images }: ToolOutput = output;
      caller.log.append({
        type: "result",
        id: call.id,
        text,
        error: error || undefined,
        images: images?.length ? images : undefined,
      });
      nudges.add(watcher.observe(call, output, executor.changeMark() !== mark));
      outputs.push(output);
    }
  }
  const questions = outputs.flatMap(({ question }) => question ?? []);
  if (questions.length > 0) {
    return { status: "needs_input", answer: questions.join("\n"), questions } satisfies Ending;
  }
  for (const nudge of nudges) if (nudge) caller.log.note(nudge);
  for (const supervisor of supervisors) {
    const ending = await supervisor.afterStep?.({ text, calls, outputs });
    if (ending) return ending;
  }
  return undefined;
}
