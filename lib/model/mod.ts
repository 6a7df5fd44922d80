export { createProvider } from "./create.ts";
export { type Effort, EFFORTS } from "./effort.ts";
export { ProviderError } from "./http/errors.ts";
export { imageFrom, imageTypeOf } from "./image.ts";
export {
  type AssistantMessage,
  blocksOfType,
  type Image,
  type Message,
  reasoningBlocks,
  textBlocks,
  textOf,
  type ToolCall,
  type ToolSchema,
  unsealed,
  withoutImages,
  withText,
} from "./message.ts";
export { Patience } from "./patience.ts";
export { isProviderKey, PRESETS } from "./presets.ts";
export { type Billing, costOfRequest } from "./prices.ts";
export { isModelRefusal } from "./protocols/endings.ts";
export { lowerWindow, type Provider, type Reply, windowOf } from "./provider.ts";
export { type Connection, type Connector, Providers } from "./providers.ts";
export { NO_PROVIDER, resolveEndpoint } from "./resolve.ts";
export { type ProviderSettings, providerSettings } from "./settings.ts";
export { withoutQuery, withPath } from "./url.ts";
