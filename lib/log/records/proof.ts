import type { Findings, ProofVerdict } from "../../base/mod.ts";

export interface TestResult {
  name: string;
  status: "passed" | "failed" | "skipped";
}

/** What test runners said of one run. */
export interface TestReport {
  tests: TestResult[];
  /**
   * Files, classes or packages that did not compile or load, each as the start of its tests' names.
   */
  unloaded: string[];
}

/** One run of the check. */
export interface CheckRun {
  /** `null` if it did not come to an end of its own. */
  exitCode: number | null;
  /** How it ended, in a few words. */
  ending: string;
  report?: TestReport;
  /** Why a report that was due cannot be read. */
  unreadable?: string;
  /** The check names a runner that Terra can read, so silence is suspect. */
  reportExpected?: boolean;
}

/** A verdict on some files, with its grounds. */
export interface Proof extends Findings {
  command: string;
  /** `null` when there was no start run. */
  baselinePassed: boolean | null;
  /** The files behind a `needs_review`. */
  tampered: string[];
  /** Why it failed or needs review; or what a pass leaves unsaid. */
  reasons: string[];
  /** The files that differ from the old tree. */
  changed: string[];
  /** The workspace's fingerprint, for as long as the verdict holds. */
  fingerprint: string;
}

export const isPass = (verdict: ProofVerdict | null | undefined): boolean =>
  verdict === "proved" || verdict === "unbroken";
