import { join } from "node:path";
import { MAIN } from "../base/mod.ts";
import type { Action, Facts } from "../caging/mod.ts";
import type { Seen } from "../log/mod.ts";
import { type Checkpoints, Losses } from "../undo/mod.ts";
import type { Project } from "../workspace/mod.ts";
import { type FactSources, gatherFacts } from "./facts.ts";

export function factSources(
  project: Project,
  allowed: readonly string[],
  checkpoints?: Checkpoints,
): FactSources {
  const { policy, tree, git, settings, constitution, places } = project;
  return {
    policy,
    losses: new Losses(tree, git, checkpoints),
    // The user can switch it.
    get approval() {
      return settings.approval;
    },
    unsafeWorkspace: places.unsafe,
    rules: constitution.commands,
    allowed,
  };
}

/**
 * Gathers facts as the first step of a new session would, with nothing started and nothing written.
 */
export function openJudge(
  project: Project,
  allowed: readonly string[] = [],
): (action: Action) => Facts {
  const { settings, constitution, policy, places } = project;
  // A session's private /tmp starts empty, so any folder that does not exist stands in for it.
  if (settings.sandbox === "on") {
    policy.privateTmp = join(places.workspace, "..", `.terra-${crypto.randomUUID()}`);
  }
  const sources = factSources(project, allowed);
  const moment = {
    actor: MAIN,
    sandbox: settings.sandbox,
    network: constitution.sandbox.network,
    hasDomains: constitution.sandbox.domains.length > 0,
    published: constitution.sandbox.publish,
    approved: new Set<string>(),
    tainted: false,
    seen: new Map<string, Seen>(),
  };
  return (action) => gatherFacts(action, sources, moment);
}
