export { lastChangingTurn, namedSession, withHistory } from "./history.ts";
export type { ProcessOptions, ProjectOptions, TerraOptions } from "./options.ts";
export { openProject, Repository } from "./repository.ts";
export {
  executorAlone,
  maskerFor,
  openWorkplace,
  proverAlone,
  proverIn,
  type Workplace,
} from "./workplace.ts";
