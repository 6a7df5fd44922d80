import type { Usage } from "../base/mod.ts";

/** For a million tokens. */
export interface Rates {
  input?: number;
  cached?: number;
  output?: number;
  /** For all the output of a reply that has thinking, where that costs more. */
  thinking?: number;
}

export interface Prices extends Rates {
  /** Rising. A request whose prompt is `above` a size is charged whole at that tier's rates. */
  tiers?: (Rates & { above: number })[];
}

/** What decides a reply's cost, beside its usage. */
export interface Billing {
  /** The part of the input that was written to the cache. */
  cacheWrites?: number;
  hasThinking?: boolean;
  /** In US dollars, from an endpoint that reports it. */
  cost?: number;
}

/** Anthropic, OpenAI and Alibaba all charge this, against the price of input. */
const CACHE_WRITE_FACTOR = 1.25;

function ratesFor({ input }: Usage, known: Prices | undefined, own: Rates): Rates {
  const tier = known?.tiers?.findLast(({ above }) => input > above);
  return {
    ...tier ?? known,
    // The user's prices may be in another currency, so none that depends on them is kept.
    ...(own.input !== undefined && { cached: own.input }),
    ...(own.output !== undefined && { thinking: own.output }),
    ...own,
  };
}

/** The user's `own` rates come first. `undefined` if nothing says what the request cost. */
export function costOfRequest(
  usage: Usage,
  { cacheWrites = 0, hasThinking, cost }: Billing,
  known: Prices | undefined,
  own: Rates,
): number | undefined {
  const { input, output, cached, thinking } = ratesFor(usage, known, own);
  if (input === undefined || output === undefined) return cost;
  const fresh = Math.max(0, usage.input - usage.cached - cacheWrites);
  const ofPrompt = (fresh + cacheWrites * CACHE_WRITE_FACTOR) * input +
    usage.cached * (cached ?? input);
  const ofReply = usage.output * (hasThinking ? thinking ?? output : output);
  return (ofPrompt + ofReply) / 1e6;
}
