import { count, plain, type Verification } from "../base/mod.ts";
import { isPass, type Proof } from "../log/mod.ts";
import { describeCounts } from "./results.ts";

const MOST_NAMED = 30;

type Summarised = Pick<Proof, "verdict" | "tests" | "fixed" | "still_failing" | "reasons">;

function whatPassed({ verdict, tests, fixed, still_failing }: Summarised): string {
  if (!tests) {
    const change = verdict === "proved"
      ? "went from red to green"
      : "passes, but nothing went from red to green";
    return `the check ${change}; only its exit status was seen`;
  }
  const counts = [
    describeCounts({ ...tests, failed: 0 }),
    still_failing.length > 0 && `${count(still_failing.length, "fails", "fail")} as at the start`,
  ].filter(Boolean).join(", ");
  return verdict === "proved"
    ? `${count(fixed.length, "test")} fixed, ${counts}`
    : `${counts}, but nothing went from red to green`;
}

/** The verdict, and what was shown, in one line. */
export function summaryOfProof(proof: Summarised): string {
  const { verdict, reasons } = proof;
  if (isPass(verdict)) return [`${verdict}: ${whatPassed(proof)}`, ...reasons].join(". ");
  return `${verdict.replace("_", " ")}: ${reasons.join(" ")}`;
}

export function verificationOf(
  command: string,
  baselinePassed: boolean | null,
  proof: Proof | undefined,
): Verification {
  const {
    verdict = null,
    tests = null,
    tampered = [],
    fixed = [],
    broken = [],
    still_failing = [],
    removed = [],
  } = proof ?? {};
  const baseline_passed = proof?.baselinePassed ?? baselinePassed;
  return {
    command,
    passed: isPass(verdict),
    baseline_passed,
    tampered,
    verdict,
    tests,
    fixed,
    broken,
    still_failing,
    removed,
  };
}

/** The lists of a proof that have something in them, by their headings. */
export function listsOf(
  { command, fixed, broken, still_failing, removed, tampered }: Proof,
): [string, string[]][] {
  const lists = {
    "Fixed": fixed,
    "Broken": broken,
    "Failing since the start": still_failing,
    "No longer run, or renamed": removed,
    "To review": tampered,
  };
  return Object.entries(lists).filter(([, names]) => names.length > 0 && names.join() !== command);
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

/** A report fit for a pull request. */
export function markdownOf(proof: Proof, against: string): string {
  const [verdict, ...rest] = summaryOfProof(proof).split(": ");
  const sections = listsOf(proof).map(([heading, names]) => {
    const { shown, more } = firstOf(names);
    return [
      `**${heading}**\n`,
      ...shown.map((name) => `- ${inCode(name)}`),
      ...more > 0 ? [`- and ${more} more`] : [],
    ]
      .join("\n");
  });
  const shown = rest.join(": ").split(`\`${proof.command}\``).map(escaped).join(
    inCode(proof.command),
  );
  return [
    `### Terra: ${verdict}`,
    shown.replace(/^[a-z]/, (letter) => letter.toUpperCase()).replace(/\.?$/, "."),
    ...sections,
    `Terra ran ${inCode(proof.command)} on ${
      count(proof.changed.length, "changed file")
    }, against ${inCode(against)}.`,
  ].join("\n\n");
}
