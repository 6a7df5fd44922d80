import type {
  Action,
  Actor,
  Approver,
  Cage,
  EventBus,
  Facts,
  Grant,
  Interceptor,
  Masker,
  Refusal,
  Reviewer,
  Tool,
} from "../base/mod.ts";
import type { Artifacts, Audit, SessionLog } from "../log/mod.ts";
import type { Sandbox } from "../sandbox/mod.ts";
import type { Checkpoints } from "../workspace/mod.ts";
import type { FactSources } from "./facts.ts";

/** The agent that makes a call. */
export interface Caller {
  actor: Actor;
  log: SessionLog;
  tools: readonly Tool[];
  /** No turn is running, so no question can be put to the user. */
  unattended?: boolean;
}

export interface ExecutorParts {
  /** The main agent's log, which holds the user's approvals for every agent. */
  log: SessionLog;
  sources: FactSources;
  cages: readonly Cage[];
  sandbox: Sandbox;
  checkpoints: Checkpoints;
  audit: Audit;
  artifacts: Artifacts;
  masker: Masker;
  bus: EventBus;
  approver: Approver;
  /** Facts that higher layers keep: the goal's and the memory's. */
  moreFacts(action: Action, caller: Caller): Promise<Partial<Facts>>;
  reviewer: Reviewer;
  intercept: Interceptor;
  /** Writes a grant to the constitution. */
  saveGrant(grant: Grant): void;
}

/** What the executor saw in the current turn. */
export interface TurnRecord {
  refused: Refusal[];
  /** A command or a change waited for an approval that nobody could give. */
  unanswered: boolean;
  tainted: boolean;
  notUndoable: Set<string>;
  /** The commands that ran to their end, each with the change mark that followed it. */
  commands: { agent: string; command: string; passed: boolean; mark: number }[];
}

export const newTurnRecord = (): TurnRecord => ({
  refused: [],
  unanswered: false,
  tainted: false,
  notUndoable: new Set(),
  commands: [],
});
