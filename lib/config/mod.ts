export { addGrant, addRule, type Constitution, CONSTITUTION_TEMPLATE, loadConstitution } from "./constitution.ts";
export { type Endpoint, NO_PROVIDER, resolveEndpoint } from "./endpoint.ts";
export { findPlaces, type Places, prepareStores, STORE_NAMES, storeFolder } from "./places.ts";
export { PRESETS } from "./presets.ts";
export {
  type Flags,
  type LoadedSettings,
  loadSettings,
  setSetting,
  trustedSettings,
  unsetSetting,
} from "./settings.ts";
export { programFiles } from "./programs.ts";
export type { Settings } from "./settings_schema.ts";
export { tomlText } from "./toml.ts";
export { Trust } from "./trust.ts";
export { type ExtensionFolder, findExtensions, foldersWith, programPaths, trustedExtensions } from "./extensions.ts";
