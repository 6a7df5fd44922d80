import * as z from "zod";
import { clip, type Role, ROLES } from "../../base/mod.ts";
import type { AgentFile } from "../../config/mod.ts";
import { defineTool, type Executor, type Tool, type ToolOutput } from "../../executor/mod.ts";
import { type Checkpoints, Undo } from "../../undo/mod.ts";
import { examine, type Finding } from "./findings.ts";
import type { Team } from "./team.ts";
import type { Workbench, Workbenches } from "./workbench.ts";

const VERDICT_LINE =
  'End your report with a line "Verdict: " and the shortest answer, or "failed" if you could not do it.';

const POLICY_NAMES = ["primary_decides", "all_required", "first_success", "majority"] as const;

interface Delegated {
  role: Role;
  task: string;
  agent?: AgentFile;
}

/** A project's agents are named where a role is. */
function inputFor(agents: AgentFile[]) {
  const role = z.enum([...ROLES, ...agents.map(({ name }) => name)]);
  const tasks = z.array(z.object({ role, task: z.string().min(1).max(100_000) })).min(1).max(5);
  return z.object({ tasks, policy: z.enum(POLICY_NAMES).optional() });
}

function taskFor({ role, task }: { role: string; task: string }, agents: AgentFile[]): Delegated {
  const agent = agents.find(({ name }) => name === role);
  return { role: agent?.role ?? role as Role, task, agent };
}

interface Policy {
  /** Whether this report settles the matter, so that the others can stop. */
  settles?(finding: Finding): boolean;
  conclude(findings: Finding[]): ToolOutput;
}

const succeeded = (findings: Finding[]) => findings.filter((finding) => finding.succeeded);
const tally = (findings: Finding[]) =>
  `${succeeded(findings).length} of ${findings.length} succeeded.`;

const POLICIES: Record<typeof POLICY_NAMES[number], Policy> = {
  primary_decides: {
    conclude: (all) => ({ text: tally(all), error: succeeded(all).length === 0 }),
  },
  all_required: {
    settles: (finding) => !finding.succeeded,
    conclude: (all) => ({
      text: `${tally(all)} All were required.`,
      error: succeeded(all).length < all.length,
    }),
  },
  first_success: {
    settles: (finding) => finding.succeeded,
    conclude: (all) => ({
      text: `${succeeded(all)[0]?.name ?? "None"} succeeded.`,
      error: succeeded(all).length === 0,
    }),
  },
  majority: {
    conclude(all) {
      const byVerdict = [...Map.groupBy(succeeded(all), (finding) => finding.verdict)];
      const [verdict, votes] =
        byVerdict.find(([said, { length }]) => said && length > all.length / 2) ?? [];
      return votes
        ? { text: `The majority says: ${verdict} (${votes.length} of ${all.length}).` }
        : { text: "No verdict has a majority.", error: true };
    },
  },
};

interface DelegateParts {
  team: Team;
  executor: Executor;
  checkpoints: Checkpoints;
  /** The goal's, if there is one. */
  checkCommand(): string | undefined;
  tell(text: string): void;
  benches: Workbenches;
  agents: AgentFile[];
}

/** At the `bench`, if there is one, and otherwise in place. */
async function runTask(
  { role, task, agent }: Delegated,
  parts: DelegateParts,
  signal: AbortSignal,
  bench?: Workbench,
): Promise<Finding> {
  const { team, checkpoints, checkCommand, tell } = parts;
  const { executor } = bench ?? parts;
  if (!signal.aborted) tell(`→ ${agent?.name ?? role}: ${clip(task, 200)}`);
  const outcome = await team.run(
    { role, agent, task: `${task}\n\n${VERDICT_LINE}`, tools: bench?.tools },
    executor,
    signal,
  );
  const changed = bench?.changed() ??
    checkpoints.changedInTurn(outcome.name).map(({ path }) => path);
  return examine(outcome, { changed, check: executor.lastCheck([checkCommand()], outcome.name) });
}

async function broughtBack(
  finding: Finding,
  bench: Workbench,
  signal: AbortSignal,
): Promise<Finding> {
  const leftOut = await bench.bringBack(finding, signal);
  const untested =
    "It worked in a checkout of its own, so its changes were not tested together with the others'.";
  return {
    ...finding,
    succeeded: finding.succeeded && leftOut.length === 0,
    facts: [...finding.facts, untested, ...leftOut],
  };
}

async function rolledBack(finding: Finding, checkpoints: Checkpoints): Promise<Finding> {
  const reversal = await new Undo(checkpoints).rollBack(finding.name);
  if (!reversal) return finding;
  const exceptions = reversal.conflicts.length > 0
    ? `, except ${reversal.conflicts.join(", ")}`
    : "";
  return { ...finding, facts: [...finding.facts, `Its changes were rolled back${exceptions}.`] };
}

export const delegate = (parts: DelegateParts): Tool =>
  defineTool({
    name: "delegate",
    description: "Give up to 5 self-contained tasks to sub-agents, which see only their task. " +
      "They run side by side. explorer and monitor only read; workers change files." +
      parts.agents.map(({ name, role, description }) =>
        `\n${name} (${role}): ${clip(description, 1024)}`
      ).join(""),
    input: inputFor(parts.agents),
    action: () => ({ kind: "delegate" }),
    subject: ({ tasks }) => tasks.map(({ role }) => role).join(", "),
    async run({ tasks: given, policy: name = "primary_decides" }, { signal: outer }) {
      const tasks = given.map((task) => taskFor(task, parts.agents));
      const policy = POLICIES[name];
      const settled = new AbortController();
      const signal = AbortSignal.any([outer, settled.signal]);
      await using opened = new AsyncDisposableStack();
      const workers = tasks.filter(({ role }) => role === "worker");
      const newBench = workers.length > 1 ? parts.benches() : undefined;
      const benches = new Map<Delegated, Workbench>();
      for (const task of workers) if (newBench) benches.set(task, opened.use(await newBench()));
      let winner: Finding | undefined;
      const runOne = async (task: Delegated) => {
        const bench = benches.get(task);
        const finding = await runTask(task, parts, signal, bench);
        if (policy.settles?.(finding)) settled.abort();
        if (finding.succeeded) winner ??= finding;
        const isInTheWay = !bench && name === "first_success" && task.role === "worker" &&
          !finding.succeeded;
        return isInTheWay ? rolledBack(finding, parts.checkpoints) : finding;
      };
      let lastWorker: Promise<unknown> = Promise.resolve();
      const found = await Promise.all(tasks.map((task) => {
        if (task.role !== "worker" || newBench) return runOne(task);
        const turn = lastWorker.then(() => runOne(task));
        lastWorker = turn;
        return turn;
      }));
      const findings: Finding[] = [];
      for (const [at, finding] of found.entries()) {
        const bench = tasks[at] && benches.get(tasks[at]);
        const isWanted = name !== "first_success" || finding === winner;
        if (bench && !isWanted) finding.facts.push("Its changes were not taken.");
        findings.push(bench && isWanted ? await broughtBack(finding, bench, outer) : finding);
      }
      const conclusion = policy.conclude(findings);
      const reports = findings.map(({ name, status, error, facts, text }) =>
        [`## ${name}: ${status}`, error, ...facts, text].filter(Boolean).join("\n")
      );
      return {
        ...conclusion,
        summary: conclusion.text,
        text: [conclusion.text, ...reports].join("\n\n"),
      };
    },
  });
