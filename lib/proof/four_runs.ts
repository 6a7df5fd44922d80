import { listed } from "../base/mod.ts";
import type { CheckRun, GateCheck } from "../log/mod.ts";
import type { ProposedChange } from "./change.ts";
import { because, type Suspect, suspectsOfRuns, suspectsWithoutReport } from "./doubts.ts";
import { describeCheck } from "./gate.ts";
import { newNamesIn, type Runs } from "./progress.ts";
import { passes, passesOf, ranCount, reportsNothing } from "./results.ts";
import type { CheckRuns } from "./runs/check_runs.ts";
import type { RunName, ShownRun } from "./runs/checker.ts";
import { mixtureOf } from "./runs/mixture.ts";
import { changesTests, setAside, type SplitFile } from "./split/split.ts";
import { suspectsIn } from "./text_rules.ts";
import { faultOfFinal, type Judged, judgeRuns } from "./verdict.ts";

/** What one check showed of a change. */
export interface CheckProof extends Judged {
  check: GateCheck;
  start: CheckRun | undefined;
  final: ShownRun;
  suspects: Suspect[];
  unseen: string[];
  /** It is a guard in which nothing passed before, so it says nothing of the change. */
  isSetAside?: boolean;
  /** What the run that decided it printed. */
  output: string;
}

/** One check, and the change as that check divides it. */
export interface Hearing {
  check: GateCheck;
  runs: CheckRuns;
  change: ProposedChange;
  files: readonly SplitFile[];
  wantsStart: boolean;
  knownFailures: boolean;
  /** Terra found it beside other checks, and its package may simply have no tests. */
  mayBeEmpty?: boolean;
  isAllowed(path: string): boolean;
}

/** Makes the four runs, as far as their results could matter, and judges them. */
export async function proveCheck(hearing: Hearing): Promise<CheckProof> {
  const { check, runs, change, isAllowed } = hearing;
  const files = hearing.files.map((file) => isAllowed(file.path) ? setAside(file) : file);
  const mixture = (side: "old" | "now" | "held" | "witness") =>
    mixtureOf(files, (file) => file[side], change.newFolders);
  const isGuard = Boolean(check.guard || check.lint);
  const knownFailures = hearing.knownFailures || isGuard;

  const oldTreePasses = async (run: ShownRun) => {
    const old = await runs.other("start", mixture("old"), { mixture: mixture("now"), run });
    return old !== undefined && passes(old);
  };
  const final = await runs.first("final", mixture("now"), {
    build: check.build,
    lenient: knownFailures,
    isLint: check.lint,
    oldTreePasses: hearing.wantsStart ? oldTreePasses : undefined,
  });
  const run = (name: RunName, side: "old" | "held" | "witness") =>
    runs.other(name, mixture(side), { mixture: mixture("now"), run: final });
  const needsStart = passes(final)
    ? hearing.wantsStart && !check.lint
    : isGuard || (hearing.wantsStart && final.exitCode !== null);
  const start = needsStart ? await run("start", "old") : undefined;
  const changedTests = files.filter((file) => changesTests(file) && file.now && !file.definition)
    .map(({ path }) => path);
  const two = {
    command: check.command,
    start,
    final,
    changedTests,
    knownFailures,
    newNames: newNamesIn(files),
  };
  const goesOn = !faultOfFinal(two) && !check.lint && ranCount(final) + Number(passes(final)) > 0;
  const held = goesOn ? await run("held", "held") : undefined;
  const suspects = goesOn ? suspectsOf({ ...two, held }, files, hearing) : [];
  const witness = held && suspects.length === 0 && files.some(changesTests)
    ? await run("witness", "witness")
    : undefined;

  const judged = judgeRuns({ ...two, held, witness }, [
    ...new Set(suspects.map(({ reason }) => reason)),
  ]);
  const output = judged.verdict === "needs_review"
    ? (held && !passes(held) ? held.output : "")
    : final.output;
  const proof = { ...judged, check, start, final, suspects, output, unseen: [] };
  const hadNothing = start && faultOfFinal({ ...two, start: undefined, final: start }) &&
    passesOf(start).size === 0;
  const isStillRed = judged.verdict === "failed"
    ? !(check.lint && judged.broken.length > 0 && start?.failedSteps?.length)
    : !passes(final) && ranCount(final) === 0;
  const isEmpty = (run: CheckRun | undefined) => run && passes(run) && reportsNothing(run);
  const maySetAside = isGuard || (hearing.mayBeEmpty && isEmpty(start) && isEmpty(final));
  return maySetAside && hadNothing && isStillRed
    ? setAsideWhole(proof)
    : { ...proof, unseen: unseenIn(proof, runs, files) };
}

function suspectsOf(
  runs: Runs,
  files: SplitFile[],
  { runs: { obstacle }, isAllowed }: Hearing,
): Suspect[] {
  const tests = files.filter(changesTests).map(({ path }) => path);
  const others = [
    ...obstacle ? because(`The old tests could not be run: ${obstacle}.`, tests) : [],
    ...runs.final.report ? [] : suspectsWithoutReport(files),
    ...suspectsIn(files),
  ];
  return [
    ...suspectsOfRuns(runs, files, isAllowed),
    ...others.filter(({ path }) => !isAllowed(path)),
  ];
}

function setAsideWhole(proof: CheckProof): CheckProof {
  const { shortfall } = proof.final;
  const state = passes(proof.final) ? "has no tests" : "was red before the change, and still is";
  const why = shortfall?.cause === "missing"
    ? `cannot run, since ${shortfall.what} is not installed`
    : state;
  const hidesNews = why === state && !passes(proof.final);
  const unseen = [
    `\`${describeCheck(proof.check)}\` ${why}, so it was set aside${
      hidesNews ? ". A new complaint from it would not show" : ""
    }.`,
  ];
  return {
    ...proof,
    verdict: "unbroken",
    reasons: [],
    broken: [],
    still_failing: [],
    tests: null,
    output: "",
    isSetAside: true,
    unseen,
  };
}

/** What the verdict of this check leaves open. */
function unseenIn(
  { check, start, final, verdict }: CheckProof,
  { footing, obstacle }: CheckRuns,
  files: SplitFile[],
): string[] {
  const name = `\`${describeCheck(check)}\``;
  const neverCame = start && !passes(start) &&
    (start.shortfall || (final.report && ranCount(start) === 0 && !reportsNothing(final)));
  return [
    verdict === "unbroken" && neverCame && !check.lint &&
    `On the old work ${name} never came to its tests, so no test was seen to fail there.`,
    footing.setup && footing.setup === check.build &&
    `${name} builds nothing, so each run began with \`${footing.setup.command}\`. rules.setup can say otherwise.`,
    final.rewrote?.length &&
    `${name} rewrote ${listed(final.rewrote, 5)}, which git tracks.`,
    obstacle && !files.some(changesTests) && `The old files could not be run: ${obstacle}.`,
  ].filter((note) => typeof note === "string" && note !== "") as string[];
}
