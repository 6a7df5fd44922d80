import { CLAUDE_MODELS } from "./claude.ts";
import type { ModelFacts, Quirks } from "./endpoint.ts";
import type { Prices } from "./prices.ts";
import type { ProtocolName } from "./protocols/table.ts";

export interface Preset {
  url: string;
  /** Absent where only the user knows which model the server has. */
  model?: string;
  keyVariable?: string;
  /** Where the vendor's own clients send that key, if it is set. */
  urlVariable?: string;
  /** A key that goes as a bearer token, as gateways want it. */
  tokenVariable?: string;
  window: number;
  protocol?: ProtocolName;
  quirks?: Quirks;
  /** What is known of single models. Any other gets `window`, and no price. */
  models?: Record<string, ModelFacts>;
}

/** Each region has its own prices. */
const dashscope = (host: string, prices: Prices): Preset => ({
  url: `https://${host}/compatible-mode/v1`,
  model: "qwen-plus",
  keyVariable: "DASHSCOPE_API_KEY",
  window: 131_072,
  quirks: { effortStyle: "dashscope", parallelOnRequest: true },
  models: {
    "qwen-plus": { window: 1_000_000, maxOutput: 32_768, blind: true, prices },
    "qwen3.8-flash": { window: 1_000_000, maxOutput: 131_072 },
    "qwen3.8-max": { window: 1_000_000, maxOutput: 131_072 },
  },
});

const deepseekFlash = {
  window: 1_000_000,
  maxOutput: 384_000,
  prices: { input: 0.3, cached: 0.006, output: 1.2 },
};

export const PRESETS: Record<string, Preset> = {
  "dashscope": dashscope("dashscope.aliyuncs.com", {
    input: 0.115,
    cached: 0.023,
    output: 0.287,
    thinking: 1.147,
    tiers: [
      { above: 128_000, input: 0.345, cached: 0.069, output: 2.868, thinking: 3.441 },
      { above: 256_000, input: 0.689, cached: 0.1378, output: 6.881, thinking: 9.175 },
    ],
  }),
  "dashscope-intl": dashscope("dashscope-intl.aliyuncs.com", {
    input: 0.4,
    cached: 0.08,
    output: 1.2,
    thinking: 4,
    tiers: [{ above: 256_000, input: 1.2, cached: 0.24, output: 3.6, thinking: 12 }],
  }),
  "openai": {
    url: "https://api.openai.com/v1",
    model: "gpt-6.2-sol",
    protocol: "responses",
    keyVariable: "OPENAI_API_KEY",
    urlVariable: "OPENAI_BASE_URL",
    window: 272_000,
    quirks: { outputCapField: "max_completion_tokens", cacheKey: true },
    // Their windows are larger, but a request past 272,000 tokens costs double.
    models: {
      "gpt-6.2-sol": {
        window: 272_000,
        maxOutput: 128_000,
        prices: {
          input: 2,
          cached: 0.1,
          output: 10,
          tiers: [{ above: 272_000, input: 4, cached: 0.2, output: 15 }],
        },
      },
      "gpt-5.4": {
        window: 272_000,
        maxOutput: 128_000,
        prices: {
          input: 2.5,
          cached: 0.25,
          output: 15,
          tiers: [{ above: 272_000, input: 5, cached: 0.5, output: 22.5 }],
        },
      },
    },
  },
  "deepseek": {
    url: "https://api.deepseek.com/v1",
    model: "deepseek-flash",
    keyVariable: "DEEPSEEK_API_KEY",
    window: 131_072,
    quirks: { reasoningField: "reasoning_content", effortStyle: "deepseek" },
    models: { "deepseek-flash": deepseekFlash, "deepseek-v4-flash": deepseekFlash },
  },
  "anthropic": {
    url: "https://api.anthropic.com",
    model: "claude-sonnet-5-6",
    keyVariable: "ANTHROPIC_API_KEY",
    urlVariable: "ANTHROPIC_BASE_URL",
    tokenVariable: "ANTHROPIC_AUTH_TOKEN",
    window: 200_000,
    protocol: "anthropic",
    models: CLAUDE_MODELS,
  },
  "gemini": {
    url: "https://generativelanguage.googleapis.com/v1beta/openai",
    model: "gemini-flash-latest",
    keyVariable: "GEMINI_API_KEY",
    window: 1_000_000,
    quirks: { signedCalls: true, effortStyle: "gemini" },
    models: {
      "gemini-flash-latest": {
        window: 1_048_576,
        maxOutput: 65_536,
        prices: { input: 1.5, cached: 0.15, output: 7.5 },
      },
    },
  },
  "openrouter": {
    url: "https://openrouter.ai/api/v1",
    model: "openrouter/auto",
    keyVariable: "OPENROUTER_API_KEY",
    window: 131_072,
    quirks: {
      effortStyle: "openrouter",
      // An alias, such as that of the latest Sonnet, begins with a tilde.
      cacheMarkers: /^~?(anthropic|qwen|alibaba)\//,
      reportsCost: true,
    },
  },
  "ollama": {
    url: "http://127.0.0.1:11434/v1",
    window: 32_768,
    quirks: {
      effortStyle: "ollama",
      truncationRemedy: "Start Ollama with OLLAMA_CONTEXT_LENGTH=65536",
    },
  },
  "vllm": { url: "http://127.0.0.1:8000/v1", window: 32_768 },
  "llama.cpp": {
    url: "http://127.0.0.1:8080/v1",
    model: "default",
    window: 32_768,
    quirks: { windowPath: "/props" },
  },
  "lmstudio": { url: "http://127.0.0.1:1234/v1", window: 32_768 },
  "litellm": { url: "http://127.0.0.1:4000/v1", keyVariable: "LITELLM_API_KEY", window: 131_072 },
};

export const isProviderKey = (variable: string): boolean =>
  Object.values(PRESETS).some(({ keyVariable, tokenVariable }) =>
    [keyVariable, tokenVariable].includes(variable)
  );
