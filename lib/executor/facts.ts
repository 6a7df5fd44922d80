import { join } from "node:path";
import { hashOf, MAIN } from "../base/mod.ts";
import type { Action, Facts } from "../caging/mod.ts";
import {
  type CommandRule,
  type Grant,
  granted,
  opensNetwork,
  standingGrants,
} from "../config/mod.ts";
import type { Seen } from "../log/mod.ts";
import { type Checkpoints, Losses } from "../undo/mod.ts";
import { type Project, readFile, surveyWorkspace } from "../workspace/mod.ts";
import { shellFacts } from "./shell_facts.ts";

/** What changes in the course of a session. */
interface LiveFacts extends Pick<Facts, "actor" | "approval" | "sandbox" | "approved" | "tainted"> {
  grants: readonly Grant[];
  blocks?: readonly CommandRule[];
  allowed?: readonly string[];
  seen: ReadonlyMap<string, Seen>;
  /** What changed in a file since it had this hash. */
  changesSince?(hash: string, content: Buffer): string;
  checkpoints?: Checkpoints;
}

/** Gathers facts as the first step of a new session would, with nothing started or written. */
export function factsOfNewSession(
  rules: Project,
  allowed?: readonly string[],
): (action: Action) => Facts {
  const { settings, constitution, places, git } = rules;
  // A session's private /tmp starts empty, so any folder that does not exist stands in for it.
  const tmp = join(places.workspace, "..", `.terra-${crypto.randomUUID()}`);
  const privateTmp = () => settings.sandbox === "on" ? tmp : undefined;
  const project = surveyWorkspace(rules, git, { privateTmp, grants: () => [] });
  const live = {
    actor: MAIN,
    approval: settings.approval,
    sandbox: settings.sandbox,
    grants: standingGrants(constitution),
    allowed,
    approved: new Set<string>(),
    tainted: false,
    seen: new Map<string, Seen>(),
  };
  return (action) => gatherFacts(action, project, live);
}

/** Looks at the disk and at git for all that the cages need to judge `action`. */
export function gatherFacts(action: Action, project: Project, moment: LiveFacts): Facts {
  const { policy, tree, places, constitution } = project;
  const { actor, approval, sandbox, grants, allowed = [], approved, tainted } = moment;
  const losses = new Losses(tree, moment.checkpoints);
  const facts: Facts = {
    actor,
    approval,
    sandbox,
    network: opensNetwork(grants),
    hasDomains: granted(grants, "domains").length > 0,
    published: granted(grants, "publish").map(Number),
    unsafeWorkspace: places.unsafe,
    rules: [...constitution.commands, ...moment.blocks ?? []],
    allowed,
    approved,
    tainted,
  };
  if (action.kind === "shell") {
    return { ...facts, ...shellFacts(action.command, policy, losses) };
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

function sinceSeen(real: string, { seen, changesSince }: LiveFacts): Facts["seen"] {
  const known = seen.get(real);
  const content = known === undefined ? undefined : readFile(real);
  if (!known || !content) return { state: "never" };
  if (hashOf(content) === known.hash) {
    return known.unread ? { state: "partly", unread: known.unread } : { state: "current" };
  }
  return { state: "changed", diff: changesSince?.(known.hash, content) ?? "" };
}
