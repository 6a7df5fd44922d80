import type { Role } from "../../base/mod.ts";
import type { Settings } from "../../config/mod.ts";
import { type Soul, SOULS } from "../souls.ts";

const TOKEN_BUDGETS = { worker: 1_000_000, explorer: 400_000, monitor: 200_000 };

interface Profile {
  readonly role: Role;
  readonly soul: Soul;
  readonly tokenBudget: number;
  /** The main agent's, if absent. */
  readonly model: string | undefined;
}

export const profileOf = (role: Role, { agents }: Pick<Settings, "agents">): Profile =>
  Object.freeze({
    role,
    soul: SOULS[role],
    tokenBudget: agents[role]?.token_budget ?? TOKEN_BUDGETS[role],
    model: agents[role]?.model,
  });
