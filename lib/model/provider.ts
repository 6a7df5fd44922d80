import type { Usage } from "../base/mod.ts";
import type { AssistantMessage, Message, ToolSchema } from "./message.ts";
import type { Billing, Prices } from "./prices.ts";

export interface ModelRequest {
  /** Who is calling: `main`, a role, or `summary`. */
  agent: string;
  /** Tells the sub-agents of one role apart. */
  subAgent?: string;
  system: string;
  messages: readonly Message[];
  tools: readonly ToolSchema[];
  /** Groups the requests that share a prefix. */
  cacheKey?: string;
}

export interface Reply extends Omit<AssistantMessage, "role"> {
  /** The output limit ended it, so its calls may be incomplete and must not run. */
  cut?: boolean;
  /** Why it ended, where that is no reason that Terra knows as success. It must not be used. */
  oddEnding?: string;
  /** Absent when the endpoint reported none. */
  usage?: Usage;
  billing?: Billing;
}

export interface CallOptions {
  signal: AbortSignal;
  /** In place of the endpoint's own number, for a caller that does the waiting itself. */
  retries?: number;
  onText(delta: string): void;
  /** Set if the user wants to see the reasoning, which some vendors then have to be asked for. */
  onThinking?(delta: string): void;
  /** Something that the user should know, such as a retry. Text streamed before it is void. */
  onNotice(text: string): void;
}

export interface Provider {
  readonly model: string;
  /** In tokens, as far as the provider knows. See `windowOf`. */
  readonly window: number;
  /** What to tell a user whose prompt this endpoint silently cut. */
  readonly truncationRemedy?: string;
  readonly prices?: Prices;
  complete(request: ModelRequest, options: CallOptions): Promise<Reply>;
}

const refusedSizes = new WeakMap<Provider, number>();

/** The window to go by. An endpoint may refuse less than it is said to take, and name no figure. */
export const windowOf = (provider: Provider): number =>
  Math.min(provider.window, refusedSizes.get(provider) ?? Infinity);

export function lowerWindow(provider: Provider, tokens: number): void {
  refusedSizes.set(provider, Math.min(windowOf(provider), tokens));
}
