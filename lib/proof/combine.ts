import { type Check, listed, noFindings, type ProofVerdict, type TestCounts } from "../base/mod.ts";
import { isPass, type Proof, type TestResult } from "../log/mod.ts";
import type { Suspect } from "./doubts.ts";
import type { CheckProof } from "./four_runs.ts";
import { commandOf, describeCheck } from "./gate.ts";
import { countsOf, passes } from "./results.ts";
import { named } from "./verdict.ts";

/** With what the runs that decided it printed. */
export interface ShownProof extends Proof {
  output: string;
}

export type Combined = Omit<ShownProof, "fingerprint" | "changed" | "test_files" | "expectations">;

const WORST_FIRST: ProofVerdict[] = ["failed", "needs_review", "proved", "unbroken"];

/** Tests of two packages may share a name. */
function placed(name: string, { folder }: Check, hasSeveralFolders: boolean): string {
  return hasSeveralFolders && folder !== "." && !name.startsWith(`${folder}/`)
    ? `${folder}: ${name}`
    : name;
}

/** A test that two checks both run counts once. */
function countsOver(
  proofs: readonly CheckProof[],
  nameOf: (name: string, check: Check) => string,
): TestCounts | null {
  const most = new Map<string, TestResult[]>();
  for (const { final, check } of proofs) {
    for (
      const [name, tests] of Map.groupBy(
        final.report?.tests ?? [],
        ({ name }) => nameOf(name, check),
      )
    ) {
      if (tests.length > (most.get(name)?.length ?? 0)) most.set(name, tests);
    }
  }
  const report = { tests: [...most.values()].flat(), unloaded: [] };
  return proofs.some(({ tests }) => tests) ? countsOf({ exitCode: 0, ending: "", report }) : null;
}

/** One verdict for all the checks of a gate. `suspects` are doubts that no single check has. */
export function combine(proofs: readonly CheckProof[], suspects: readonly Suspect[]): Combined {
  const counted = proofs.filter(({ isSetAside }) => !isSetAside);
  const ofTests = counted.filter(({ check }) => !check.lint);
  const hasSeveralFolders = new Set(ofTests.map(({ check }) => check.folder)).size > 1;
  const nameOf = (name: string, check: Check) => placed(name, check, hasSeveralFolders);
  const names = (key: "fixed" | "new" | "broken" | "still_failing" | "removed", from = counted) => [
    ...new Set(from.flatMap((proof) => proof[key].map((name) => nameOf(name, proof.check)))),
  ];
  const progress = { fixed: names("fixed", ofTests), new: names("new", ofTests) };
  const verdicts = [
    ...counted.map(({ verdict, check }) =>
      check.lint && verdict === "proved" ? "unbroken" : verdict
    ),
    ...suspects.map(() => "needs_review"),
  ];
  let verdict = WORST_FIRST.find((one) => verdicts.includes(one)) ?? "unbroken";
  const deciding = counted.filter((proof) => proof.verdict === verdict && !isPass(verdict));
  const where = ({ check }: CheckProof) =>
    proofs.length > 1 && check.folder !== "." ? `In ${check.folder}: ` : "";
  let reasons = deciding.flatMap((proof) => proof.reasons.map((reason) => where(proof) + reason));
  if (verdict === "needs_review") reasons.push(...suspects.map(({ reason }) => reason));

  // Known failures may stay only beside progress. A guard's are no business of this change.
  const stillRed = names("still_failing", ofTests.filter(({ check }) => !check.guard));
  if (verdict === "unbroken" && stillRed.length > 0) {
    verdict = "failed";
    reasons = [
      `No test went from red to green, and these fail as they did at the start: ${
        named(stillRed)
      }.`,
    ];
  }
  const blind = ofTests.filter(({ tests }) => !tests).map(({ check }) =>
    `\`${describeCheck(check)}\``
  );
  const tests = countsOver(ofTests, nameOf);
  const starts = ofTests.flatMap(({ start }) => start ?? []);
  const allSuspects = verdict === "needs_review"
    ? [...deciding.flatMap((proof) => proof.suspects), ...suspects]
    : [];
  return {
    ...noFindings(),
    verdict,
    reasons: [...new Set(reasons)],
    // What was set aside has not passed, and is named under `unseen`.
    command: commandOf((counted.length > 0 ? counted : proofs).map(({ check }) => check)),
    checks: proofs.map(({ check: { command, folder }, verdict, start, final, isSetAside }) => ({
      command,
      folder,
      passed: isPass(verdict) && (!isSetAside || passes(final)),
      baseline_passed: start ? passes(start) : null,
    })),
    tests,
    ...progress,
    broken: names("broken"),
    still_failing: names("still_failing"),
    removed: names("removed"),
    baselinePassed: starts.length > 0 ? starts.every((start) => passes(start)) : null,
    tampered: [...new Set(allSuspects.flatMap(({ path }) => path || []))],
    unseen: [
      ...tests && blind.length > 0 ? [`Of ${listed(blind)}, only the exit status was seen.`] : [],
      ...ofTests.length === 0 ? ["No test was run."] : [],
      ...new Set(proofs.flatMap(({ unseen }) => unseen)),
    ],
    output: (deciding.length > 0 ? deciding : ofTests).map(({ output }) => output).filter(Boolean)
      .join("\n"),
  };
}
