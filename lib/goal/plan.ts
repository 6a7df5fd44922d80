import { clip, TerraError } from "../base/mod.ts";
import type { Goal, PlanStep } from "../log/mod.ts";
import { describeGate } from "../proof/mod.ts";

const MOST_STEPS = 100;

function assertAcyclic(steps: Map<string, PlanStep>): void {
  const cleared = new Set<string>();
  const visit = (id: string, path: string[]) => {
    if (path.includes(id)) {
      throw new TerraError(
        `The plan has a cycle: ${
          [...path.slice(path.indexOf(id)), id].join(" → ")
        }. It was not changed.`,
      );
    }
    const step = steps.get(id);
    if (!step) {
      throw new TerraError(`Step ${path.at(-1)} comes after "${id}", which is not in the plan.`);
    }
    if (!cleared.has(id)) step.after.forEach((earlier) => visit(earlier, [...path, id]));
    cleared.add(id);
  };
  for (const id of steps.keys()) visit(id, []);
}

/**
 * The plan's next version. Steps are matched by id, and those not mentioned stay, unless the list
 * is `whole`.
 */
export function updatePlan(
  plan: Goal["plan"],
  updates: (Partial<PlanStep> & { id: string })[],
  whole = false,
): Goal["plan"] {
  const steps = new Map((whole ? [] : plan.steps).map((step) => [step.id, step]));
  for (const { id, text, after, status } of updates) {
    const old = steps.get(id);
    if (!old && !text) throw new TerraError(`Step ${id} is new, so it needs a text.`);
    steps.set(id, {
      id,
      text: text ?? old?.text ?? "",
      after: after ?? old?.after ?? [],
      status: status ?? old?.status ?? "pending",
    });
  }
  if (steps.size > MOST_STEPS) throw new TerraError(`A plan has at most ${MOST_STEPS} steps.`);
  assertAcyclic(steps);
  return updates.length > 0 ? { version: plan.version + 1, steps: [...steps.values()] } : plan;
}

const MARKS = { pending: "[ ]", active: "[>]", done: "[x]", skipped: "[-]" };

export function describePlan({ version, steps }: Goal["plan"]): string {
  const lines = steps.map(({ id, text, after, status }) =>
    `  ${MARKS[status]} ${id}. ${text}${after.length > 0 ? ` (after ${after.join(", ")})` : ""}`
  );
  return steps.length > 0 ? [`Plan, version ${version}:`, ...lines].join("\n") : "";
}

const demandsOf = (spec: Goal["spec"]) => [
  ...spec.success.map((rule) => `Must hold: ${rule}`),
  ...spec.answers.map(({ question, answer }) => `Answered: ${question} ${answer}`),
  ...spec.openQuestions.map((question) => `Open question: ${question}`),
];

const checkLine = ({ check, gate }: Goal) =>
  check && `Check: ${gate ? describeGate(gate) : check.command}`;

/** The spec and the plan, for the model and for the user. */
export function describeGoal(goal: Goal): string {
  const { words, spec, plan } = goal;
  const { files, line, functions, component } = spec.target;
  const target = [...files, line && `line ${line}`, ...functions, component].filter(Boolean);
  return [
    `Goal: ${words}`,
    `Intent: ${spec.intent}`,
    target.length > 0 && `Target: ${target.join(", ")}`,
    ...spec.constraints.map((rule) => `Constraint: ${rule}`),
    checkLine(goal),
    ...demandsOf(spec),
    describePlan(plan),
  ].filter(Boolean).join("\n");
}

/** What the model cannot tell from the user's own words, which it has already. */
export function specBeyondWords(goal: Goal): string {
  const { words, spec } = goal;
  const isNews = (text: string) => !words.includes(clip(text, 2000));
  const files = spec.target.files.filter(isNews);
  return [
    checkLine(goal),
    files.length > 0 && `Target: ${files.join(", ")}`,
    spec.target.component && isNews(spec.target.component) && `Component: ${spec.target.component}`,
    ...spec.constraints.filter(isNews).map((rule) => `Constraint: ${rule}`),
    ...demandsOf(spec),
  ].filter(Boolean).join("\n");
}
