export type { PlanInput } from "./plan.ts";
export { sessionTools, workspaceTools } from "./table.ts";
