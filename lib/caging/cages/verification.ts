import { block, type Cage, pass } from "../verdict.ts";

export const verificationCage: Cage = {
  name: "verification",
  description: "No claim of completion until the check has passed on the files as they are now",
  goalOnly: true,
  check(action, { goal }) {
    if (
      action.kind !== "reply" || !action.claimsDone || !goal?.requireVerification || goal.verified
    ) return pass;
    const why = goal.check
      ? `\`${goal.check}\` has not passed, untampered, on the files as they are now`
      : "The goal has no check";
    return block(`${why} (rules.require_verification).`);
  },
};
