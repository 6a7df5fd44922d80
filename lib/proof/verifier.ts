import { basename, join } from "node:path";
import { type Check, type Goal, hashOf, stat, unifiedDiff } from "../base/mod.ts";
import type { PathPolicy } from "../config/mod.ts";
import { type Checkpoints, FILE_LIMIT, readFile } from "../workspace/mod.ts";
import { checkDefinition } from "./check_definition.ts";
import { runnerFingerprints } from "./installed.ts";
import { findTampering, type Tampering } from "./tampering.ts";

interface Suspect extends Tampering {
  diff: string;
  /** Of its content now. An acceptance holds only while this stays the same. */
  hash: string;
}

function textAt(policy: PathPolicy, path: string): string | undefined {
  const { real, type, guard } = policy.describe(path, policy.workspace);
  return type === "file" && guard !== "hidden" && (stat(real)?.size ?? 0) <= FILE_LIMIT
    ? readFile(real)?.toString()
    : undefined;
}

export function runnersOf(policy: PathPolicy, { command, cwd }: Check): Record<string, string> {
  const { workspace } = policy;
  return runnerFingerprints(
    cwd,
    workspace,
    checkDefinition(command, cwd, workspace, (path) => textAt(policy, path)).programs,
  );
}

/** What the agent has changed, since the session began, that would make a pass worthless. */
export function suspects(policy: PathPolicy, checkpoints: Checkpoints, goal: Goal, check: Check): Suspect[] {
  const { workspace } = policy;
  const changes = checkpoints.changedInSession().map(({ path, before, after }) => {
    const [old, made] = [before, after].map((state) =>
      state.startsWith("opaque:") ? state : checkpoints.contentOf(state)?.toString()
    );
    // A file that the user has put back is no longer the agent's change.
    const restored = textAt(policy, join(workspace, path)) === old && !after.startsWith("link:");
    return { path, before: old, after: restored ? old : made };
  }).filter(({ before, after }) => before !== after);
  // From the user's own words: the model can add to the spec's targets.
  const subjects = changes.map(({ path }) => path).filter((path) => goal.words.includes(basename(path)));
  const found = findTampering(changes, check, subjects, workspace, (path) => textAt(policy, path)).map((tampering) => {
    const { before = "", after = "" } = changes.find(({ path }) => path === tampering.path) ?? {};
    return { ...tampering, diff: unifiedDiff(Buffer.from(before), Buffer.from(after)), hash: hashOf(after) };
  });
  const runners = runnersOf(policy, check);
  const replaced = Object.keys({ ...goal.runners, ...runners }).filter((path) => runners[path] !== goal.runners[path])
    .map((path) => ({ path, reason: "the test runner was added or changed", diff: "", hash: runners[path] ?? "" }));
  return [...found, ...replaced].filter(({ path, hash }) => goal.accepted[path] !== hash);
}
