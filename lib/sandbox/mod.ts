export {
  type Confinement,
  type GitCall,
  type GitDesk,
  granted,
  type Guarded,
  type View,
  type Visit,
} from "./confinement.ts";
export { type Denial, findDenials, variablesIn } from "./denials.ts";
export { isForTools } from "./environment.ts";
export type { Running } from "./process.ts";
export { Sandbox } from "./sandbox.ts";
