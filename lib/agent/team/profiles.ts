import { listed, type Role } from "../../base/mod.ts";
import type { AgentFile, Settings } from "../../config/mod.ts";
import { type Soul, SOULS } from "../souls.ts";

const TOKEN_BUDGETS = { worker: 1_000_000, explorer: 400_000, monitor: 200_000 };

interface Profile {
  readonly role: Role;
  readonly soul: Soul;
  readonly tokenBudget: number;
  /** The main agent's, if absent. */
  readonly model: string | undefined;
}

/** What other agents' files call the tools. */
const OTHER_NAMES = new Map([["read", "read_file"], ["write", "write_file"], [
  "edit",
  "edit_file",
]]);

const toolsOf = ({ tools }: AgentFile) =>
  tools?.map((name) => OTHER_NAMES.get(name.toLowerCase()) ?? name.toLowerCase());

/** Those that ask for no more than their role has. */
export const usableAgents = (agents: AgentFile[], warn: (text: string) => void): AgentFile[] =>
  agents.filter((agent) => {
    const allowed = SOULS[agent.role].operations ?? [];
    const beyond = toolsOf(agent)?.filter((name) => !allowed.includes(name)) ?? [];
    if (beyond.length > 0) {
      const cause = `the role ${agent.role} has no ${listed(beyond)}`;
      warn(
        `The agent ${agent.name} is left out: ${cause}. Change its role, or choose from: ${
          allowed.join(", ")
        }.`,
      );
    }
    return beyond.length === 0;
  });

function narrowed({ prefix, constraints, operations }: Soul, agent: AgentFile): Soul {
  const kept = operations?.filter((name) => toolsOf(agent)?.includes(name) ?? true);
  return Object.freeze({ prefix: `${prefix}\n\n${agent.prompt}\n`, constraints, operations: kept });
}

export const profileOf = (
  role: Role,
  { agents }: Pick<Settings, "agents">,
  agent?: AgentFile,
): Profile =>
  Object.freeze({
    role,
    soul: agent ? narrowed(SOULS[role], agent) : SOULS[role],
    tokenBudget: agents[role]?.token_budget ?? TOKEN_BUDGETS[role],
    model: agent?.model ?? agents[role]?.model,
  });
