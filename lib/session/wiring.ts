import { Budget } from "../agent/mod.ts";
import {
  type Approver,
  type Cage,
  type EventBus,
  invalid,
  Masker,
  nullBus,
  type Tool,
  unattended,
} from "../base/mod.ts";
import { CAGES } from "../caging/mod.ts";
import { addGrant, prepareStores, type Settings } from "../config/mod.ts";
import { Executor, type ExecutorParts } from "../executor/mod.ts";
import { Artifacts, Audit, listSessions, SessionLog } from "../log/mod.ts";
import { AgentMemory } from "../memory/mod.ts";
import { createProvider, type Provider, resolveEndpoint } from "../model/mod.ts";
import { hookInterceptor, McpServer } from "../plugins/mod.ts";
import { Checkpoints } from "../workspace/mod.ts";
import { openMemory } from "./fixed_memory.ts";
import { factSources } from "./judge.ts";
import { createSandbox, openProject, type Project, type ProjectOptions } from "./project.ts";

export interface SessionOptions extends ProjectOptions {
  /** A DryRun script. It implies that provider. */
  script?: string;
  /** Commands, by their leading words, and external tools that run unasked. */
  allow?: string[];
  /** A session's id, or `true` for the latest. */
  resume?: string | true;
  bus?: EventBus;
  /** By default nobody is there to approve. */
  approver?: Approver;
  /** Used instead of the provider that the settings name. */
  customProvider?: Provider;
  /** Added to the built-in ones. */
  tools?: Tool[];
  cages?: Cage[];
}

/** The long-lived parts of a session. */
export interface Wiring {
  project: Project;
  stores: string;
  provider: Provider;
  /** How the user would name the provider: a preset, or a host. */
  endpoint: string;
  executor: Executor;
  budget: Budget;
  memory: AgentMemory;
  externalTools: Tool[];
  /** Releases everything, last opened first. */
  resources: AsyncDisposableStack;
}

export function providerFor(provider: Settings["provider"], project: Project, masker: Masker, script?: string) {
  const endpoint = resolveEndpoint(provider);
  masker.add(endpoint.key);
  return {
    provider: createProvider(endpoint, { script, terraHome: project.places.terraHome }),
    endpoint: endpoint.name === "custom" ? new URL(endpoint.url).host : endpoint.name,
  };
}

function sessionToResume(stores: string, resume: string | true | undefined): string | undefined {
  if (resume !== true) return resume;
  const [latest] = listSessions(stores, 1);
  if (!latest) throw invalid("There is no session to continue in this workspace. Leave out --continue.");
  return latest.id;
}

export async function wire(
  options: SessionOptions,
  seams: Pick<ExecutorParts, "moreFacts" | "reviewer">,
): Promise<Wiring> {
  if (options.script && options.provider && options.provider !== "dry-run") {
    throw invalid("--script plays through DryRun. Leave out --provider.");
  }
  const project = await openProject(options.script ? { ...options, provider: "dry-run" } : options);
  const { places, settings, trust } = project;
  if (settings.limits.max_cost && (settings.prices.input === undefined || settings.prices.output === undefined)) {
    const remedy = project.ignored.includes("prices.input")
      ? "The project's wait for: terra trust"
      : "Set prices.input and prices.output, each for a million tokens.";
    throw invalid(`A cost limit needs prices. ${remedy}`);
  }
  const masker = new Masker(process.env);
  const { provider, endpoint } = options.customProvider
    ? { provider: options.customProvider, endpoint: "custom" }
    : providerFor(settings.provider, project, masker, options.script);
  const stores = prepareStores(places, project.git.tracked);

  await using resources = new AsyncDisposableStack();
  const sandbox = resources.adopt(createSandbox(project), (opened) => opened.close());
  // It starts while the stores open and the model thinks.
  sandbox.state();
  const log = resources.adopt(
    await SessionLog.open(stores, places.cwd, sessionToResume(stores, options.resume)),
    (opened) => opened.close(),
  );
  const audit = resources.adopt(await Audit.open(stores, places), (opened) => opened.close());
  const checkpoints = resources.adopt(await Checkpoints.open(project.tree, places, log.id), (opened) => opened.close());
  const executor = new Executor({
    log,
    sources: factSources(project, options.allow ?? [], checkpoints),
    cages: [...CAGES, ...options.cages ?? []],
    sandbox,
    checkpoints,
    audit,
    artifacts: new Artifacts(stores),
    masker,
    bus: options.bus ?? nullBus,
    approver: options.approver ?? unattended(false),
    ...seams,
    intercept: hookInterceptor(settings.hooks, places.workspace, log.id),
    saveGrant: (grant) => addGrant(places, trust, grant),
  });
  executor.parts.bus.emit({ type: "session", id: log.id, model: provider.model });
  for (const text of project.notices) executor.parts.bus.emit({ type: "notice", level: "warn", text });
  resources.defer(() => executor.commands.stopJobs());
  const budget = new Budget(settings.limits, settings.prices, places.terraHome);
  const warn = (text: string) => executor.parts.bus.emit({ type: "notice", level: "warn", text: masker.mask(text) });
  const { memory } = resources.use(openMemory(project, warn));
  const servers = Object.entries(settings.mcp).map(([name, server]) =>
    resources.adopt(new McpServer(name, server, places, masker, warn), (opened) => opened.close())
  );
  const externalTools = (await Promise.all(servers.map((server) => server.tools()))).flat();
  return {
    project,
    stores,
    provider,
    endpoint,
    executor,
    budget,
    externalTools,
    memory: new AgentMemory(memory, project, executor),
    resources: resources.move(),
  };
}
