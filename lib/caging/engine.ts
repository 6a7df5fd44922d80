import { messageOf } from "../base/mod.ts";
import type { Action } from "./action.ts";
import { actionCage } from "./cages/action.ts";
import { convergenceCage } from "./cages/convergence.ts";
import { knowledgeCage } from "./cages/knowledge.ts";
import { memoryCage } from "./cages/memory.ts";
import { metaCage } from "./cages/meta.ts";
import { outputCage } from "./cages/output.ts";
import { specificationCage } from "./cages/specification.ts";
import { usersCommandCage } from "./cages/users_command.ts";
import { verificationCage } from "./cages/verification.ts";
import type { Facts } from "./facts.ts";
import { block, type Cage, type Verdict } from "./verdict.ts";

export const CAGES: readonly Cage[] = Object.freeze([
  specificationCage,
  knowledgeCage,
  memoryCage,
  actionCage,
  verificationCage,
  convergenceCage,
  metaCage,
  outputCage,
]);

/** For a command that the user wrote. Its output is no more to be trusted than any other. */
export const USERS_CAGES: readonly Cage[] = [usersCommandCage, outputCage];

export type Objection = Exclude<Verdict, { kind: "pass" }> & { cage: string };

export interface Judgement {
  verdict: Verdict["kind"];
  /** The cage that decided, and why. Both are `null` for a pass. */
  cage: string | null;
  reason: string | null;
  objections: Objection[];
}

const SEVERITY = { warn: 1, ask: 2, block: 3 };

/**
 * Runs the cages in order. The first block ends the pipeline; an ask waits until every cage has
 * spoken.
 */
export function judge(action: Action, facts: Facts, cages: readonly Cage[] = CAGES): Judgement {
  const objections: Objection[] = [];
  let worst: Objection | undefined;
  for (const cage of cages) {
    if (cage.goalOnly && !facts.goal) continue;
    const verdict = consult(cage, action, facts);
    if (verdict.kind === "pass") continue;
    const objection = { ...verdict, cage: cage.name };
    objections.push(objection);
    if (!worst || SEVERITY[verdict.kind] > SEVERITY[worst.kind]) worst = objection;
    if (verdict.kind === "block") break;
  }
  return {
    verdict: worst?.kind ?? "pass",
    cage: worst?.cage ?? null,
    reason: worst?.reason ?? null,
    objections,
  };
}

function consult(cage: Cage, action: Action, facts: Facts): Verdict {
  try {
    const verdict = cage.check(action, facts);
    return verdict.kind === "pass" || verdict.kind in SEVERITY
      ? verdict
      : block("The cage gave no verdict.");
  } catch (error) {
    return block(`The cage failed (${messageOf(error)}), so the action is refused.`);
  }
}
