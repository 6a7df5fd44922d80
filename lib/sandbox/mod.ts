export type { Confinement, GitCall, GitDesk, Guarded, View, Visit } from "./confinement.ts";
export { type Denial, findDenials, variablesIn } from "./denials.ts";
export { isForTools } from "./environment.ts";
export { foreignOwner } from "./owner.ts";
export type { Running } from "./process.ts";
export { Sandbox } from "./sandbox.ts";
