export { createProvider } from "./create.ts";
export { ProviderError } from "./errors.ts";
export type { CallOptions, ModelRequest, Provider, Reply } from "./provider.ts";
