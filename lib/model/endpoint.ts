import type { Effort, EffortStyle } from "./effort.ts";
import type { Prices } from "./prices.ts";

/**
 * How an endpoint differs from OpenAI's protocol. Adapters read these flags; nothing else names a
 * vendor.
 */
export interface Quirks {
  outputCapField?: "max_completion_tokens";
  /** The field in which earlier reasoning must be sent back, even when it is empty. */
  reasoningField?: "reasoning_content";
  /** Every turn of calls needs a thought signature. */
  signedCalls?: boolean;
  /** A pattern for the models whose cache works only with `cache_control` markers. */
  cacheMarkers?: RegExp;
  /** Takes `prompt_cache_key`. */
  cacheKey?: boolean;
  /** Calls one tool at a time, unless it is sent `parallel_tool_calls`. */
  parallelOnRequest?: boolean;
  /** Its usage says what a request cost, in US dollars. */
  reportsCost?: boolean;
  /** How it takes the effort, where that is not OpenAI's way. */
  effortStyle?: EffortStyle;
  /** A path beside `/v1` that reports the real window. */
  windowPath?: string;
  /** What to tell a user whose prompt was silently cut. */
  truncationRemedy?: string;
}

/** All that is needed to call a model. */
export interface Endpoint {
  name: string;
  url: string;
  model: string;
  key?: string;
  /** The user's own, for a gateway. */
  headers?: Record<string, string>;
  window: number;
  quirks: Quirks;
  idleSeconds: number;
  retries: number;
  maxOutput?: number;
  effort?: Effort;
  /** It cannot see images. */
  blind?: boolean;
  prices?: Prices;
  /** The user named the protocol, so Terra tries no other. */
  fixedProtocol?: boolean;
  /** The user named the window, so the endpoint can only lower it. */
  fixedWindow?: boolean;
}

export interface ModelFacts {
  window: number;
  maxOutput?: number;
  /** In US dollars, as of December 2026. */
  prices?: Prices;
  blind?: boolean;
}
