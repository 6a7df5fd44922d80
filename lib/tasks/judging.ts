// What one try has come to, once its files are stored.
import { basename, join, relative } from "node:path";
import { isWithin, listed, mentions, stat, statusOf } from "../base/mod.ts";
import type { IsolatedCheckout, Staged } from "../checkout/mod.ts";
import { Git, gitTop, pathsBetween } from "../git/mod.ts";
import { verificationOf } from "../proof/mod.ts";
import type { Assignment, Worked } from "./attempt.ts";
import { keepInstalled } from "./kept.ts";
import { type Start, targetOf } from "./position.ts";
import { acceptedIn, checkoutWith, judgedBy, proveAlone, withoutOutput } from "./proving.ts";
import type { Delivery } from "./task.ts";

const BEST_FIRST = ["proved", "unbroken", "done", "needs_review", "needs_input"];
const CONFLICT_MARK = "^(<{7} the branch|>{7} the task)";
const LONGEST_RESOLUTION = 20_000;

export interface Attempt extends Worked {
  checkout: IsolatedCheckout;
  /** It differs from the start's if the agent has merged or rebased. */
  start: Start;
  tree: string;
  /** Files that stay outside the commit. */
  leftOut: string[];
  lines: number;
}

function rankOf({ result: { status, verification } }: Attempt): number {
  const verdict = verification?.verdict;
  const rank = BEST_FIRST.indexOf(
    verdict && (status === "done" || verdict === "needs_review") ? verdict : status,
  );
  return rank < 0 ? BEST_FIRST.length : rank;
}

/** A try that changed nothing has the smallest diff, and has done the least. */
export const betterFirst = (a: Attempt, b: Attempt): number =>
  rankOf(a) - rankOf(b) || Number(!a.lines) - Number(!b.lines) || a.lines - b.lines;

/** The agent may have merged the task's branch into its work, or rebased onto that. */
async function startAfterMerges(
  checkout: IsolatedCheckout,
  { project: { git }, task, start }: Assignment,
): Promise<Start> {
  const target = targetOf(git, task.request);
  if (!target || target === start.base) return start;
  const own = new Git(checkout.top);
  const heads = ["MERGE_HEAD", "HEAD"].filter((name) => stat(join(checkout.top, ".git", name)));
  const [base] = heads.flatMap((head) => own.ask(["merge-base", head, target])?.trim() ?? []);
  if (!base || await git.isAncestor(base, start.base)) return start;
  return { ...start, base, parents: start.from ? [start.from, base] : [base] };
}

/** Why the change is no pass, whatever the checks say. */
function faultOfStaging(
  { refused, ignored }: Staged,
  worked: Worked,
  hasChange: boolean,
  words: string,
) {
  const isMeant = (path: string) =>
    !hasChange || mentions(words, basename(path)) ||
    worked.editsOutside.some((edit) => isWithin(edit, path));
  const reasons = [...refused, ...ignored.filter(isMeant).map((path) => [path, "git ignores it"])];
  return reasons.length > 0
    ? `Not committed: ${listed(reasons.map(([path, why]) => `${path} (${why})`))}.`
    : undefined;
}

function needingReview(worked: Worked, reason: string): Worked {
  const { result, proof } = worked;
  const others = proof?.verdict === "needs_review" ? proof.reasons : undefined;
  if (result.status !== "done" && proof?.verdict !== "unchanged" && !others) return worked;
  const reasons = [
    reason,
    ...others?.filter((other) => !other.includes("would not be delivered")) ?? [],
  ];
  const doubted = proof && { ...proof, verdict: "needs_review" as const, reasons };
  const verification = doubted ? verificationOf(doubted) : null;
  return {
    ...worked,
    proof: doubted,
    result: { ...result, status: "unverified", verification, error: reasons.join(" ") },
  };
}

/** The session's own verdict does not serve if it is stale, has another base, or was accepted since. */
async function provedAgain(worked: Worked, tree: string, start: Start, assignment: Assignment) {
  const { project, task, backlog, signal } = assignment;
  const { status, verification } = worked.result;
  const accepted = await acceptedIn(tree, task, backlog);
  const wasAccepted = verification?.verdict === "needs_review" &&
    verification.tampered.some((path) => accepted.includes(path));
  const hasOtherBase = start.base !== assignment.start.base &&
    (status === "done" || status === "unverified");
  if (signal.aborted || !(worked.isStale || wasAccepted || hasOtherBase)) return worked;
  await using fresh = await checkoutWith(project, task, { base: start.base, tree }, assignment.bus);
  const known = {
    ...task,
    delivery: worked.gate && { base: start.base, commit: null, gate: worked.gate },
  };
  try {
    const verified = await proveAlone(
      known,
      fresh,
      { base: start.base, accepted, probes: true },
      assignment,
    );
    return {
      ...worked,
      proof: withoutOutput(verified.proof),
      result: judgedBy(worked.result, verified),
    };
  } catch (error) {
    // It has no check, or no change.
    if (statusOf(error) === "invalid") return { ...worked, proof: undefined };
    throw error;
  }
}

export function markedIn(git: Git, tree: string, paths: readonly string[]): string[] {
  if (paths.length === 0) return [];
  const listing = git.ask([
    "--literal-pathspecs",
    "grep",
    "-lzE",
    CONFLICT_MARK,
    tree,
    "--",
    ...paths,
  ], gitTop(git));
  return listing?.split("\0").filter(Boolean).map((name) => name.slice(tree.length + 1)) ?? [];
}

export async function resolutionOf(
  git: Git,
  { earlier, conflicts }: Start,
  tree: string,
): Promise<Delivery["resolution"]> {
  if (!earlier || conflicts.length === 0) return undefined;
  const diff = await git.text(["diff-tree", "-r", "--patch", earlier, tree]);
  return { files: conflicts, diff: diff.slice(0, LONGEST_RESOLUTION) };
}

/** Stores a try's files, and settles its result. */
export async function conclude(
  worked: Worked,
  checkout: IsolatedCheckout,
  assignment: Assignment,
): Promise<Attempt> {
  const { project: { git, places }, task, backlog } = assignment;
  const staged = await checkout.files.stage(backlog.masker);
  const { tree } = staged;
  const start = await startAfterMerges(checkout, assignment);
  const changed = await pathsBetween(git, start.base, tree);
  keepInstalled(
    places,
    task.id,
    checkout.top,
    changed.map((path) => relative(checkout.origin, join(git.workspace, path))),
    worked.readyAt,
  );

  const proved = await provedAgain(worked, tree, start, assignment);
  const fault = faultOfStaging(staged, worked, changed.length > 0, task.request.task);
  const judged = fault ? needingReview(proved, fault) : proved;
  const counts = task.request.attempts
    ? await git.text(["diff-tree", "-r", "--shortstat", start.base, tree])
    : "";
  const lines = [...counts.matchAll(/\d+/g)].reduce((sum, [amount]) => sum + Number(amount), 0);
  const leftOut = [...staged.refused.keys(), ...staged.ignored];
  return {
    ...judged,
    result: { ...judged.result, changed },
    checkout,
    start,
    tree,
    leftOut,
    lines,
  };
}
