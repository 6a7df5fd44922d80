export { changeSince, sessionChange } from "./change.ts";
export { Prover, type ShownProof } from "./prover.ts";
export type { FileQuestion } from "./request.ts";
export { failuresOf, passes } from "./results.ts";
export type { ShownRun } from "./runs/checker.ts";
export { escaped, firstOf, inCode, listsOf, markdownOf, summaryOfProof, verificationOf } from "./wording.ts";
