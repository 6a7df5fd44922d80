import {
  type Budget,
  delegate,
  describeReview,
  guardian,
  Instructions,
  reviewChange,
  Team,
  usableAgents,
} from "../agent/mod.ts";
import { changesAsText, type FileChange, invalid, notify, nullBus } from "../base/mod.ts";
import { CAGES } from "../caging/mod.ts";
import { Approvals, Executor, type ExecutorParts } from "../executor/mod.ts";
import { describePlan, GoalMode, GoalState } from "../goal/mod.ts";
import { lastUserWords, SessionLog } from "../log/mod.ts";
import { AgentMemory } from "../memory/mod.ts";
import type { Connector } from "../model/mod.ts";
import { hookInterceptor, McpServers } from "../plugins/mod.ts";
import { maskerFor, openWorkplace, proverIn, type Repository } from "../repository/mod.ts";
import type { Sandbox } from "../sandbox/mod.ts";
import { type PlanInput, sessionTools, workspaceTools } from "../tools/mod.ts";
import { History } from "../undo/mod.ts";
import type { Project } from "../workspace/mod.ts";
import { MainAgent } from "./main_agent.ts";
import { ModelChoice } from "./model_choice.ts";
import { memoryOf } from "./open_memory.ts";
import type { SessionStart } from "./options.ts";
import type { SessionParts } from "./parts.ts";
import { Turns } from "./turn.ts";
import { workbenches } from "./workbenches.ts";

/** What a session borrows from the process and the repository. */
interface Borrowed {
  connect: Connector;
  budget: Budget;
  repository: Repository;
  project: Project;
}

function sessionToResume(
  repository: Repository,
  resume: string | true | undefined,
): string | undefined {
  if (resume !== true) return resume;
  const latest = repository.latestSession();
  if (!latest) {
    throw invalid("There is no session to continue in this workspace. Leave out --continue.");
  }
  return latest;
}

/** Nothing waits for this: the first request need not wait for the sandbox. */
async function warnIfUnconfined(sandbox: Sandbox, warn: (text: string) => void): Promise<void> {
  const state = await sandbox.state();
  if (state.kind !== "unavailable" || sandbox.closed) return;
  const still = "File tools, cages and undo still work; no command runs without a person's yes.";
  warn(`No sandbox can start (${state.reason}). ${still} ${state.remedy}.`);
}

/** Builds a session from the bottom up. Each part is handed only parts that exist already. */
export async function assemble(
  borrowed: Borrowed,
  start: SessionStart,
): Promise<SessionParts> {
  const { connect, budget, repository, project: rules } = borrowed;
  const { options } = repository;
  const { places, settings, constitution } = rules;
  const { approver, bus: frontendBus = nullBus, withoutPlugins } = start;
  const masker = maskerFor(repository, rules);
  const { customProvider: custom, showThinking } = options;
  const choice = new ModelChoice({
    connect,
    rules,
    masker,
    bus: frontendBus,
    custom,
    showThinking,
    patience: start.patience,
  });

  // What is stored.
  await using resources = new AsyncDisposableStack();
  const stores = repository.stores(rules);
  const log = await SessionLog.open(
    stores,
    places.cwd,
    sessionToResume(repository, start.resume),
    start.id,
  );
  resources.defer(log.close);
  const workplace = resources.use(
    await openWorkplace(repository, rules, { log, masker, bus: frontendBus }),
  );
  const { checkout, audit, artifacts } = workplace;
  const { sandbox, checkpoints, tree, policy, permissions } = checkout;
  const warn = (text: string) => notify(frontendBus, "warn", masker.mask(text));
  frontendBus.emit({ type: "session", id: log.id, model: choice.provider.model });
  rules.notices.forEach(warn);
  const remembered = resources.use(memoryOf(repository, rules, warn));
  const memory = new AgentMemory(remembered.memory, { checkpoints, tree, policy, masker, warn });
  const goals = new GoalState({ log, rules: constitution.rules, tree, checkpoints });
  const moved = goals.endIfMoved(places.workspace);
  if (moved) warn(moved);

  // Plug-ins.
  const hooks = hookInterceptor(withoutPlugins ? [] : settings.hooks, places.workspace, log.id);
  const mcp = resources.use(
    new McpServers(withoutPlugins ? {} : settings.mcp, places, masker, warn),
  );
  const host = rules.extensions.length > 0 && !withoutPlugins
    ? await import("../plugins/terva/host/mod.ts")
    : undefined;
  const extensions = host &&
    new host.Extensions({
      rules,
      stores,
      log,
      masker,
      checkpoints,
      bus: frontendBus,
      hooks,
      borrowed: start.borrowed,
    });
  const bus = extensions ?? frontendBus;
  const intercept = extensions?.intercept ?? hooks;

  // The executor, and the sub-agents that its Guardian calls on.
  const fileTools = workspaceTools({ tree, artifacts });
  const refinePlan = (changes: PlanInput) => {
    const said = goals.refine(changes);
    if (changes.steps?.length) notify(bus, "info", describePlan(goals.plan));
    return said;
  };
  const builtInTools = [...fileTools, ...sessionTools({ memory, refinePlan })];
  const instructions = new Instructions(checkout, masker, warn);
  const team = new Team({
    log,
    budget,
    settings,
    artifacts,
    masker,
    bus,
    tools: builtInTools,
    providerFor: (model) => choice.sibling(model),
    instructions,
    borrowMemory: (actor) => memory.borrow(actor),
  });
  const approvals = new Approvals({
    ...workplace,
    bus,
    intercept,
    approver,
    permissions,
    yes: options.yes,
    saveGrant: (grant, everywhere) => repository.saveGrant(grant, everywhere),
  });
  const executorParts: ExecutorParts = {
    ...workplace,
    bus,
    intercept,
    approvals,
    cages: [...CAGES, ...options.cages ?? []],
    allowed: options.allow,
    reviewer: guardian(team, settings, () => lastUserWords(log.state)),
    onOutput: start.onOutput,
    moreFacts: async (action) => ({
      goal: goals.facts(),
      memory: action.kind === "remember" ? await memory.facts(action) : undefined,
    }),
  };
  const executor = new Executor(executorParts);
  resources.defer(() => executor.stopJobs());

  // What goes through the executor.
  const mcpTools = await mcp.tools();
  const requests = host &&
    new host.ExtensionRequests({
      executor,
      tools: [...fileTools, ...mcpTools],
      log,
      stores,
      projectId: places.id,
    });
  if (extensions && requests) {
    resources.defer(() => extensions.close());
    await extensions.start(requests, { provider: choice.endpoint, model: choice.provider.model });
  }
  const checkCommand = () => goals.goal?.check?.command;
  const tell = (text: string) => notify(bus, "info", masker.mask(text));
  const benches = () => workbenches({ executorParts, executor, builtInTools, withoutPlugins });
  const delegation = delegate({
    team,
    executor,
    checkpoints,
    checkCommand,
    tell,
    benches,
    agents: usableAgents(rules.agents, warn),
  });
  const tools = [...builtInTools, delegation, ...mcpTools, ...options.tools ?? []];
  const prover = proverIn(workplace, executor, start.shareStart);
  const findFault = async (asked: string, files: FileChange[], signal: AbortSignal) => {
    const outcome = await reviewChange(
      team,
      executor,
      asked,
      masker.mask(changesAsText(files)),
      signal,
    );
    signal.throwIfAborted();
    return outcome.approve ? undefined : describeReview(outcome);
  };
  const goalMode = new GoalMode({
    state: goals,
    prover,
    findFault,
    escalate: () => choice.escalate(),
    masker,
    executor,
    memory,
    checkout,
    log,
    bus,
  });
  const shared = { rules, log, bus, masker, budget, checkpoints, intercept, goalMode, extensions };
  const turns = new Turns({
    ...shared,
    executor,
    goals,
    tree,
    requests,
    choice,
    patience: start.patience,
  });
  const agent = new MainAgent({
    ...shared,
    checkout,
    executor,
    turns,
    choice,
    artifacts,
    memory,
    tools,
    instructions,
    toolNotes: mcp.instructions(),
  });
  warnIfUnconfined(sandbox, warn);

  const owned = resources.move();
  return {
    rules,
    repository,
    stores,
    checkout,
    budget,
    choice,
    log,
    bus,
    masker,
    artifacts,
    memory,
    executor,
    team,
    goals,
    goalMode,
    findFault,
    agent,
    turns,
    extensions,
    mcp,
    history: new History(checkpoints, audit, log.id),
    yes: Boolean(options.yes),
    close: () => owned.disposeAsync(),
  };
}
