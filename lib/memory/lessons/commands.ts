// When a command that worked is the remedy for one that failed.
import { TEST_COMMAND } from "../../executor/mod.ts";

/** Their status answers a question, so a failure is no fault. */
const ONLY_LOOKS =
  /^(cd \S+ && )?(grep|rg|ls|cat|find|test|\[|which|command|type|diff|cmp|stat|head|tail|sed|echo|true|false)(\s|$)/;
/**
 * One program, perhaps in another folder. Nothing is quoted, fetched or computed, so it can carry
 * no prose.
 */
const PLAIN = /^(cd [\w./-]+ && )?[\w./=:,@+ -]{1,200}$/;
/** These run fewer tests or checks, which mends nothing. */
const EVADES =
  /^(-k|-t|-x|-run|--(grep|filter|deselect|ignore|exclude|test-?name-?pattern|help|version|force|no-verify|skip|passWithNoTests)[\w-]*|-DskipTests)(=|$)/i;
/** These make the tests expect whatever happens. */
const REWRITES_TESTS =
  /^-u$|update|snapshot|bless|golden|accept|overwrite|regen|record|retr(y|ies)|rerun|^CI=|skip/i;
const MOST_ADDED = 5;

export const tidied = (command: string): string =>
  command.replace(/\s+2>&1\s*$/, "").replace(/[ \t]+/g, " ").trim();

export const isTelling = (command: string): boolean =>
  PLAIN.test(command) && !command.includes("://") && !ONLY_LOOKS.test(command);

/**
 * The words that `worked` has in place of those of `failed`, if it is the same job done another
 * way.
 */
export function remedyIn(failed: string, worked: string): string[] | undefined {
  if (!isTelling(failed) || !isTelling(worked)) return undefined;
  const [before, after] = [failed.split(" "), worked.split(" ")];
  const added = after.filter((word) => !before.includes(word));
  const kept = before.filter((word) => after.includes(word));
  const isSameJob = kept.length * 2 >= before.length && added.length > 0 &&
    added.length <= MOST_ADDED;
  const changesMeans = after[0] !== before[0] || added.some((word) => /^-.|=/.test(word));
  const evades = added.some((word) =>
    EVADES.test(word) || (TEST_COMMAND.test(failed) && REWRITES_TESTS.test(word))
  );
  return isSameJob && changesMeans && !evades ? added : undefined;
}
