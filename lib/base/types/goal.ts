/** The SpecIR: what a goal's words were compiled into. */
export interface Spec {
  intent: string;
  target: { files: string[]; line?: number; functions: string[]; component?: string };
  constraints: string[];
  /** What must hold, besides the check. */
  success: string[];
  openQuestions: string[];
  answers: { question: string; answer: string }[];
}

export const STEP_STATUSES = ["pending", "active", "done", "skipped"] as const;

export interface PlanStep {
  id: string;
  text: string;
  after: string[];
  status: typeof STEP_STATUSES[number];
}

export interface Goal {
  words: string;
  spec: Spec;
  plan: { version: number; steps: PlanStep[] };
  /** The command that proves the goal, and the folder that it runs in. */
  check: { command: string; cwd: string } | null;
  baselinePassed: boolean | null;

  /** The last run of the check, and the state of the workspace that it ran on. */
  lastCheck: { passed: boolean; tree: string; tampered: string[] } | null;
  /** A fingerprint of each installed test runner, from when the check was set. */
  runners: Record<string, string>;
  /** Changed tests that the user accepted, with the content that they saw. */
  accepted: Record<string, string>;
}
