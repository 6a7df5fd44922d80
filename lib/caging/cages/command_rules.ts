import type { CommandRule } from "../../config/mod.ts";
import type { CommandFact, Facts } from "../facts.ts";
import { matchesRule } from "../shell/rules.ts";

const STRICTEST_FIRST = ["block", "ask", "allow"] as const;

export function ruleFor({ words }: CommandFact, { rules }: Facts): CommandRule | undefined {
  if (rules.length === 0) return undefined;
  const matching = rules.filter(({ match, verdict }) =>
    matchesRule(match, words, verdict !== "allow")
  );
  return STRICTEST_FIRST.flatMap((verdict) =>
    matching.filter((rule) => rule.verdict === verdict)
  )[0];
}

export const allowedByFlag = ({ words }: CommandFact, { allowed }: Facts): boolean =>
  allowed.some((rule) => matchesRule(rule, words));

/**
 * Whether the user has already said yes to this command: by a rule, by `--allow`, or with "always".
 */
export function runsUnasked(command: CommandFact, facts: Facts): boolean {
  return facts.approved.has(`command:${command.name}`) || allowedByFlag(command, facts) ||
    ruleFor(command, facts)?.verdict === "allow";
}
