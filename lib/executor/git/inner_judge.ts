import { resolve } from "node:path";
import { stat } from "../../base/mod.ts";
import { type Facts, matchesRule } from "../../caging/mod.ts";
import type { CommandRule } from "../../config/mod.ts";
import type { Tree } from "../../workspace/mod.ts";
import type { Caller } from "../door.ts";
import type { Gate } from "../gate.ts";
import type { Launch } from "../launch.ts";
import { failed } from "../passage.ts";

const withoutIndex = (loss: string) => loss.replace(/stash@\{\d+\}: /, "");

/**
 * Has the cages judge each git write of a running command, as if it were a line of its own. What
 * the user has already allowed with the whole line, and what the command itself has made, is no
 * reason to ask again.
 */
export function innerJudge(
  gate: Gate,
  { git, policy }: Pick<Tree, "git" | "policy">,
  launch: Launch,
  caller: Caller,
  signal: AbortSignal,
) {
  const { judged = [], tool, background } = launch;
  const started = Date.now();
  const allowed = new Set(
    judged.flatMap(({ discards, losses }) => [...discards, ...losses]).map(withoutIndex),
  );
  let oldStashes: string | undefined;

  function amend(facts: Facts): void {
    const isOwnEdit = (path: string) =>
      !background && (stat(resolve(policy.workspace, path))?.ctimeMs ?? 0) >= started;
    const isOwnStash = (loss: string) =>
      loss.startsWith("the stash") && !oldStashes?.includes(withoutIndex(loss).slice(11, -1));
    for (const command of facts.commands ?? []) {
      command.discards = command.discards.filter((path) => !allowed.has(path) && !isOwnEdit(path));
      command.losses = command.losses.filter((loss) =>
        !allowed.has(withoutIndex(loss)) && !isOwnStash(loss)
      );
    }
    const wasAsked = ({ match }: CommandRule) =>
      judged.some(({ words }) => matchesRule(match, words, true));
    facts.rules = facts.rules.filter((rule) => rule.verdict !== "ask" || !wasAsked(rule));
    // It has the network that the command has, and no more.
    Object.assign(facts, { approval: "auto", network: true, goal: undefined });
  }

  return async (command: string): Promise<string | undefined> => {
    oldStashes ??= git.run(["stash", "list"]) ?? "";
    const action = { kind: "shell" as const, command };
    const subject = command.replace(/^cd .*? && (?=git )/s, "");
    const asker = background ? { ...caller, unattended: true } : caller;
    const passage = {
      id: "git",
      tool,
      input: action,
      action,
      subject,
      caller: asker,
      signal,
      perform: () => failed(""),
    };
    return (await gate.clear(passage, amend))?.text;
  };
}
