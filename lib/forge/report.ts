import { firstOf, inCode, inProse, markdownOf } from "../proof/mod.ts";
import { endingOf, stateOf, type Task, titleOf } from "../tasks/mod.ts";
import type { CommitStatus, PullText } from "./forge.ts";
import { withMarker } from "./text/markers.ts";
import { safeMarkdown, safeTitle } from "./text/safe_markdown.ts";

export const PROOF_STATUS = "terra/proof";
/** GitHub takes 65,536 characters, and a report has two parts. */
const LONGEST_PART = 30_000;

/** Safe, and short enough to send. */
export function fitted(markdown: string): string {
  const safe = safeMarkdown(markdown);
  if (safe.length <= LONGEST_PART) return safe;
  const lineEnd = safe.lastIndexOf("\n", LONGEST_PART);
  // Writing it anew closes a block of code that the cut left open.
  const start = safeMarkdown(safe.slice(0, lineEnd > 0 ? lineEnd : LONGEST_PART));
  return `${start}\n\n*The rest was cut, to fit.*`;
}

/** The model's words, which cannot pass for Terra's verdict. */
const modelsWords = (markdown: string): string =>
  fitted(markdown).replace(/^#+ (?=\W*Terra\b)/gim, "");

const endingOfTask = ({ result, delivery, status }: Task) =>
  result ? endingOf({ result, delivery }) : status;

function evidenceOf(task: Task): string {
  const { delivery, status } = task;
  const hasVerdict = status === "done" || status === "unverified";
  if (delivery?.proof && hasVerdict) {
    return fitted(markdownOf(delivery.proof, delivery.base.slice(0, 12)));
  }
  return fitted(`### Terra: not proved\n\n${inProse(endingOfTask(task))}`);
}

/** For `tasks show --markdown`. */
export function reportOf(task: Task): string {
  const { request, result } = task;
  const { branch } = stateOf(task);
  const files = firstOf(result?.changed ?? []).shown.map((path) => `- ${inCode(path)}`);
  return [
    safeMarkdown(`## ${inProse(titleOf(request))}`),
    modelsWords(result?.answer ?? ""),
    branch && `On ${inCode(branch)}:\n\n${files.join("\n")}`,
    evidenceOf(task),
  ].filter(Boolean).join("\n\n");
}

/** `tip` is what the branch has, which may be more than Terra proved. */
export function pullTextOf(task: Task, tip: string): PullText {
  const { id, request, result, delivery, status } = task;
  const proved = delivery?.commit ?? tip;
  const footer = [
    `Terra's task ${inCode(id)}, as of ${proved.slice(0, 12)}.`,
    proved !== tip && "**A person has changed the branch since, and this does not cover that.**",
    "A review by someone with write access sends it back to work.",
  ];
  const parts = [
    modelsWords(result?.answer ?? ""),
    request.issue && `Closes #${request.issue.number}.`,
    evidenceOf(task),
    "---",
    footer.filter(Boolean).join(" "),
  ];
  return {
    title: safeTitle(delivery?.message?.split("\n")[0] ?? titleOf(request)),
    body: withMarker(id, parts.filter(Boolean).join("\n\n")),
    draft: status !== "done",
  };
}

/** Where no check could be run, nothing has passed and nothing has failed. */
export function statusOfTask(task: Task, url: string): CommitStatus {
  const passed = task.delivery?.proof ? "success" : "pending";
  const state = task.status === "done" ? passed : "failure";
  return { name: PROOF_STATUS, state, description: endingOfTask(task), url };
}

export const failedToUpdate = ({ request: { again }, delivery }: Task): boolean =>
  Boolean(again?.onto && !again.joins && delivery?.base !== again.onto);

/** What Terra says where a try has brought no new commit. */
export function replyOf(task: Task): string {
  const { result, delivery, status } = task;
  const goesOn = "A reply here from someone with write access";
  if (failedToUpdate(task)) {
    return "Terra could not bring this up to date with its base. Please resolve the conflict by hand.";
  }
  if (result && result.questions.length > 0) {
    return `Terra needs an answer to go on:\n\n${
      modelsWords(result.questions.join("\n\n"))
    }\n\n${goesOn} is the answer.`;
  }
  const ending = status !== "done" && fitted(inProse(`It ended as ${endingOfTask(task)}`));
  const next = `${
    delivery?.commit && status !== "needs_input" ? "A review" : goesOn
  } sends it back to work.`;
  return [modelsWords(result?.answer ?? ""), ending, `Terra has pushed no change. ${next}`].filter(
    Boolean,
  ).join("\n\n");
}
