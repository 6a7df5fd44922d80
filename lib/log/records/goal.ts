import type { Check, ProofVerdict } from "../../base/mod.ts";
import { type Gate, isPass } from "./proof.ts";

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

export interface ProofOptions {
  /** The command that proves the change, or several. */
  check?: string | string[];
  /** False skips the start run. */
  baseline?: boolean;
  /** Tests that may be changed, in gitignore syntax. */
  allowTestChanges?: string[];
  /** Tests that failed at the start may stay so, if another was fixed and none broke. */
  knownFailures?: boolean;
  /** `unbroken` is not enough. */
  requireProof?: boolean;
  /** How many times the final run must pass. */
  repeat?: number;
  /** A fresh monitor tries to find a passing change wrong. */
  review?: boolean;
  /** After a pass, find what no test holds. If it is absent, `rules.probe` decides. */
  probe?: boolean;
}

export const isEnough = (
  verdict: ProofVerdict | undefined,
  { requireProof }: ProofOptions = {},
): boolean => requireProof ? verdict === "proved" : isPass(verdict);

export interface GoalOptions extends ProofOptions {
  /** The user is in a chat, and can be asked whether old failures may stay. */
  attended?: boolean;
  /** A task is held to the project's gate too. Where there is none, these stand for it. */
  heldTo?: Check[];
  /** The task was not given as a goal, so it has no spec to complete, and needs no check. */
  onlyHeld?: boolean;
}

export interface Goal {
  /** What the user set it with. A goal from version 1 of the log has none. */
  options?: GoalOptions;
  words: string;
  spec: Spec;
  plan: { version: number; steps: PlanStep[] };
  /** The gate's leading command, with the absolute path of its folder. */
  check: { command: string; cwd: string } | null;
  /** A goal from an earlier release has only `check`. */
  gate?: Gate;
  baselinePassed: boolean | null;
  /** When the check was set, after the start run. A goal from version 1 of the log has none. */
  checkedSince?: number;
  /** Changed tests that the user accepted, with the content that they saw. */
  accepted: Record<string, string>;
}
