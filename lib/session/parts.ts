import type { Budget, Team } from "../agent/mod.ts";
import type { EventBus, Masker } from "../base/mod.ts";
import type { Checkout } from "../checkout/mod.ts";
import type { Rules } from "../config/mod.ts";
import type { Executor } from "../executor/mod.ts";
import type { ClaimParts, GoalMode, GoalState } from "../goal/mod.ts";
import type { Artifacts, SessionLog } from "../log/mod.ts";
import type { AgentMemory } from "../memory/mod.ts";
import type { McpServers } from "../plugins/mod.ts";
import type { Extensions } from "../plugins/terva/host/mod.ts";
import type { Repository } from "../repository/mod.ts";
import type { History } from "../undo/mod.ts";
import type { MainAgent } from "./main_agent.ts";
import type { ModelChoice } from "./model_choice.ts";
import type { Turns } from "./turn.ts";

/**
 * What a session is made of, fixed when it opens. Only this folder sees it; each command takes what
 * it needs.
 */
export interface SessionParts {
  readonly rules: Rules;
  readonly repository: Repository;
  readonly stores: string;
  readonly checkout: Checkout;
  readonly budget: Budget;
  readonly choice: ModelChoice;
  readonly log: SessionLog;
  readonly bus: EventBus;
  readonly masker: Masker;
  readonly artifacts: Artifacts;
  readonly history: History;
  readonly memory: AgentMemory;
  readonly executor: Executor;
  readonly team: Team;
  readonly goals: GoalState;
  readonly goalMode: GoalMode;
  readonly findFault: ClaimParts["findFault"];
  readonly agent: MainAgent;
  readonly turns: Turns;
  readonly extensions: Extensions | undefined;
  readonly mcp: McpServers;
  readonly yes: boolean;
  /** Releases everything, last opened first. */
  close(): Promise<void>;
}
