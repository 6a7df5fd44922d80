export { addGrant, addRule, type Constitution, CONSTITUTION_TEMPLATE, loadConstitution } from "./constitution.ts";
export { type Endpoint, NO_PROVIDER, resolveEndpoint } from "./endpoint.ts";
export { findPlaces, type Places, prepareStores, STORE_NAMES, storeFolder } from "./places.ts";
export { type Preset, PRESETS, type Quirks } from "./presets.ts";
export { type Flags, type LoadedSettings, loadSettings, setSetting, trustedSettings } from "./settings.ts";
export { programFiles } from "./programs.ts";
export type { Settings } from "./settings_schema.ts";
export { parseToml, tomlText } from "./toml.ts";
export { Trust } from "./trust.ts";
