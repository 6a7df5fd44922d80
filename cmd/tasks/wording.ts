import { clip, count, listed } from "../../lib/base/mod.ts";
import { escaped, firstOf, inCode, markdownOf, summaryOfProof } from "../../lib/proof/mod.ts";
import { branchOf, type Outcome, type Task } from "../../lib/tasks/mod.ts";

/** One word for a list. */
export function standingOf(
  { id, status, result, request }: Task,
  merged: readonly string[],
): string {
  if (merged.includes(id)) return "merged";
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
        questions.join(" ") || (refused.findLast(({ verdict }) => verdict === "ask")?.reason ?? ""),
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

export function nextStep({ id, status, delivery }: Task): string | undefined {
  if (status === "queued") return "terra work";
  if (status === "running") return undefined;
  if (status === "done") return delivery?.commit ? `terra tasks merge ${id}` : undefined;
  return `terra tasks retry ${id} ${status === "needs_input" ? '"ANSWER"' : "[WORDS]"}`;
}

export function detailsOf(task: Task, isMerged: boolean): string {
  const { id, request, result, delivery, status } = task;
  const rows = {
    task: request.task,
    status: result ? endingOf({ result, delivery }) : status,
    after: request.after,
    branch: delivery?.commit && `${branchOf(id)}${isMerged ? " (merged)" : ""}`,
    changed: result && listed(result.changed, 50),
    check: result?.verification?.command ?? request.check,
    session: result?.session,
    next: !isMerged && nextStep(task),
  };
  const lines = Object.entries(rows).filter(([, value]) => value).map(([name, value]) =>
    `${name}: ${value}`
  );
  return [...lines, ...result?.answer && status !== "needs_input" ? ["", result.answer.trim()] : []]
    .join("\n");
}

export function reportOf({ id, request, result, delivery, status }: Task): string {
  const ending = result ? endingOf({ result, delivery }) : status;
  const evidence = delivery?.proof
    ? markdownOf(delivery.proof, delivery.base.slice(0, 12))
    : `### Terra: ${escaped(ending)}`;
  const files = firstOf(result?.changed ?? []).shown.map((path) => `- ${inCode(path)}`).join("\n");
  const branch = delivery?.commit && `On ${inCode(branchOf(id))}:\n\n${files}`;
  return [`## ${escaped(clip(request.task, 300))}`, escaped(result?.answer ?? ""), branch, evidence]
    .filter(Boolean)
    .join("\n\n");
}
