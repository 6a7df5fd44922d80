// The SDK for extensions and connectors, exported as `terra-agent/sdk`. All of it is a promise.
export { type ChatHost, type Connector, runConnector } from "./connector.ts";
export { Extension } from "./extension.ts";
export { SealedState } from "./state.ts";
