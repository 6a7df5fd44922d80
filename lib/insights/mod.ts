export { gatherInsights, type Insights } from "./insights.ts";
