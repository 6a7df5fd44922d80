import { type Actor, hashOf } from "../base/mod.ts";
import type { Action, Facts } from "../caging/mod.ts";
import type { PathPolicy } from "../config/mod.ts";
import type { Seen } from "../log/mod.ts";
import type { Losses } from "../undo/mod.ts";
import { readFile } from "../workspace/mod.ts";
import { shellFacts } from "./shell_facts.ts";

export interface FactSources
  extends Pick<Facts, "approval" | "unsafeWorkspace" | "rules" | "allowed"> {
  policy: PathPolicy;
  losses: Losses;
}

/** What changes in the course of a session. */
interface Moment
  extends Pick<Facts, "sandbox" | "network" | "hasDomains" | "published" | "approved" | "tainted"> {
  actor: Actor;
  seen: ReadonlyMap<string, Seen>;
  /** What changed in a file since it had this hash. */
  changesSince?(hash: string, content: Buffer): string;
}

/**
 * Looks at the disk and at git for all that the cages need to judge `action`. It changes nothing.
 */
export function gatherFacts(action: Action, sources: FactSources, moment: Moment): Facts {
  const { policy, losses, approval, unsafeWorkspace, rules, allowed } = sources;
  const { actor, sandbox, network, hasDomains, published, approved, tainted } = moment;
  const facts: Facts = {
    actor,
    approval,
    sandbox,
    network,
    hasDomains,
    published,
    unsafeWorkspace,
    rules,
    allowed,
    approved,
    tainted,
  };
  if (action.kind === "shell") {
    ({ commands: facts.commands, unparsed: facts.unparsed } = shellFacts(
      action.command,
      policy,
      losses,
    ));
  }
  if (action.kind !== "read" && action.kind !== "write") return facts;
  const path = facts.path = policy.describeTyped(action.path);
  // A diff must not show a file that the Action cage is about to refuse.
  if (
    action.kind === "read" || path.type !== "file" || path.guard ||
    !["workspace", "granted"].includes(path.zone)
  ) {
    return facts;
  }
  [facts.loss] = losses.oversized(path.real, path.shown);
  if (!action.wholeFile) return facts;
  facts.seen = sinceSeen(path.real, moment);
  return facts;
}

function sinceSeen(real: string, { seen, changesSince }: Moment): Facts["seen"] {
  const known = seen.get(real);
  const content = known === undefined ? undefined : readFile(real);
  if (!known || !content) return { state: "never" };
  if (hashOf(content) === known.hash) {
    return known.unread ? { state: "partly", unread: known.unread } : { state: "current" };
  }
  return { state: "changed", diff: changesSince?.(known.hash, content) ?? "" };
}
