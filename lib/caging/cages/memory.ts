import { type Level, READS, WRITES } from "../levels.ts";
import { block, type Cage, pass } from "../verdict.ts";

const NOT_FOR_AGENTS: Partial<Record<Level, string>> = {
  L0: "L0 is the constitution, which nobody writes",
  L1: "Only the user writes L1. Propose it at L6, for their review",
  L3: "Only Terra writes L3, after a check has passed. Use L2",
};

export const memoryCage: Cage = {
  name: "memory",
  description: "Who may read and write each level, and who owns an entry",
  check(action, { actor: { role }, memory }) {
    if (action.kind === "recall" && action.level && !READS[role].includes(action.level)) {
      return block(`The ${role} borrows only ${READS[role].join(", ")}.`);
    }
    if (action.kind !== "remember") return pass;
    if (!WRITES[role].includes(action.level)) {
      return block(
        `${NOT_FOR_AGENTS[action.level] ?? `The ${role} may not write ${action.level}`}.`,
      );
    }
    const { existing } = memory ?? {};
    if (existing && existing.owner !== role) {
      return block(`"${action.key}" belongs to ${existing.owner}. Use another key.`);
    }
    return existing?.changedSinceRead
      ? block(`"${action.key}" has a newer version than you read. Recall it first.`)
      : pass;
  },
};
