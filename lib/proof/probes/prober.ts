import { alphabetically, count, type Findings, noFindings } from "../../base/mod.ts";
import { textIn } from "../change.ts";
import type { ShownProof } from "../combine.ts";
import { changesTests, type SplitFile } from "../split/split.ts";
import { named } from "../verdict.ts";
import { planProbes, type Probe, spoiltBy } from "./plan.ts";
import { overlap } from "./statements.ts";
import { type ProbedCheck, type Sighting, Watch } from "./watch.ts";

const MOST_LISTED = 10;

const ONLY_NEW_TESTS = "Only new tests speak for it, and they noticed no probe.";

export interface ProbeTerms {
  /** `rules.probe_seconds`. */
  seconds: number;
  mask(text: string): string;
  /** A file that the model may not read is not quoted to it. */
  isHidden(path: string): boolean;
  onStart(probes: number): void;
}

interface Tried {
  probe: Probe;
  sighting: Sighting;
  /** The check that decided it. */
  watch?: Watch;
}

/** It is missed only if every check that is about its file misses it. */
async function tryProbe(probe: Probe, now: string, watches: readonly Watch[]): Promise<Tried> {
  const content = Buffer.from(spoiltBy(probe, now));
  let sighting: Sighting = { outcome: "missed" };
  for (const watch of watches.filter(({ check }) => check.covers(probe.path))) {
    const own = await watch.try(probe.path, content);
    if (own.outcome === "noticed" || own.outcome === "untried") {
      return { probe, sighting: own, watch };
    }
    if (own.outcome === "unusable") sighting = own;
  }
  return { probe, sighting };
}

const isSettledBy = (missed: Probe, probe: Probe) =>
  missed.path === probe.path && (missed.line === probe.line || overlap(missed.settles, probe));

async function tryAll(
  probes: readonly Probe[],
  files: readonly SplitFile[],
  watches: readonly Watch[],
): Promise<Tried[]> {
  const texts = new Map(files.map(({ path, now }) => [path, textIn(now) ?? ""]));
  const tried: Tried[] = [];
  const missed: Probe[] = [];
  let isOver = false;
  for (const watch of watches) await watch.narrow(probes.length);
  for (const probe of probes) {
    if (missed.some((earlier) => isSettledBy(earlier, probe))) continue;
    const one: Tried = isOver
      ? { probe, sighting: { outcome: "untried" } }
      : await tryProbe(probe, texts.get(probe.path) ?? "", watches);
    isOver = Boolean(isOver || one.watch?.isSpent);
    if (one.sighting.outcome === "missed") missed.push(probe);
    tried.push(one);
  }
  for (const watch of watches) await watch.control();
  return tried;
}

const isDoubted = ({ sighting, watch }: Tried) =>
  sighting.outcome === "noticed" && !watch?.believes(sighting.failed);

/** What the probes leave open, in sentences. */
function notesOn(
  tried: readonly Tried[],
  watches: readonly Watch[],
  { seconds }: ProbeTerms,
): string[] {
  const having = (outcome: Sighting["outcome"]) =>
    tried.filter(({ sighting }) => sighting.outcome === outcome).length;
  const flaky = watches.flatMap((watch) => [...watch.flaky]);
  const doubted = tried.filter(isDoubted).length;
  const obstacle = watches.map(({ check }) => check.runs.obstacle).find(Boolean);
  const why = watches.some(({ isSpent }) => isSpent)
    ? `their ${seconds} s were spent (rules.probe_seconds)`
    : obstacle ?? "the check did not come to an end";
  return [
    having("untried") > 0 &&
    `${having("untried")} of ${count(tried.length, "probe")} went untried, since ${why}.`,
    flaky.length > 0 &&
    `${count(flaky.length, "test is", "tests are")} flaky, and so held nothing: ${named(flaky)}.`,
    doubted > 0 &&
    `The check is not steady without a probe either, so ${
      count(doubted, "probe counts", "probes count")
    } as untried.`,
    having("unusable") === tried.length &&
    "No probe could be used: none came through to the tests.",
  ].filter((note) => typeof note === "string");
}

function findingsOf(tried: readonly Tried[]): Pick<Findings, "untested" | "probes"> {
  const { probes } = noFindings();
  for (const one of tried) probes[isDoubted(one) ? "untried" : one.sighting.outcome]++;
  const untested = tried.filter(({ sighting }) => sighting.outcome === "missed")
    .slice(0, MOST_LISTED)
    .map(({ probe: { path, line, description } }) => ({ path, line, probe: description }))
    .sort((one, other) => alphabetically(one.path, other.path) || one.line - other.line);
  return { untested, probes };
}

/** A file is work only if no check takes it for a test. */
function filesToProbe(checks: readonly ProbedCheck[], terms: ProbeTerms): SplitFile[] {
  const all = checks.flatMap(({ files, covers }) => files.filter(({ path }) => covers(path)));
  return [...Map.groupBy(all, ({ path }) => path)]
    .filter(([path]) => !terms.isHidden(path))
    .flatMap(([, views]) => views.find(changesTests) ?? views.slice(0, 1));
}

/** Spoils a change that has passed in small ways, and adds to its proof what the tests did not notice. */
export async function withProbes(
  proof: ShownProof,
  checks: readonly ProbedCheck[],
  terms: ProbeTerms,
): Promise<ShownProof> {
  const noting = (...notes: string[]) => ({ ...proof, unseen: [...proof.unseen, ...notes] });
  const reporting = checks.filter(({ proof }) => proof.final.report);
  const blind = checks.filter(({ proof }) => !proof.final.report);
  if (checks.length === 0) return proof;
  if (reporting.length === 0) {
    return noting("No probe was tried, since that takes each test's result.");
  }

  const files = filesToProbe(reporting, terms);
  const probes = planProbes(files, {
    mask: terms.mask,
    takesHunksBack: proof.verdict === "proved",
  });
  if (probes.length === 0) return noting("The change has nothing to probe.");

  terms.onStart(probes.length);
  const deadline = performance.now() + terms.seconds * 1000;
  const progress = ({ proof }: ProbedCheck) => proof.fixed.length + proof.new.length;
  const likeliestFirst = reporting.toSorted((one, other) => progress(other) - progress(one));
  const watches = [...likeliestFirst, ...blind].map((check) => new Watch(check, deadline));
  const tried = await tryAll(probes, files, watches);

  const probed = { ...noting(...notesOn(tried, watches, terms)), ...findingsOf(tried) };
  const { missed, noticed } = probed.probes;
  const provesNothing = proof.verdict === "proved" && proof.fixed.length === 0 && missed > 0 &&
    noticed === 0;
  return provesNothing
    ? { ...probed, verdict: "unbroken", reasons: [...proof.reasons, ONLY_NEW_TESTS] }
    : probed;
}
