export type { Confinement, Guarded } from "./confinement.ts";
export { findDenials, variablesIn } from "./denials.ts";
export type { Running } from "./process.ts";
export { runRelay } from "./relay.ts";
export { Sandbox } from "./sandbox.ts";
