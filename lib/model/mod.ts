export { createProvider } from "./create.ts";
export { NO_PROVIDER, resolveEndpoint } from "./endpoint.ts";
export { ProviderError } from "./http/errors.ts";
export { PRESETS } from "./presets.ts";
export type { Provider, Reply } from "./provider.ts";
