// A check that fails as a fresh checkout would have it, and passes with the ignored files.
import { basename } from "node:path";
import { isWithin, listed, stat } from "../base/mod.ts";
import { isRegenerated, type Workspace } from "../workspace/mod.ts";
import { because } from "./doubts.ts";
import type { CheckProof } from "./four_runs.ts";
import { describeCheck } from "./gate.ts";
import { holdsCode } from "./ignored.ts";

interface Resting {
  workspace: Workspace;
  /** The ignored paths that were taken away, and what the run without them printed. */
  without: readonly string[];
  output: string;
  undelivered: readonly string[];
  /** When the work began, if that is known. */
  since: number | undefined;
  /** Whether the old tree passes without them. */
  oldTreeDoesWithout(): Promise<boolean>;
  isAllowed(path: string): boolean;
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
  if (isOwn || (!needed.every(isBuilt) && await resting.oldTreeDoesWithout())) {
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
  if (code.length === 0) {
    return {
      ...proof,
      unseen: [
        ...proof.unseen,
        `${name} needs ${listed(needed)}, which git ignores, and did so before the change.`,
      ],
    };
  }
  const reason = `${name} builds nothing, and runs what was built before: ${listed(code)}. ` +
    'Write the command that makes it as rules.setup (setup = "COMMAND" under [rules] in .terra/constitution.toml), or list it in rules.installed.';
  return {
    ...proof,
    verdict: "needs_review",
    fixed: [],
    new: [],
    reasons: [reason, ...proof.reasons],
    suspects: [...because(reason, code), ...proof.suspects],
  };
}
