export { mineCommit, recentCommits } from "./mine.ts";
export { Past } from "./past.ts";
export {
  type EvalResults,
  readResults,
  summaryOfTrials,
  type Trial,
  writeResults,
} from "./results.ts";
export { loadTasks } from "./tasks.ts";
export { faultOf, runTrial, type TrialPlan } from "./trial.ts";
