import { release } from "node:os";
import { join } from "node:path";
import { hasRoom, listed, Masker, messageOf, NO_ROOM, stat, TerraError } from "../base/mod.ts";
import { confine } from "../checkout/mod.ts";
import { storeFolder } from "../config/mod.ts";
import { checkLogs } from "../log/mod.ts";
import { loadStaticModel, modelFolder } from "../memory/mod.ts";
import { createProvider, resolveEndpoint, withoutQuery } from "../model/mod.ts";
import { describeGate, HOW_TO_NAME_A_CHECK, projectGate } from "../proof/mod.ts";
import { type ProjectOptions, Repository, withHistory } from "../repository/mod.ts";
import { foreignOwner } from "../sandbox/mod.ts";
import { memoryOf } from "../session/mod.ts";
import { FILE_LIMIT } from "../undo/mod.ts";
import type { Project } from "../workspace/mod.ts";
import { tryToolCall } from "./online_probe.ts";
import { trySandbox } from "./trials.ts";

interface Diagnosis {
  name: string;
  status: "ok" | "warning" | "problem";
  detail: string;
  remedy: string | null;
}

type Symptom = Partial<Diagnosis> & { detail: string };
type Examination = (project: Project, repository: Repository) => Symptom | Promise<Symptom>;

const provider = (online: boolean): Examination => async ({ settings, places }) => {
  const endpoint = resolveEndpoint(settings.provider);
  const detail = `${endpoint.model} at ${withoutQuery(endpoint.url) || "no endpoint"}`;
  if (!online) return { detail: `${detail} (not called; try --online)` };
  const started = performance.now();
  const model = createProvider(
    { ...endpoint, retries: 0, idleSeconds: 60, maxOutput: 2048 },
    places,
  );
  const called = await tryToolCall(model).catch((error) => {
    const masker = new Masker();
    masker.add(endpoint.key);
    throw new Error(masker.mask(messageOf(error)));
  });
  return {
    detail: `${detail} answered in ${
      Math.round(performance.now() - started)
    } ms; window ${model.window} tokens${
      called ? "; a tool call went both ways" : ", but called no tool"
    }`,
    ...(!called && endpoint.protocol !== "dry-run" &&
      { status: "warning", remedy: "Use a model and a server with tool calls switched on" }),
  };
};

const sandbox: Examination = async (project) => {
  const probe = confine(project).sandbox;
  const state = await probe.state().finally(() => probe.close());
  if (state.kind === "unavailable") {
    return { status: "problem", detail: state.reason, remedy: state.remedy };
  }
  if (state.kind === "off") {
    return {
      status: "warning",
      detail: "off: commands run unconfined",
      remedy: "terra config set sandbox on",
    };
  }
  const owner = foreignOwner(project.places.workspace);
  if (owner) return { status: "problem", detail: owner.fault, remedy: owner.remedy };
  if (state.lacking) {
    return { status: "warning", detail: state.lacking, remedy: "See docs/reference/sandbox.md" };
  }
  return { detail: `${process.platform === "linux" ? "bubblewrap" : "Seatbelt"} ran a command` };
};

const git: Examination = ({ git }) => {
  if (!git.program) {
    return {
      status: "warning",
      detail: "not installed; undo works without it",
      remedy: "Install git for /commit and /discard",
    };
  }
  if (!git.top) return { detail: "not a repository; undo works without one" };
  return git.ask(["rev-parse", "--git-dir"]) ? { detail: `repository at ${git.top}` } : {
    status: "problem",
    detail: `git refuses ${git.top}`,
    remedy: "Run `git status` there, and follow its advice",
  };
};

const rules: Examination = ({ notices, places }) => {
  if (places.unsafe) {
    return {
      status: "warning",
      detail: `${places.workspace} is home or /, where Terra changes nothing`,
      remedy: "Start in a project's folder",
    };
  }
  return notices.length > 0
    ? { status: "warning", detail: notices.join(" "), remedy: "terra trust" }
    : { detail: places.workspace };
};

const gate: Examination = (project) => {
  const found = project.places.unsafe ? { checks: [] } : projectGate(project);
  if (found.checks.length === 0) {
    return { status: "warning", detail: "no test command was found", remedy: HOW_TO_NAME_A_CHECK };
  }
  const detail = describeGate(found, 30);
  // A check that Terra found begins with its program. The user's own may be any line of shell.
  const guessed = project.constitution.rules.check.length > 0 ? [] : found.checks;
  const missing = guessed.flatMap(({ command, folder }) => {
    const program = command.split(" ").find((word) => !word.includes("=")) ?? "";
    return Bun.which(program, { cwd: project.tree.absolute(folder) }) ? [] : program;
  });
  if (missing.length === 0) return { detail };
  const remedy = `Install ${listed([...new Set(missing)])}, or write the gate as rules.check`;
  return { status: "warning", detail, remedy };
};

/** Opens the stores that exist, and throws for the first that is unfit. */
const stores: Examination = async (project, repository) => {
  const folder = storeFolder(project.places);
  if (!stat(join(folder, "audit.db"))) return { detail: `${folder} (made on first use)` };
  await withHistory(repository, (history) => history.check());
  checkLogs(folder);
  using audit = await repository.audit(project);
  const { problem, entries } = audit.verify();
  if (!problem) return { detail: `${folder} (${entries} audit entries, verified)` };
  const anchor = `$TERRA_HOME/audit/${project.places.id}.head`;
  throw new TerraError(
    `The audit chain is broken: ${problem}. To start a new chain, move audit.db and ${anchor} aside.`,
  );
};

const disk: Examination = ({ places: { terraHome, workspace } }) => {
  const full = [workspace, terraHome].find((folder) =>
    stat(folder) && !hasRoom(folder, FILE_LIMIT)
  );
  if (!full) return { detail: "has room" };
  return {
    status: "warning",
    detail: `${full} has little room, so undo may not save every file`,
    remedy: NO_ROOM,
  };
};

const memory: Examination = async (project, repository) => {
  if (!stat(storeFolder(project.places)) && !process.env.TERRA_MEMORY_URL) {
    return { detail: "empty" };
  }
  const warnings: string[] = [];
  await using opened = memoryOf(repository, project, (text) => warnings.push(text));
  const waiting = await opened.memory.query({ kind: "level", level: "L6" });
  return warnings.length > 0
    ? { status: "warning", detail: warnings.join(" ") }
    : { detail: `readable; ${waiting.length} to review` };
};

const embedding: Examination = ({ places }) => {
  const folder = modelFolder(places.terraHome);
  if (!stat(folder)) {
    return {
      status: "warning",
      detail: "not installed; memory searches by words alone",
      remedy: "terra model pull",
    };
  }
  return { detail: `${loadStaticModel(folder).dimensions} dimensions, in ${folder}` };
};

async function sandboxTrials(project: Project, allToolchains: boolean): Promise<Diagnosis[]> {
  const results = await trySandbox(project, allToolchains)
    .catch((error) => [{ name: "trials", passed: false, detail: messageOf(error) }]);
  const system = `${process.platform} ${release()}`;
  return results.map(({ name, passed, detail }) => ({
    name: `sandbox: ${name}`,
    status: passed ? "ok" : "problem",
    detail,
    remedy: passed ? null : `If that works outside Terra, report this line, and "${system}"`,
  }));
}

/** Tries each thing that Terra depends on. */
export async function diagnoseSystem(
  options: ProjectOptions,
  { online = false, toolchains = false },
): Promise<Diagnosis[]> {
  const repository = new Repository(options);
  const project = await repository.look();
  const probes = {
    workspace: rules,
    provider: provider(online),
    sandbox,
    git,
    gate,
    stores,
    disk,
    memory,
    embedding,
  };
  const findings: Diagnosis[] = [];
  for (const [name, probe] of Object.entries(probes)) {
    try {
      findings.push({ name, status: "ok", remedy: null, ...await probe(project, repository) });
    } catch (error) {
      const [, detail = messageOf(error), remedy = null] =
        /^(.*?\.) ([A-Z].*)$/s.exec(messageOf(error)) ?? [];
      findings.push({ name, status: "problem", detail, remedy });
    }
  }
  const at = findings.findIndex(({ name }) => name === "sandbox");
  const confines = project.settings.sandbox === "on" && findings[at]?.status !== "problem";
  return findings.toSpliced(at + 1, 0, ...confines ? await sandboxTrials(project, toolchains) : []);
}
