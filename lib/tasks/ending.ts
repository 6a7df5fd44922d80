import { clip, count } from "../base/mod.ts";
import { summaryOfProof } from "../proof/mod.ts";
import type { Outcome } from "./task.ts";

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
