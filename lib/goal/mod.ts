export { checkDefinition } from "./check_definition.ts";
export { compileGoal, NO_CHECK } from "./compile.ts";
export { DriftDetector } from "./drift.ts";
export { describeGoal, updatePlan } from "./plan.ts";
export { findTampering, type Tampering } from "./tampering.ts";
