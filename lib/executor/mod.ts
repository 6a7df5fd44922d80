export { validate } from "./calls.ts";
export { Executor } from "./executor.ts";
export { type FactSources, gatherFacts } from "./facts.ts";
export { lastCheck } from "./last_check.ts";
export type { Caller, ExecutorParts } from "./parts.ts";
