export { sessionRows } from "./commands/conversation.ts";
export { builtInCommands } from "./commands/table.ts";
export { isCommandLine, type TypedLine } from "./dispatch.ts";
export { type Frontend, type Output, yesOrNo } from "./frontend.ts";
export { memoryOf, withMemory } from "./open_memory.ts";
export type { SendOptions, SessionOptions, SessionStart } from "./options.ts";
export { Session } from "./session.ts";
export { lacksProvider, lookAt, providerChoices, saveProvider } from "./setup.ts";
export { checkPrices, Terra } from "./terra.ts";
