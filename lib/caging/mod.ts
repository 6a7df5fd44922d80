export { CAGES, judge, type Judgement, type Objection, USERS_CAGES } from "./engine.ts";
export { analyse, parseOnly } from "./shell/analyse.ts";
export type { Analysis, GitRisk, Target } from "./shell/effects.ts";
export { quote } from "./shell/rules.ts";
