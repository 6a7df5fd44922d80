import { count, listed } from "../../lib/base/mod.ts";
import { textOfProof } from "../../lib/proof/mod.ts";
import { endingOf, type Overview, stateOf, type Task } from "../../lib/tasks/mod.ts";

/** One word for a list. */
export function standingOf(
  { task: { status, result, request }, merged, reverted, published }: Overview,
): string {
  if (merged) return "merged";
  if (reverted) return "reverted";
  if (published.ended) return published.ended;
  if (status === "queued" && request.after) return `after ${request.after}`;
  const verdict = result?.verification?.verdict;
  return verdict && (status === "done" || status === "unverified") ? verdict : status;
}

export function nextStep(
  { id, status, delivery, request }: Task,
  conflicts: readonly string[] = [],
): string | undefined {
  if (status === "queued") {
    return request.after ? `terra tasks show ${request.after}` : "terra work";
  }
  if (status === "running") return `terra tasks watch ${id}`;
  if (status === "done") {
    return delivery?.commit
      ? `terra tasks merge ${conflicts.length > 0 ? "--resolve " : ""}${id}`
      : undefined;
  }
  if (status === "unverified" && delivery?.proof?.verdict === "needs_review") {
    return `terra tasks accept ${id}`;
  }
  return `terra tasks retry ${id} ${status === "needs_input" ? '"ANSWER"' : "[WORDS]"}`;
}

/** What was done, and the evidence, for a person who is to decide on it. */
export function accountOf(
  { task: { result, delivery, status }, size, conflicts, reverted }: Overview,
): string {
  if (!result) return status;
  const hasVerdict = delivery?.proof && (status === "done" || status === "unverified");
  return [
    status !== "needs_input" && result.answer.trim() && `${result.answer.trim()}\n`,
    hasVerdict && delivery.proof ? textOfProof(delivery.proof) : endingOf({ result, delivery }),
    size &&
    `${count(size.files, "file")}, +${size.added} -${size.removed}: ${listed(result.changed, 20)}`,
    conflicts.length > 0 && `It conflicts with this branch in ${listed(conflicts)}.`,
    reverted && "It was merged, and that was reverted.",
  ].filter(Boolean).join("\n");
}

/** `kept` are the places of work that is not on its branch. */
export function detailsOf(overview: Overview, kept: readonly string[]): string {
  const { task, merged, conflicts, task: { request, result, delivery, status } } = overview;
  const rows = {
    task: request.task,
    status: result ? endingOf({ result, delivery }) : status,
    after: request.after,
    issue: request.issue?.url,
    "pull request": overview.published.pull?.url,
    branch: delivery?.commit && `${stateOf(task).branch}${merged ? " (merged)" : ""}`,
    kept: kept.join(", "),
    check: result?.verification?.command ?? request.check,
    session: result?.session,
    next: !merged && nextStep(task, conflicts),
  };
  const lines = Object.entries(rows).filter(([, value]) => value).map(([name, value]) =>
    `${name}: ${value}`
  );
  return [...lines, ...delivery?.commit || result?.answer ? ["", accountOf(overview)] : []].join(
    "\n",
  );
}
