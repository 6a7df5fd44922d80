export { analyse, parseOnly } from "./analyse.ts";
export type { Analysis, GitRisk, Target } from "./effects.ts";
export { matchesRule, quote } from "./rules.ts";
