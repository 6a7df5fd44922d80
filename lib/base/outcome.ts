import { noUsage, type Usage } from "./usage.ts";

export const EXIT_CODES = {
  done: 0,
  failed: 1,
  invalid: 2,
  needs_input: 3,
  unverified: 4,
  limit: 5,
  interrupted: 130,
} as const;

export type Status = keyof typeof EXIT_CODES;

export interface Refusal {
  tool: string;
  cage: string;
  verdict: "block" | "ask";
  reason: string;
}

export interface Verification extends Omit<Findings, "verdict"> {
  /** `null` until there is a verdict on the files as they are now. */
  verdict: ProofVerdict | null;
  command: string;
  passed: boolean;
  /** `null` when the baseline was skipped. */
  baseline_passed: boolean | null;
  tampered: string[];
}

/** How a turn ended: the object that `terra run --as-json` prints. */
export interface Result {
  status: Status;
  answer: string;
  session: string | null;
  steps: number;
  changed: string[];
  refused: Refusal[];
  questions: string[];
  verification: Verification | null;
  usage: Usage;
  error: string | null;
}

export const failure = (status: Status, error: string): Result => ({
  status,
  answer: "",
  session: null,
  steps: 0,
  changed: [],
  refused: [],
  questions: [],
  verification: null,
  usage: noUsage(),
  error,
});

/** What Terra itself saw happen in a turn. */
export interface Receipt {
  changed: string[];
  tests_changed: string[];
  /** Changed files that run or instruct later. */
  flagged: string[];
  /** Changed or removed, and beyond undo. */
  not_undoable: string[];
  /** Changed while a command ran: by it, or by the user. */
  unattributed?: string[];
  /** The last check that ran after the last change. */
  check: {
    command: string;
    passed: boolean;
    /** Why it did not come to its end. */
    stopped?: "timeout" | "interrupted";
    tampered?: string[];
    known_failures?: true;
  } | null;
  /** The goal's verdict, and what was shown, in one line. */
  proof?: string;
  /** The places where the tests missed a probe. */
  untested?: Untested[];
  /** The models that took over in this turn. */
  models?: { model: string; reason: "fallback" | "escalation" }[];
  /** Where the price of every request is known. */
  cost?: number;
  usage: Usage;
}

export type ProofVerdict = "proved" | "unbroken" | "needs_review" | "failed" | "unchanged";

export interface TestCounts {
  passed: number;
  failed: number;
  skipped: number;
}

/** A command, and its folder relative to the workspace. That is `.` for the top. */
export interface Check {
  command: string;
  folder: string;
}

export interface CheckOutcome extends Check {
  passed: boolean;
  /** `null` when it was not run on the old files. */
  baseline_passed: boolean | null;
}

/** A place in the change where the tests missed a probe. */
export interface Untested {
  path: string;
  line: number;
  /** What was tried there, in words. Code stands between backticks. */
  probe: string;
}

export type ProbeCounts = Record<"noticed" | "missed" | "unusable" | "untried", number>;

/** What the runs showed, by the names that `--as-json` uses. */
export interface Findings {
  verdict: ProofVerdict;
  /** Why it failed or needs review. */
  reasons: string[];
  checks: CheckOutcome[];
  /** In the final runs. `null` where only exit statuses were seen. */
  tests: TestCounts | null;
  /** They ran and failed on the old work, and pass now. */
  fixed: string[];
  /** They pass now, and could not load before, since they name something new. */
  new: string[];
  broken: string[];
  still_failing: string[];
  removed: string[];
  /** The changed files that counted as tests. */
  test_files: string[];
  /** Where old tests now fail: the lines of the tests that changed, as a diff. */
  expectations: { path: string; diff: string }[];
  /** What the verdict does not cover, in sentences. */
  unseen: string[];
  /** At most ten. `probes.missed` counts them all. */
  untested: Untested[];
  probes: ProbeCounts;
}

export const noFindings = (): Omit<Findings, "verdict"> => ({
  reasons: [],
  checks: [],
  tests: null,
  fixed: [],
  new: [],
  broken: [],
  still_failing: [],
  removed: [],
  test_files: [],
  expectations: [],
  unseen: [],
  untested: [],
  probes: { noticed: 0, missed: 0, unusable: 0, untried: 0 },
});
