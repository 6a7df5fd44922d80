import { type Ending, Watcher } from "../agent/mod.ts";
import { messageOf, type Result, TerraError, type Usage } from "../base/mod.ts";
import type { GoalMode } from "../goal/mod.ts";
import { receiptOf } from "./receipt.ts";
import type { Wiring } from "./wiring.ts";

const usageSince = (now: Usage, then: Usage): Usage => ({
  input: now.input - then.input,
  cached: now.cached - then.cached,
  output: now.output - then.output,
});

function watcherFor({ budget, executor }: Wiring, signal: AbortSignal): Watcher {
  return new Watcher(budget, {
    maxSteps: budget.limits.max_steps,
    async goOn(steps) {
      const request = {
        agent: "main",
        tool: "turn",
        subject: `${steps} steps`,
        reasons: ["Go on?"],
        needsPerson: true,
        standing: [],
        grants: [],
      };
      return (await executor.approvals.ask(request, signal)).kind === "yes";
    },
  });
}

/** Frames `work` as a turn: its time limit, its checkpoint, its receipt and its result. It does not throw. */
export async function runTurn(
  wiring: Wiring,
  goalMode: GoalMode,
  interrupt: AbortSignal,
  work: (signal: AbortSignal, watcher: Watcher) => Promise<Ending>,
): Promise<Result> {
  const { executor, budget, project } = wiring;
  const { log, bus, masker, checkpoints } = executor.parts;
  const { max_seconds } = budget.limits;
  const signal = max_seconds
    ? AbortSignal.any([interrupt, AbortSignal.timeout(Math.ceil(max_seconds * 1000))])
    : interrupt;
  const watcher = watcherFor(wiring, signal);
  const spent = budget.used;
  executor.beginTurn();
  goalMode.beginTurn();
  let ending = await work(signal, watcher).catch((error): Ending => {
    if (interrupt.aborted) return { status: "interrupted", error: "Interrupted." };
    if (signal.aborted) {
      return { status: "limit", error: `Reached the limit of ${max_seconds} s (--max-seconds).` };
    }
    return { status: error instanceof TerraError ? error.status : "failed", error: messageOf(error) };
  });
  const usage = usageSince(budget.used, spent);
  let changed: string[] = [];
  let verification: Result["verification"] = null;
  try {
    await executor.commands.settle();
    const checks = [project.constitution.rules.check, goalMode.goal?.check?.command];
    const receipt = receiptOf(executor, checks, usage, goalMode.goal?.lastCheck?.tampered);
    changed = receipt.changed;
    verification = goalMode.verification();
    bus.emit({ type: "receipt", receipt });
    log.append({ type: "halted" });
    log.append({ type: "receipt", turn: checkpoints.turn.id, receipt });
  } catch (error) {
    ending = { ...ending, status: "failed", error: ending.error ?? messageOf(error) };
  }
  const { goal } = goalMode;
  if (goal && watcher.steps > 1 && (ending.status === "limit" || ending.status === "failed") && !goal.lastCheck) {
    await wiring.memory.record("failed", goal.words, {
      level: "L4",
      content: `Goal "${goal.words.slice(0, 200)}" was not met. ${ending.error}`,
    });
  }
  const { refused, unanswered } = executor.record;
  const waiting = unanswered && !verification?.passed &&
    (ending.status === "done" || (ending.status === "unverified" && !verification?.tampered.length));
  const result: Result = {
    status: waiting ? "needs_input" : ending.status,
    answer: ending.answer ?? "",
    session: log.id,
    steps: watcher.steps,
    changed,
    refused,
    questions: ending.questions ?? [],
    verification,
    usage,
    error: ending.error ? masker.mask(ending.error) : null,
  };
  bus.emit({ type: "result", result });
  executor.parts.intercept({ event: "waiting", reason: "turn_end" }, new AbortController().signal).catch(() => {});
  return result;
}
