import { block, type Cage, pass } from "../verdict.ts";
import { plainlyChanges } from "./changes.ts";

export const specificationCage: Cage = {
  name: "specification",
  description: "A goal with open questions may be studied, but nothing may be changed",
  goalOnly: true,
  check(action, facts) {
    const question = facts.goal?.requireSpec ? facts.goal.openQuestions[0] : undefined;
    if (question === undefined) return pass;
    // With a sandbox, an unknown program runs on a read-only mount meanwhile.
    const unbounded = facts.sandbox !== "on" && facts.commands?.some(({ readOnly }) => !readOnly);
    if (!unbounded && !plainlyChanges(action, facts)) return pass;
    return block(
      `Change nothing until the user answers (rules.require_spec_complete): ${question}`,
    );
  },
};
