import { clip, count, listed } from "../../lib/base/mod.ts";
import {
  escaped,
  firstOf,
  inCode,
  inProse,
  markdownOf,
  summaryOfProof,
  textOfProof,
} from "../../lib/proof/mod.ts";
import { type Outcome, type Overview, stateOf, type Task, titleOf } from "../../lib/tasks/mod.ts";

/** One word for a list. */
export function standingOf(
  { task: { status, result, request }, merged, reverted }: Overview,
): string {
  if (merged) return "merged";
  if (reverted) return "reverted";
  if (status === "queued" && request.after) return `after ${request.after}`;
  const verdict = result?.verification?.verdict;
  return verdict && (status === "done" || status === "unverified") ? verdict : status;
}

/** How a task ended, in a line. */
export function endingOf({ result, delivery }: Outcome): string {
  const { status, questions, refused, error, changed } = result;
  if (status === "needs_input") {
    return `needs input: ${
      clip(
        questions.join(" ") || error ||
          (refused.findLast(({ verdict }) => verdict === "ask")?.reason ?? ""),
        300,
      )
    }`;
  }
  if (delivery?.proof && (status === "done" || status === "unverified")) {
    return clip(summaryOfProof(delivery.proof), 300);
  }
  return status === "done"
    ? `done, with no check: ${count(changed.length, "file")} changed`
    : `${status}: ${clip(error ?? "", 300)}`;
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

export function reportOf({ id, request, result, delivery, status }: Task): string {
  const ending = result ? endingOf({ result, delivery }) : status;
  const evidence = delivery?.proof
    ? markdownOf(delivery.proof, delivery.base.slice(0, 12))
    : `### Terra: ${escaped(ending)}`;
  const files = firstOf(result?.changed ?? []).shown.map((path) => `- ${inCode(path)}`).join("\n");
  const branch = delivery?.commit && `On ${inCode(delivery.branch ?? `terra/${id}`)}:\n\n${files}`;
  return [`## ${inProse(titleOf(request))}`, inProse(result?.answer ?? ""), branch, evidence]
    .filter(Boolean)
    .join("\n\n");
}
