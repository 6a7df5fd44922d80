export { changeSince, sessionChange } from "./change.ts";
export { Prover, type ShownProof } from "./prover.ts";
export type { FileQuestion } from "./request.ts";
export { allNames, failuresOf, namesWith, passes, passesOf } from "./results.ts";
export type { ShownRun } from "./runs/checker.ts";
export {
  escaped,
  firstOf,
  inCode,
  listsOf,
  markdownOf,
  summaryOfProof,
  verificationOf,
} from "./wording.ts";
