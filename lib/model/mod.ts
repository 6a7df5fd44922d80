export { createProvider } from "./create.ts";
export { adapted, type CustomProvider } from "./custom.ts";
export { ProviderError } from "./http/errors.ts";
export { PRESETS } from "./presets.ts";
export type { Provider, Reply } from "./provider.ts";
export { type Connection, Providers } from "./providers.ts";
export { NO_PROVIDER, resolveEndpoint } from "./resolve.ts";
export { type ProviderSettings, providerSettings } from "./settings.ts";
export { withoutQuery } from "./url.ts";
