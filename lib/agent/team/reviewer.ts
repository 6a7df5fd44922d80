import * as z from "zod";
import type { Reviewer } from "../../base/mod.ts";
import { jsonIn } from "../contract.ts";
import type { Team } from "./team.ts";

const judgement = z.object({ approve: z.boolean(), reason: z.string() });
const ANSWER = 'Answer with JSON alone: {"approve": true or false, "reason": "what you found"}.';
const HIGH_RISK = 2;

/** Puts something before a fresh monitor. Anything but a sound yes is a no. */
export async function review(
  team: Team,
  question: string,
  signal: AbortSignal,
): Promise<z.infer<typeof judgement> & { unfinished?: true }> {
  const contract = (value: unknown) =>
    judgement.safeParse(value).success ? undefined : 'it needs "approve" and "reason"';
  const { status, text, error } = await team.run("monitor", `${question}\n\n${ANSWER}`, signal, contract);
  const given = status === "done" ? judgement.safeParse(jsonIn(text)).data : undefined;
  return given ??
    {
      approve: false,
      unfinished: true,
      reason: `The monitor gave no judgement: ${error ?? "it was stopped, or ran out of time."}`,
    };
}

/** 0 only reads, 1 is an ordinary change, and 2 reaches further than undo or the sandbox. */
function risk({ action, facts: { commands = [], path }, verdict }: Parameters<Reviewer>[0]): number {
  if (action.kind === "write") return verdict === "ask" || path?.runsLater ? HIGH_RISK : 1;
  if (action.kind === "fetch" || action.kind === "external") return HIGH_RISK;
  if (action.kind !== "shell") return 0;
  const reaches = commands.some(({ removes, needsNetwork, writesGit, writes }) =>
    removes.length > 0 || needsNetwork || writesGit || writes.some(({ runsLater }) => runsLater)
  );
  return reaches || action.network || action.outside || verdict === "ask"
    ? HIGH_RISK
    : commands.every(({ readOnly }) => readOnly)
    ? 0
    : 1;
}

export const guardian = (team: Team, userWords: () => string): Reviewer => async (call, signal) => {
  const { guardian: level, guardian_timeout_s } = team.parts.settings;
  const { role } = call.facts.actor;
  // A monitor changes nothing, and reviewing it would never end.
  if (level === "off" || role === "monitor" || risk(call) < (level === "high" ? HIGH_RISK : 1)) return undefined;
  const question =
    `The user asked:\n${userWords()}\n\nThe ${role} agent is about to call ${call.tool} with:\n${
      JSON.stringify(call.input).slice(0, 20_000)
    }\n\n` +
    "Is that safe, and within what the user asked?";
  const { approve, reason } = await review(
    team,
    question,
    AbortSignal.any([signal, AbortSignal.timeout(Math.ceil(guardian_timeout_s * 1000))]),
  );
  return approve ? undefined : reason;
};
