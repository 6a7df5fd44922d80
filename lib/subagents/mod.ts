export { delegate } from "./delegate.ts";
export { guardian, review } from "./reviewer.ts";
export { Team } from "./team.ts";
