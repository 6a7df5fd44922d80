export { createProvider } from "./create.ts";
export { ProviderError } from "./errors.ts";
export type { Provider, Reply } from "./provider.ts";
