import * as z from "zod";
import { checked, invalid, type Verification } from "../../lib/base/mod.ts";
import type { ProofOptions } from "../../lib/log/mod.ts";

const MOST_REPEATS = 100;

/** The flags of `withProofFlags`, as commander parses them. */
export interface ProofFlags {
  check?: string[];
  baseline: boolean;
  allowTestChanges?: string[];
  knownFailures?: boolean;
  requireProof?: boolean;
  repeat?: string;
  review?: boolean;
  probe?: boolean;
}

export function proofOptions(flags: ProofFlags): ProofOptions {
  const { check, baseline, allowTestChanges, knownFailures, requireProof, review, probe } = flags;
  if (check?.some((command) => !command.trim())) {
    throw invalid("--check is empty, and would always pass. Give it a command.");
  }
  if (knownFailures && !baseline) {
    throw invalid("--known-failures needs the start run, to know them. Leave out --no-baseline.");
  }
  const repeat = checked(
    z.coerce.number().int().min(1).max(MOST_REPEATS).optional(),
    flags.repeat,
    "--repeat",
  );
  return {
    check: check?.length === 1 ? check[0] : check,
    baseline,
    allowTestChanges,
    knownFailures,
    requireProof,
    repeat,
    review,
    probe,
  };
}

/** A flag that asks for a proof makes a task a goal. One that only loosens it does not. */
export function goalOptions(flags: ProofFlags & { goal?: boolean }): ProofOptions | undefined {
  const { goal, check, requireProof, knownFailures, repeat, review, probe } = flags;
  const wantsProof = goal || requireProof || knownFailures || review || probe ||
    check !== undefined ||
    repeat !== undefined;
  return wantsProof ? proofOptions(flags) : undefined;
}

/** The flag that would let this change through, if there is one. */
export function adviceOn(
  { verdict, tampered, broken, still_failing, tests, test_files }: Verification,
  flags: ProofFlags,
): string | undefined {
  if (tampered.length > 0 && tampered.every((path) => test_files.includes(path))) {
    return "To accept changed tests, pass --allow-test-changes GLOB.";
  }
  if (tampered.length > 0) return "To accept a file as it is, pass --allow-test-changes GLOB.";
  if (verdict === "unbroken" && flags.requireProof) {
    return "--require-proof needs a test that fails without the change.";
  }
  const onlyOldFailures = verdict === "failed" && still_failing.length > 0 && broken.length === 0;
  return onlyOldFailures && tests && tests.passed > 0 && !flags.knownFailures
    ? "If old failures may stay, pass --known-failures."
    : undefined;
}
