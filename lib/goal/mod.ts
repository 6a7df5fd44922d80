export type { ClaimParts } from "./claims.ts";
export { GoalMode } from "./goal_mode.ts";
export { MODULES } from "./intelligence.ts";
export { describeGoal, describePlan } from "./plan.ts";
export { GoalState } from "./state.ts";
