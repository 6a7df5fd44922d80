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

/** The command that proves a change, and the folder that it runs in. */
export interface Check {
  command: string;
  cwd: string;
}

export interface GoalOptions {
  /** The command that proves the goal. */
  check?: string;
  /** False skips the first run of the check. */
  baseline?: boolean;
  /** Tests that the agent may change, in gitignore syntax. */
  allowTestChanges?: string[];
}

export interface Goal {
  /** What the user set it with. A goal from version 1 of the log has none. */
  options?: GoalOptions;
  words: string;
  spec: Spec;
  plan: { version: number; steps: PlanStep[] };
  check: Check | null;
  baselinePassed: boolean | null;

  /** The last run of the check, and the state of the workspace that it ran on. */
  lastCheck: { passed: boolean; tree: string; tampered: string[] } | null;
  /** A fingerprint of each installed test runner, from when the check was set. */
  runners: Record<string, string>;
  /** Changed tests that the user accepted, with the content that they saw. */
  accepted: Record<string, string>;
}
