import type { PlanStep } from "../log/mod.ts";

/** What a diagnostic may look at after a step. */
interface Observation {
  driftBegan: boolean;
  plan: readonly PlanStep[];
  /** Existing files that the step edited although the agent had not looked at them. */
  editedUnread: readonly string[];
}

/** Rules and diagnostics for one domain. A lower rank comes first. */
interface DomainModule {
  name: string;
  applies: RegExp;
  rules: { rank: number; text: string; when?: RegExp }[];
  diagnostics: ((observation: Observation) => string | false | undefined)[];
}

function skippedStep({ plan }: Observation): string | undefined {
  for (const step of plan.filter(({ status }) => status === "active" || status === "done")) {
    const skipped = plan.find(({ id, status }) => step.after.includes(id) && status === "pending");
    if (skipped) {
      return `Step ${step.id} has begun, but step ${skipped.id}, which comes first, has not. Do it, or mark it skipped.`;
    }
  }
  return undefined;
}

export const MODULES: readonly DomainModule[] = [
  {
    name: "Coding",
    applies: /^/,
    rules: [
      {
        rank: 1,
        text: "Reproduce the fault first, and mend its cause, not its symptom.",
        when: /^fix/,
      },
      {
        rank: 1,
        text: "Keep behaviour the same, except where the goal asks otherwise.",
        when: /^refactor/,
      },
      { rank: 2, text: "Add a test for new behaviour.", when: /^(feature|change)/ },
      {
        rank: 4,
        text: "Find every caller before you change a signature.",
        when: /^(refactor|remove)/,
      },
    ],
    diagnostics: [
      ({ driftBegan }) =>
        driftBegan &&
        "The last steps have had little to do with the goal. Return to it, or say why they are needed.",
      skippedStep,
      ({ editedUnread: [path] }) =>
        path && `You changed ${path} without reading it. Read the code around the change.`,
    ],
  },
  {
    name: "Algorithm",
    applies:
      /algorithm|complexity|\bO\(|\b(sort|binary search|graph\b|recursi|optimi[sz]|performance|dynamic programming)|算法|复杂度|排序/i,
    rules: [
      {
        rank: 1,
        text:
          "Work out the input's bounds, and the time and space that they allow, before you choose a method.",
      },
      {
        rank: 3,
        text: "Test empty, single, duplicate and largest inputs against a simple reference.",
      },
      { rank: 3, text: "Measure before and after you optimise.", when: /optimi[sz]e|performance/ },
    ],
    diagnostics: [],
  },
];

const modulesFor = (goal: string) => MODULES.filter(({ applies }) => applies.test(goal));

/** `goal` is the intent, followed by the user's words. */
export const rulesFor = (goal: string): string[] =>
  modulesFor(goal).flatMap(({ rules }) => rules).filter(({ when }) => when?.test(goal) ?? true)
    .sort((a, b) => a.rank - b.rank).map(({ text }) => text);

export const diagnose = (goal: string, observation: Observation): string[] =>
  modulesFor(goal).flatMap(({ diagnostics }) => diagnostics).flatMap((diagnostic) =>
    diagnostic(observation) || []
  );
