import { type CheckOutcome, count, noFindings, plain, type Verification } from "../base/mod.ts";
import { isPass, type Proof } from "../log/mod.ts";
import { describeCheck } from "./gate.ts";
import { describeCounts } from "./results.ts";

const MOST_NAMED = 30;

type Summarised = Pick<
  Proof,
  "verdict" | "tests" | "fixed" | "new" | "still_failing" | "reasons" | "checks" | "probes"
>;

function whatPassed(proof: Summarised): string {
  const { verdict, tests, fixed, still_failing, checks } = proof;
  if (!checks.some(({ passed }) => passed)) return "no check could judge it";
  if (!tests) {
    const change = verdict === "proved"
      ? "went from red to green"
      : "passes, but nothing went from red to green";
    return `the check ${change}; only its exit status was seen`;
  }
  const counts = [
    fixed.length > 0 && `${count(fixed.length, "test")} fixed`,
    proof.new.length > 0 &&
    (fixed.length > 0 ? `${proof.new.length} new` : count(proof.new.length, "new test")),
    describeCounts({ ...tests, failed: 0 }),
    still_failing.length > 0 && `${count(still_failing.length, "fails", "fail")} as at the start`,
  ].filter(Boolean).join(", ");
  return verdict === "proved" ? counts : `${counts}, but nothing went from red to green`;
}

/** The verdict, and what was shown, in one line. */
export function verdictLine(proof: Summarised): string {
  const { verdict, reasons, probes: { missed } } = proof;
  const untested = missed > 0 ? `; ${count(missed, "place")} untested` : "";
  if (isPass(verdict)) {
    return [`${verdict}: ${whatPassed(proof)}${untested}`, ...reasons].join(". ");
  }
  return `${verdict.replace("_", " ")}: ${reasons.join(" ")}`;
}

/** With what it did not see. */
export const summaryOfProof = (proof: Summarised & Pick<Proof, "unseen">): string =>
  proof.unseen.length > 0
    ? `${verdictLine(proof).replace(/\.?$/, ".")} ${proof.unseen.join(" ")}`
    : verdictLine(proof);

/** `pending` stands in while there is no verdict on the files as they are. */
export function verificationOf(
  proof: Proof | undefined,
  pending: Pick<Verification, "command" | "baseline_passed"> = {
    command: "",
    baseline_passed: null,
  },
): Verification {
  const blank = noFindings();
  if (!proof) return { ...pending, passed: false, tampered: [], verdict: null, ...blank };
  const findings = Object.fromEntries(
    Object.keys(blank).map((key) => [key, proof[key as keyof Proof]]),
  ) as typeof blank;
  const { command, verdict, tampered, baselinePassed } = proof;
  return {
    command,
    passed: isPass(verdict),
    baseline_passed: baselinePassed ?? pending.baseline_passed,
    tampered,
    verdict,
    ...findings,
  };
}

/** The lists of a proof that have something in them, by their headings. */
function listsOf(proof: Proof): [string, string[]][] {
  const { command, verdict, checks, fixed, broken, still_failing, removed, tampered, test_files } =
    proof;
  const standing = ({ passed, baseline_passed }: CheckOutcome) => {
    if (passed) return "";
    if (baseline_passed === false) return ": no pass, and red before the change";
    return verdict === "needs_review" ? ": needs review" : ": did not pass";
  };
  const lists = {
    "Fixed": fixed,
    "New": proof.new,
    [verdict === "needs_review" ? "Old tests that now fail" : "Broken"]: broken,
    "Failing since the start": still_failing,
    "No longer run, or renamed": removed,
    "To review": tampered,
    "Counted as tests": test_files,
    "Checks": checks.length > 1
      ? checks.map((check) => describeCheck(check) + standing(check))
      : [],
  };
  return Object.entries(lists).filter(([, names]) => names.length > 0 && names.join() !== command);
}

const UNTESTED = "Untested, since every test still passes with";

/** Each place that is listed, with what was tried on it. */
export function untestedLines({ untested, probes }: Pick<Proof, "untested" | "probes">): string[] {
  const more = probes.missed - untested.length;
  const lines = untested.map(({ path, line, probe }) => `${path}:${line}: ${probe}`);
  return more > 0 ? [...lines, `and ${more} more`] : lines;
}

/** Nothing where there were no probes. */
function probesLine({ probes }: Proof): string[] {
  const counts = Object.entries(probes).filter(([, amount]) => amount > 0);
  const said = counts.map(([outcome, amount]) => `${amount} ${outcome}`).join(", ");
  return said ? [`Probes: ${said}.`] : [];
}

/** For a terminal or a pipe. */
export function textOfProof(proof: Proof): string {
  const indented = (lines: string[]) => lines.map((line) => `  ${line}`);
  const lists = listsOf(proof).flatMap(([heading, names]) => {
    const { shown, more } = firstOf(names);
    const expectations = heading === "To review" ? proof.expectations : [];
    return [
      ...expectations.flatMap((
        { path, diff },
      ) => [`Changed in ${path}:`, ...indented(diff.split("\n"))]),
      `${heading}:`,
      ...indented([...shown, ...more > 0 ? [`and ${more} more`] : []]),
    ];
  });
  const unseen = proof.unseen.length > 0 ? ["Not seen:", ...indented(proof.unseen)] : [];
  const untested = proof.untested.length > 0
    ? [`${UNTESTED}:`, ...indented(untestedLines(proof))]
    : [];
  return [verdictLine(proof), ...untested, ...lists, ...probesLine(proof), ...unseen].join("\n");
}

export const firstOf = (names: string[]): { shown: string[]; more: number } => (
  { shown: names.slice(0, MOST_NAMED), more: Math.max(0, names.length - MOST_NAMED) }
);

/** Names come from the change under test, so none may act as Markdown, HTML or a mention. */
export const escaped = (text: string) =>
  plain(text).replace(/\s+/g, " ").replace(
    /[\\`*_[\]<>|~#!@&]/g,
    (mark) => `&#${mark.charCodeAt(0)};`,
  );

export function inCode(text: string): string {
  const line = plain(text).replace(/\s+/g, " ");
  const fence = "`".repeat(
    Math.max(0, ...(line.match(/`+/g) ?? []).map(({ length }) => length)) + 1,
  );
  return fence.length > 1 ? `${fence} ${line} ${fence}` : `\`${line}\``;
}

export function inFence(text: string, language: string): string {
  const fence = "`".repeat(
    Math.max(2, ...(text.match(/`+/g) ?? []).map(({ length }) => length)) + 1,
  );
  return `${fence}${language}\n${plain(text)}\n${fence}`;
}

/** Terra's own sentence, in which what stands between backticks is code. */
export const inProse = (sentence: string): string =>
  sentence.split(/`([^`]+)`/).map((part, at) => at % 2 ? inCode(part) : escaped(part)).join("");

/** A report fit for a pull request. */
export function markdownOf(proof: Proof, against: string): string {
  const [verdict, ...rest] = verdictLine(proof).split(": ");
  const section = (heading: string, lines: string[], more = 0) =>
    [
      `**${heading}**\n`,
      ...[...lines, ...more > 0 ? [`and ${more} more`] : []].map((line) => `- ${line}`),
    ].join("\n");
  const lists = listsOf(proof).flatMap(([heading, names]) => {
    const { shown, more } = firstOf(names);
    const expectations = heading === "To review" ? proof.expectations : [];
    return [
      ...expectations.map(({ path, diff }) =>
        `**Changed in** ${inCode(path)}\n\n${inFence(diff, "diff")}`
      ),
      section(heading, shown.map(inCode), more),
    ];
  });
  const untested = proof.untested.map(({ path, line, probe }) =>
    `${inCode(`${path}:${line}`)}: ${inProse(probe)}`
  );
  return [
    `### Terra: ${verdict}`,
    inProse(rest.join(": ")).replace(/^[a-z]/, (letter) => letter.toUpperCase()).replace(
      /\.?$/,
      ".",
    ),
    ...untested.length > 0
      ? [section(UNTESTED, untested, proof.probes.missed - untested.length)]
      : [],
    ...lists,
    ...probesLine(proof),
    ...proof.unseen.length > 0 ? [section("Not seen", proof.unseen.map(inProse))] : [],
    `Terra ran ${inCode(proof.command)} on ${
      count(proof.changed.length, "changed file")
    }, against ${inCode(against)}. ` +
    "Tests cannot show whether the change does all that was asked.",
  ].join("\n\n");
}
