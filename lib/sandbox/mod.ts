export { type Confinement, granted, type Guarded, type View } from "./confinement.ts";
export { type Denial, findDenials, variablesIn } from "./denials.ts";
export type { Running } from "./process.ts";
export { runRelay } from "./relay.ts";
export { Sandbox } from "./sandbox.ts";
