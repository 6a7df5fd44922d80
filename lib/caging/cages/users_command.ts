import { ask, type Cage, pass } from "../verdict.ts";

/**
 * The Action cage's whole say on a command that the user wrote: they know what it does, but expect
 * a sandbox.
 */
export const usersCommandCage: Cage = {
  name: "action",
  description: "Asks before the user's own check runs unconfined",
  check(action, { sandbox }) {
    if (action.kind !== "shell" || sandbox !== "unavailable") return pass;
    return ask("No sandbox can start here, so the check would run unconfined.", {
      needsPerson: true,
    });
  },
};
