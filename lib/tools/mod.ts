export { PATH_ALIASES, renaming } from "./aliases.ts";
export type { PlanInput } from "./plan.ts";
export { sessionTools, workspaceTools } from "./table.ts";
