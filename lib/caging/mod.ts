export { CAGES, judge, type Judgement, type Objection } from "./engine.ts";
export { runsUnasked } from "./command_rules.ts";
