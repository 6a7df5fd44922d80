export { pathsOf, type ProposedChange, sessionChange, textIn } from "./change.ts";
export type { ShownProof } from "./combine.ts";
export {
  checksFor,
  checksGiven,
  describeCheck,
  describeGate,
  HOW_TO_NAME_A_CHECK,
  projectGate,
  sealed,
  settleGate,
} from "./gate.ts";
export { changeSince } from "./git_change.ts";
export type { StartSharer } from "./hearings.ts";
export { Prover } from "./prover.ts";
export type { FileQuestion, ProofRequest } from "./request.ts";
export { allNames, describeRun, failuresOf, namesWith, passes, passesOf } from "./results.ts";
export { Checker, type ShownRun } from "./runs/checker.ts";
export { mixtureOf } from "./runs/mixture.ts";
export {
  firstOf,
  inCode,
  inFence,
  inProse,
  markdownOf,
  summaryOfProof,
  textOfProof,
  untestedLines,
  verdictLine,
  verificationOf,
} from "./wording.ts";
