import type { Protocol } from "./protocol.ts";

/** Each loads on its first request. */
export const PROTOCOLS = {
  chat: async () => (await import("./chat.ts")).chat,
  responses: async () => (await import("./responses.ts")).responses,
  anthropic: async () => (await import("./anthropic.ts")).anthropic,
} satisfies Record<string, () => Promise<Protocol>>;

export type ProtocolName = keyof typeof PROTOCOLS;
