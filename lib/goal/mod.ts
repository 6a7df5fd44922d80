export { GoalMode, type GoalOptions } from "./goal_mode.ts";
export { MODULES } from "./intelligence.ts";
export { describeGoal } from "./plan.ts";
