import { type Check, type Findings, noFindings, type ProofVerdict } from "../../base/mod.ts";

export interface TestResult {
  name: string;
  status: "passed" | "failed" | "skipped";
  /** The subtests or cases of it that failed, where the runner names them. */
  parts?: string[];
  /** It failed only because it was marked as expected to fail, and passed. */
  surprise?: boolean;
}

/** What test runners said of one run. */
export interface TestReport {
  tests: TestResult[];
  /** Files, classes or packages that did not compile or load, each as the start of its tests' names. */
  unloaded: string[];
}

/** Why a run never came to its tests. `what` is the command, or the name of what is missing. */
export interface Shortfall {
  cause: "setup" | "missing" | "network" | "earlier step";
  what: string;
}

/** One run of a check. */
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
  shortfall?: Shortfall;
  /** In a run that went on after failures: the commands that failed, beside its tests. */
  failedSteps?: string[];
  /** It ended with a failure, and more might have run without that. */
  mayHide?: boolean;
  /** The lines of its output that tell of errors. */
  complaint?: string;
}

export interface GateCheck extends Check {
  /** A linter or a type checker. It must not get worse, and proves nothing. */
  lint?: boolean;
  /** What is red in it already is named and set aside. */
  guard?: boolean;
  /** The folders of the packages that it checks, and of those that they depend on. Else it always runs. */
  covers?: string[];
  dependsOn?: string[];
  /** Run first if the check cannot do without, and there is no setup. */
  build?: Check;
}

/** All that a change must pass. It is settled once, before the work. */
export interface Gate {
  checks: GateCheck[];
  /** `rules.setup`. */
  setup?: string;
  /** The folder of every package. A file belongs to the nearest one above it. */
  packages?: string[];
}

/** A verdict on some files, with its grounds. */
export interface Proof extends Findings {
  /** The commands of all its checks. */
  command: string;
  /** `null` when there was no start run. */
  baselinePassed: boolean | null;
  /** The files behind a `needs_review`. */
  tampered: string[];
  /** The files that differ from the old tree. */
  changed: string[];
  /** The workspace's fingerprint, for as long as the verdict holds. */
  fingerprint: string;
  /** When the files were looked at. */
  at?: number;
}

export const isPass = (verdict: ProofVerdict | null | undefined): boolean =>
  verdict === "proved" || verdict === "unbroken";

/** Earlier releases stored a proof of one check, with fewer keys. */
export function upgradedProof(stored: Proof): Proof {
  const { command, verdict, baselinePassed: baseline_passed } = stored;
  const checks = [{ command, folder: ".", passed: isPass(verdict), baseline_passed }];
  return { ...noFindings(), ...{ checks }, ...stored };
}
