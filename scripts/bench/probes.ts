// Probes the recent proved commits of a local clone. It prints each finding, and what the probes cost
// in plain runs of the check. With a rival, it also runs that on the same changed lines.
// Usage: bun scripts/bench/probes.ts CLONE CHECK [COMMITS] [stryker|cargo-mutants]
// COMMITS is how many, or a list of hashes with commas. It checks commits out in CLONE, and runs
// CHECK and the rival unconfined. The rival must be on the PATH.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Clone, lines } from "./clone.ts";
import { addedRanges, probeHead, rounded, secondsOf, workOf } from "./probing.ts";
import { median } from "./support.ts";

/** Missed mutants this close are one place, and a finding this close to a place has found it. */
const NEAR = 3;

interface Line {
  path: string;
  line: number;
}

const [folder, check = "", wanted = "10", rivalName] = process.argv.slice(2);
if (!folder || !check) {
  throw new Error("Usage: bun scripts/bench/probes.ts CLONE CHECK [COMMITS] [RIVAL]");
}
using clone = new Clone(folder);

/** Each runs with one worker, as Terra does, and gives the lines of the mutants that were missed. */
const RIVALS: Record<string, (out: string) => Line[]> = {
  stryker(out) {
    const settings = {
      testRunner: process.env.STRYKER_RUNNER ?? "command",
      commandRunner: { command: check },
      mutate: workOf(clone, "HEAD").flatMap((path) =>
        addedRanges(clone, path).map(({ first, last }) => `${path}:${first}-${last}`)
      ),
      concurrency: 1,
      reporters: ["json"],
      jsonReporter: { fileName: join(out, "report.json") },
    };
    writeFileSync(join(out, "stryker.json"), JSON.stringify(settings));
    secondsOf(`stryker run ${join(out, "stryker.json")}`, clone.cwd);
    const files: Record<string, { mutants: { status: string; location: { start: Line } }[] }> =
      JSON.parse(readFileSync(join(out, "report.json"), "utf8")).files;
    return Object.entries(files).flatMap(([path, { mutants }]) =>
      mutants.filter(({ status }) => status === "Survived" || status === "NoCoverage")
        .map(({ location }) => ({ path, line: location.start.line }))
    );
  },
  "cargo-mutants"(out) {
    clone.git("diff", `--output=${join(out, "diff")}`, "HEAD^", "HEAD");
    // It must run the same tests as the check.
    const options = check.split(" ").slice(2).map((word) => `--cargo-arg=${word}`).join(" ");
    secondsOf(
      `cargo mutants ${options} --in-place --in-diff ${out}/diff --output ${out}`,
      clone.cwd,
    );
    return lines(readFileSync(join(out, "mutants.out/missed.txt"), "utf8")).map((missed) => {
      const [path = "", line] = missed.split(":");
      return { path, line: Number(line) };
    });
  },
};

const isNear = (one: Line, other: Line) =>
  one.path === other.path && Math.abs(one.line - other.line) <= NEAR;

function placesAmong(missed: Line[]): Line[][] {
  const places: Line[][] = [];
  for (const mutant of missed.toSorted((one, other) => one.line - other.line)) {
    const place = places.find((near) => near.some((other) => isNear(other, mutant)));
    if (place) place.push(mutant);
    else places.push([mutant]);
  }
  return places;
}

/** `undefined` if the rival left no report. */
function against(rival: (out: string) => Line[], untested: Line[]) {
  const out = mkdtempSync(join(tmpdir(), "terra-bench-"));
  const began = performance.now();
  try {
    const places = placesAmong(rival(out));
    const notFound = places.filter((place) =>
      !place.some((one) => untested.some((own) => isNear(one, own)))
    );
    const seconds = rounded((performance.now() - began) / 1000);
    return {
      places: places.length,
      found: places.length - notFound.length,
      notFound: notFound.map(([first]) => first),
      seconds,
    };
  } catch {
    return undefined;
  } finally {
    rmSync(out, { recursive: true });
  }
}

const isCount = /^\d{1,3}$/.test(wanted);
const candidates = isCount ? clone.commitsThatTouchTests(Number(wanted) * 8) : wanted.split(",");
const rival = rivalName ? RIVALS[rivalName] : undefined;
const costs: number[] = [];
const totals = { findings: 0, places: 0, found: 0, ownSeconds: 0, rivalSeconds: 0 };
for (const commit of candidates.filter((one) => workOf(clone, one).length > 0)) {
  if (isCount && costs.length === Number(wanted)) break;
  clone.checkOut(commit);
  const { verification, seconds } = await probeHead(clone.cwd, check);
  const { verdict, untested = [], probes } = verification ?? {};
  const isCounted = verdict === "proved" || (!isCount && verdict === "unbroken");
  if (!isCounted) {
    console.log(JSON.stringify({ commit: commit.slice(0, 10), verdict }));
    continue;
  }
  // The first run may have to build.
  const plain = Math.min(secondsOf(check, clone.cwd), secondsOf(check, clone.cwd));
  const compared = rival && against(rival, untested);
  costs.push(seconds / plain);
  totals.findings += untested.length;
  if (compared) {
    totals.places += compared.places;
    totals.found += compared.found;
    totals.ownSeconds += rounded(seconds);
    totals.rivalSeconds += compared.seconds;
  }
  const times = { seconds: rounded(seconds), plain: rounded(plain) };
  console.log(
    JSON.stringify({ commit: commit.slice(0, 10), verdict, probes, ...times, untested, compared }),
  );
}
console.log(
  JSON.stringify({ commits: costs.length, medianPlainRuns: rounded(median(costs)), ...totals }),
);
