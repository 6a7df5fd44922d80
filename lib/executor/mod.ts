export { validate } from "./calls.ts";
export type { Caller, Door, ReviewedCall, Reviewer } from "./door.ts";
export { Executor, type ExecutorParts } from "./executor.ts";
export { type FactSources, gatherFacts } from "./facts.ts";
export type { Launch } from "./launch.ts";
export type { OutputWatcher } from "./processes.ts";
