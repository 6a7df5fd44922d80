export { Executor, type ExecutorParts } from "./executor.ts";
export { type FactSources, gatherFacts } from "./facts.ts";
export type { Caller } from "./parts.ts";
export { validate } from "./calls.ts";
export { lastCheck } from "./last_check.ts";
