export { runCheck } from "./check.ts";
export { runnersOf, suspects } from "./verifier.ts";
