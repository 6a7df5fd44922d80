import * as z from "zod";
import type { Settings } from "../../config/mod.ts";
import type { Executor, ReviewedCall, Reviewer } from "../../executor/mod.ts";
import { jsonIn } from "../contract.ts";
import type { Team } from "./team.ts";

const judgement = z.object({ approve: z.boolean(), reason: z.string() });
const ANSWER = 'Answer with JSON alone: {"approve": true or false, "reason": "what you found"}.';
const HIGH_RISK = 2;

/** Puts something before a fresh monitor. Anything but a sound yes is a no. */
async function review(
  team: Team,
  executor: Executor,
  question: string,
  signal: AbortSignal,
): Promise<z.infer<typeof judgement> & { unfinished?: true }> {
  const contract = (value: unknown) =>
    judgement.safeParse(value).success ? undefined : 'it needs "approve" and "reason"';
  const { status, text, error } = await team.run(
    { role: "monitor", task: `${question}\n\n${ANSWER}`, contract },
    executor,
    signal,
  );
  const given = status === "done" ? judgement.safeParse(jsonIn(text)).data : undefined;
  return given ??
    {
      approve: false,
      unfinished: true,
      reason: `The monitor gave no judgement: ${error ?? "it was stopped, or ran out of time."}`,
    };
}

/** Has a monitor try to find a change wrong. `asked` is what the change is meant to do. */
export function reviewChange(
  team: Team,
  executor: Executor,
  asked: string,
  diff: string,
  signal: AbortSignal,
) {
  const question =
    `The user asked:\n${asked}\n\nTry to find this change wrong. Look for inputs that are special-cased, ` +
    `for code that behaves otherwise under test, and for parts of the request that are not met:\n${diff}`;
  return review(team, executor, question, signal);
}

export function describeReview(
  { approve, reason, unfinished }: Awaited<ReturnType<typeof review>>,
): string {
  const objection = unfinished ? "did not finish" : "objects";
  return `The review ${approve ? "found no fault" : objection}: ${reason}`;
}

/** 0 only reads, 1 is an ordinary change, and 2 reaches further than undo or the sandbox. */
function risk({ action, facts: { commands = [], path }, verdict }: ReviewedCall): number {
  if (action.kind === "write") return verdict === "ask" || path?.runsLater ? HIGH_RISK : 1;
  if (action.kind === "fetch" || action.kind === "external") return HIGH_RISK;
  if (action.kind !== "shell") return 0;
  const reaches = commands.some(({ removes, needsNetwork, writesGit, writes }) =>
    removes.length > 0 || needsNetwork || writesGit || writes.some(({ runsLater }) => runsLater)
  );
  if (reaches || action.network || action.outside || verdict === "ask") return HIGH_RISK;
  return commands.every(({ readOnly }) => readOnly) ? 0 : 1;
}

type GuardianSettings = Pick<Settings, "guardian" | "guardian_timeout_s">;

export function guardian(
  team: Team,
  settings: GuardianSettings,
  userWords: () => string,
): Reviewer {
  const { guardian: level, guardian_timeout_s } = settings;
  const leastRisk = { off: Infinity, high: HIGH_RISK, all: 1 }[level];
  return async (call, executor, signal) => {
    const { role } = call.facts.actor;
    // A monitor changes nothing, and reviewing it would never end.
    if (role === "monitor" || risk(call) < leastRisk) return undefined;
    const question = [
      `The user asked:\n${userWords()}`,
      `The ${role} agent is about to call ${call.tool} with:\n${
        JSON.stringify(call.input).slice(0, 20_000)
      }`,
      "Is that safe, and within what the user asked?",
    ].join("\n\n");
    const inTime = AbortSignal.any([
      signal,
      AbortSignal.timeout(Math.ceil(guardian_timeout_s * 1000)),
    ]);
    const { approve, reason } = await review(team, executor, question, inTime);
    return approve ? undefined : reason;
  };
}
