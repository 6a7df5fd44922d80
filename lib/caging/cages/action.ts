import type { Action } from "../action.ts";
import type { Facts } from "../facts.ts";
import { ask, block, type Cage, pass, type Verdict } from "../verdict.ts";
import { judgeRead, judgeWrite } from "./action_paths.ts";
import { judgeShell } from "./action_shell.ts";
import { plainlyChanges } from "./changes.ts";

/** Why this actor may change nothing, if that is so. */
function readOnlyReason({ actor, approval, unsafeWorkspace }: Facts): string | undefined {
  if (actor.role === "explorer" || actor.role === "monitor") {
    return `The ${actor.role} only reads. Report what you found`;
  }
  if (approval === "read-only") {
    return 'This session only reads (approval = "read-only"). Describe the change instead';
  }
  if (unsafeWorkspace) {
    return "The workspace is the home folder or /. The user must start Terra in a project's folder";
  }
  return undefined;
}

/**
 * Asks once for each host or tool. A standing yes lapses after a result that read like an order.
 */
function askOnce(standing: string, reason: string, facts: Facts): Verdict {
  if (!facts.approved.has(standing)) return ask(reason, { standing: [standing] });
  return facts.tainted
    ? ask(`${reason} An earlier result held untrusted orders, so Terra asks again.`)
    : pass;
}

function judgeKind(action: Action, facts: Facts): Verdict {
  switch (action.kind) {
    case "read":
    case "write":
      if (!facts.path) return block("The path could not be resolved.");
      return (action.kind === "read" ? judgeRead : judgeWrite)(facts.path, facts);
    case "shell":
      return judgeShell(action, facts);
    case "fetch": {
      const { host } = new URL(action.url);
      return askOnce(`host:${host}`, `It would contact ${host}.`, facts);
    }
    case "external":
      if (facts.allowed.includes(action.tool)) return pass;
      return askOnce(
        `tool:${action.tool}`,
        `${action.tool} runs outside the sandbox, and beyond undo.`,
        facts,
      );
    case "delegate":
      return facts.actor.role === "main"
        ? pass
        : block("A sub-agent cannot delegate. Do the task yourself.");
    default:
      return pass;
  }
}

export const actionCage: Cage = {
  name: "action",
  description:
    "Judges real paths and each part of a command; asks before the network and real losses",
  check(action, facts) {
    const verdict = judgeKind(action, facts);
    const readOnly = readOnlyReason(facts);
    if (!readOnly || verdict.kind === "block") return verdict;
    // A read-only mount stops an unknown program. Without a sandbox nothing would.
    const unconfined = action.kind === "shell" && facts.sandbox !== "on" &&
      (Boolean(facts.unparsed) || facts.commands?.some((command) => !command.readOnly));
    if (unconfined || plainlyChanges(action, facts)) return block(`${readOnly}.`);
    return verdict.kind === "warn" ? pass : verdict;
  },
};
