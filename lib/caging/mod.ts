export type { Action, ShellAction } from "./action.ts";
export { fetchesByName, unapprovedForNetwork } from "./cages/action_shell.ts";
export { CAGES, judge, type Judgement, type Objection, USERS_CAGES } from "./engine.ts";
export type { CommandFact, Facts, GoalFacts } from "./facts.ts";
export {
  AUTHORITIES,
  type Authority,
  type Evidence,
  type Level,
  LEVELS,
  type MemoryFacts,
  READS,
} from "./levels.ts";
export { analyse, parseOnly } from "./shell/analyse.ts";
export type { Analysis, GitRisk, Target } from "./shell/effects.ts";
export {
  faultOfGitLine,
  type GitLine,
  isHarmlessSetting,
  needsPrivilege,
  operandsOf,
  parseGitLine,
  readsInput,
} from "./shell/git_writes.ts";
export { matchesRule, quote } from "./shell/rules.ts";
export { type Ask, ask, block, type Cage, pass, type Verdict, warn } from "./verdict.ts";
