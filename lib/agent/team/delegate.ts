import * as z from "zod";
import { clip, defineTool, ROLES, type Tool, type ToolOutput } from "../../base/mod.ts";
import type { Door } from "../../executor/mod.ts";
import { type Checkpoints, Undo } from "../../workspace/mod.ts";
import { examine, type Finding } from "./findings.ts";
import type { Team } from "./team.ts";

const VERDICT_LINE =
  'End your report with a line "Verdict: " and the shortest answer, or "failed" if you could not do it.';

const input = z.object({
  tasks: z.array(z.object({ role: z.enum(ROLES), task: z.string().min(1).max(100_000) })).min(1).max(5),
  policy: z.enum(["primary_decides", "all_required", "first_success", "majority"]).optional(),
});

interface Policy {
  /** Whether this report settles the matter, so that the others can stop. */
  settles?(finding: Finding): boolean;
  conclude(findings: Finding[]): ToolOutput;
}

const succeeded = (findings: Finding[]) => findings.filter((finding) => finding.succeeded);
const tally = (findings: Finding[]) => `${succeeded(findings).length} of ${findings.length} succeeded.`;

const POLICIES: Record<NonNullable<z.infer<typeof input>["policy"]>, Policy> = {
  primary_decides: { conclude: (all) => ({ text: tally(all), error: succeeded(all).length === 0 }) },
  all_required: {
    settles: (finding) => !finding.succeeded,
    conclude: (all) => ({ text: `${tally(all)} All were required.`, error: succeeded(all).length < all.length }),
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
      const [verdict, votes] = byVerdict.find(([said, { length }]) => said && length > all.length / 2) ?? [];
      return votes
        ? { text: `The majority says: ${verdict} (${votes.length} of ${all.length}).` }
        : { text: "No verdict has a majority.", error: true };
    },
  },
};

interface DelegateParts {
  team: Team;
  door: Door;
  checkpoints: Checkpoints;
  /** The goal's, if there is one. */
  checkCommand(): string | undefined;
  tell(text: string): void;
}

type Task = z.infer<typeof input>["tasks"][number];

async function runTask({ role, task }: Task, parts: DelegateParts, signal: AbortSignal): Promise<Finding> {
  const { team, door, checkpoints, checkCommand, tell } = parts;
  if (!signal.aborted) tell(`→ ${role}: ${clip(task, 200)}`);
  const outcome = await team.run({ role, task: `${task}\n\n${VERDICT_LINE}` }, door, signal);
  const changed = checkpoints.changedInTurn(outcome.name).map(({ path }) => path);
  return examine(outcome, { changed, check: door.lastCheck([checkCommand()], outcome.name) });
}

async function rolledBack(finding: Finding, checkpoints: Checkpoints): Promise<Finding> {
  const reversal = await new Undo(checkpoints).rollBack(finding.name);
  if (!reversal) return finding;
  const exceptions = reversal.conflicts.length > 0 ? `, except ${reversal.conflicts.join(", ")}` : "";
  return { ...finding, facts: [...finding.facts, `Its changes were rolled back${exceptions}.`] };
}

export const delegate = (parts: DelegateParts): Tool =>
  defineTool({
    name: "delegate",
    description: "Give up to 5 self-contained tasks to sub-agents, which see only their task. " +
      "explorer and monitor only read, side by side; workers change files, one at a time.",
    input,
    action: () => ({ kind: "delegate" }),
    subject: ({ tasks }) => tasks.map(({ role }) => role).join(", "),
    async run({ tasks, policy: name = "primary_decides" }, { signal: outer }) {
      const policy = POLICIES[name];
      const settled = new AbortController();
      const signal = AbortSignal.any([outer, settled.signal]);
      const runOne = async (task: Task) => {
        const finding = await runTask(task, parts, signal);
        if (policy.settles?.(finding)) settled.abort();
        const isInTheWay = name === "first_success" && task.role === "worker" && !finding.succeeded;
        return isInTheWay ? rolledBack(finding, parts.checkpoints) : finding;
      };
      let lastWorker: Promise<unknown> = Promise.resolve();
      const findings = await Promise.all(tasks.map((task) => {
        if (task.role !== "worker") return runOne(task);
        const turn = lastWorker.then(() => runOne(task));
        lastWorker = turn;
        return turn;
      }));
      const conclusion = policy.conclude(findings);
      const reports = findings.map(({ name, status, error, facts, text }) =>
        [`## ${name}: ${status}`, error, ...facts, text].filter(Boolean).join("\n")
      );
      return { ...conclusion, summary: conclusion.text, text: [conclusion.text, ...reports].join("\n\n") };
    },
  });
