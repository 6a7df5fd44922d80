import { listed, type Receipt } from "../../base/mod.ts";
import { ECOSYSTEMS } from "../../workspace/mod.ts";
import type { AgentOutcome } from "./team.ts";

const CLAIMS_TESTS =
  /\b(tests?|checks?|suite)\b[^.\n]{0,30}(?<!not |n't )\b(pass(es|ed|ing)?|green|succeed\w*)\b|测试(全部|都|已)?通过/i;
const CLAIMS_CHANGE =
  /(?<!not |n't |nothing )\b(changed|edited|updated|modified|fixed|created|added|wrote|rewrote|removed|deleted|implemented)\b(?! nothing| no )((?:[^.\n]|\.\w)*)/gi;

/** A report, with what Terra itself saw of the work behind it. */
export interface Finding extends AgentOutcome {
  succeeded: boolean;
  verdict: string | undefined;
  facts: string[];
}

/** "Failure is in parse()" is an answer about one, and admits none. */
const ADMITS_FAILURE = /^(?!failure (is|was|lies|comes|occurs|happens)\b)fail(ed|ure)?\b/;

/** What Terra saw a sub-agent do. */
interface Witnessed {
  changed: string[];
  check: Receipt["check"];
}

export function examine(outcome: AgentOutcome, { changed, check }: Witnessed): Finding {
  const verdict = [...outcome.text.matchAll(/^\W*verdict\W*:[\s*"`]*(.+)/gim)].at(-1)?.[1]?.replace(
    /[\s*"`.]+$/,
    "",
  )
    .toLowerCase();
  const succeeded = outcome.status === "done" && !ADMITS_FAILURE.test(verdict ?? "");
  if (outcome.role !== "worker") return { ...outcome, verdict, succeeded, facts: [] };
  const claims = [...outcome.text.matchAll(CLAIMS_CHANGE)].map(([, , rest = ""]) => rest);
  const unseen = claims.flatMap((rest) => /[\w/-]+\.\w+/.exec(rest) ?? [])
    .filter((file) =>
      ECOSYSTEMS.some(({ source }) => source.test(file)) && !/^node\.js$/i.test(file) &&
      !changed.some((path) => path.endsWith(file))
    );
  const doubts = [
    (unseen.length > 0 || (claims.length > 0 && changed.length === 0)) &&
    `It claims changes that Terra did not see${unseen.length > 0 ? `: ${listed(unseen)}` : ""}.`,
    CLAIMS_TESTS.test(outcome.text) && !check?.passed &&
    "It claims passing tests that Terra did not see.",
  ].filter((doubt) => doubt !== false);
  const tested = check
    ? `\`${check.command}\` ${
      check.stopped ? "did not finish" : check.passed ? "passed" : "failed"
    }`
    : "no tests ran";
  const facts = [
    `Terra saw changes to: ${listed(changed, 30) || "nothing"}. After the last one, ${tested}.`,
    ...doubts,
  ];
  // A doubt about wording is reported, but only an empty claim or a failed test counts against the
  // work.
  return {
    ...outcome,
    verdict,
    succeeded: succeeded && check?.passed !== false && (doubts.length === 0 || changed.length > 0),
    facts,
  };
}
