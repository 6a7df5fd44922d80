// A check that fails as a fresh checkout would have it, and passes with the ignored files.
import { basename } from "node:path";
import { isWithin, listed, stat } from "../base/mod.ts";
import type { CheckRun } from "../log/mod.ts";
import { isRegenerated, type Workspace } from "../workspace/mod.ts";
import type { ProposedChange } from "./change.ts";
import { because } from "./doubts.ts";
import type { CheckProof } from "./four_runs.ts";
import { describeCheck } from "./gate.ts";
import { holdsCode, isNewlyIgnored } from "./ignored.ts";
import { passes, passesOf, ranCount } from "./results.ts";

interface Resting extends Pick<ProposedChange, "files"> {
  workspace: Workspace;
  /** The ignored paths that were taken away, and what the run without them printed. */
  without: readonly string[];
  output: string;
  undelivered: readonly string[];
  /** When the work began, if that is known. */
  since: number | undefined;
  /** The old tree with them, and without. */
  oldRuns(): Promise<{ whole: CheckRun; bare: CheckRun }>;
  isAllowed(path: string): boolean;
}

/** A tree that fails alike with and without them shows neither that it needs them, nor that it does not. */
async function needOfOldTree({ oldRuns }: Resting): Promise<"needed" | "none" | "unknown"> {
  const { whole, bare } = await oldRuns();
  if (passes(bare)) return "none";
  if (passes(whole) || passesOf(whole).size > passesOf(bare).size) return "needed";
  return ranCount(bare) > 0 ? "none" : "unknown";
}

export async function withIgnoredNamed(proof: CheckProof, resting: Resting): Promise<CheckProof> {
  const { workspace, without, output, undelivered, since = Infinity, isAllowed } = resting;
  if (proof.verdict === "failed" || proof.isSetAside) return proof;
  const mentioned = without.filter((path) =>
    output.includes(basename(path).replace(/(?<=.)\.\w+$/, ""))
  );
  const needed = mentioned.length > 0 ? mentioned : without;
  const name = `\`${describeCheck(proof.check)}\``;
  const isBuilt = (path: string) => isRegenerated(workspace.tree.absolute(path));
  const isFresh = (path: string) =>
    (stat(workspace.tree.absolute(path))?.ctimeMs ?? 0) > since && !isBuilt(path);
  const isOwn = needed.some((path) =>
    isFresh(path) || undelivered.some((edit) => isWithin(edit, path))
  );
  const isLeftOut = needed.some((path) => !isBuilt(path) && isNewlyIgnored(path, resting));
  const isSettled = isOwn || isLeftOut || needed.every(isBuilt);
  const oldNeed = isSettled ? "unknown" : await needOfOldTree(resting);
  if (isOwn || isLeftOut || oldNeed === "none") {
    const reason = `${name} passes only with ${
      listed(needed)
    }, which git ignores, so a fresh checkout of the change would fail.`;
    return {
      ...proof,
      verdict: "failed",
      fixed: [],
      new: [],
      reasons: [reason],
      suspects: [],
      output,
    };
  }
  const code = needed.filter((path) => holdsCode(workspace, path) && !isAllowed(path));
  const unexplained = oldNeed === "needed" ? [] : needed.filter((path) => !isAllowed(path));
  const doubted = code.length > 0 ? code : unexplained;
  if (doubted.length === 0) {
    const before = oldNeed === "needed" ? ", and did so before the change" : "";
    const note = `${name} needs ${listed(needed)}, which git ignores${before}.`;
    return { ...proof, unseen: [...proof.unseen, note] };
  }
  const doubt = code.length > 0
    ? `builds nothing, and runs what was built before: ${listed(code)}`
    : `passes only with ${listed(doubted)}, which git ignores and a fresh checkout lacks`;
  const reason = `${name} ${doubt}. ` +
    'Write the command that makes it as rules.setup (setup = "COMMAND" under [rules] in .terra/constitution.toml), or list it in rules.installed.';
  return {
    ...proof,
    verdict: "needs_review",
    fixed: [],
    new: [],
    reasons: [reason, ...proof.reasons],
    suspects: [...because(reason, doubted), ...proof.suspects],
  };
}
