export type { AgentFile } from "./agent_files.ts";
export {
  addGrant,
  addRule,
  defaultLimits,
  loadConstitution,
  standingGrants,
  withRulesOf,
} from "./constitution.ts";
export {
  type CommandRule,
  type Constitution,
  CONSTITUTION_TEMPLATE,
} from "./constitution_schema.ts";
export { hostIn, matchesDomain } from "./domains.ts";
export { type ExtensionFolder, foldersWith } from "./extensions.ts";
export {
  areHosts,
  describeGrant,
  type Grant,
  granted,
  opensNetwork,
  PUBLIC_HOSTS,
} from "./grants.ts";
export { withVariables } from "./mcp_json.ts";
export { withItsToolchain } from "./paths/openings.ts";
export { CACHES, TOOL_SETTINGS } from "./paths/known.ts";
export { type Guard, isVisible, type PathFact } from "./paths/path_fact.ts";
export { type LivePolicy, PathPolicy } from "./paths/policy.ts";
export { realPath } from "./paths/real_path.ts";
export { holdsCredentials, TOOLS_OWN_FILE } from "./paths/secret_files.ts";
export { locatesTools } from "./paths/variables.ts";
export { APPROVAL_MODES, type ApprovalMode, Permissions } from "./permissions.ts";
export { findPlaces, type Isolation, type Places, ruleFile } from "./places.ts";
export { loadRules, type RuleOptions, type Rules } from "./rules.ts";
export { addDomain, type Flags, loadSettings, setSetting, unsetSetting } from "./settings.ts";
export type { McpSettings, Settings } from "./settings_schema.ts";
export { isWritable, prepareStores, STORE_NAMES, storeFolder, storeOwner } from "./stores.ts";
export { tomlText } from "./toml.ts";
export { Trust } from "./trust.ts";
export { trustItems } from "./trust_items.ts";
export { pointerIn, topAbove } from "./worktrees.ts";
