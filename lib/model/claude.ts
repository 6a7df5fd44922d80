import type { ModelFacts } from "./endpoint.ts";

const current = { window: 1_000_000, maxOutput: 128_000 };
const older = { window: 200_000, maxOutput: 64_000 };

const priced = (input: number, cached: number, output: number, size = current): ModelFacts => ({
  ...size,
  prices: { input, cached, output },
});

export const CLAUDE_MODELS: Record<string, ModelFacts> = {
  "claude-fable-5-2": priced(8, 0.2, 40),
  "claude-opus-5-6": priced(4, 0.2, 20),
  "claude-opus-5-5": priced(4, 0.2, 20),
  "claude-sonnet-5-6": priced(2, 0.1, 10),
  "claude-sonnet-4-6": priced(3, 0.3, 15),
  "claude-haiku-4-5": priced(1, 0.1, 5, older),
  "claude-haiku-5-5": {
    ...current,
    prices: {
      input: 0.1,
      cached: 0.01,
      output: 0.5,
      tiers: [{ above: 100_000, input: 0.5, cached: 0.05, output: 2.5 }],
    },
  },
};

/**
 * The size of a Claude that is not listed, by its generation. Thinking counts as output, so a low
 * guess cuts replies short, while a high one costs a single refused request.
 */
export function unlistedClaude(model: string): ModelFacts | undefined {
  if (/claude-[a-z]+-([5-9]|4[-.][6-9]\b)/.test(model)) return current;
  return model.includes("claude") ? older : undefined;
}
