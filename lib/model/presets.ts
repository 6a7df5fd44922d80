import type { Quirks } from "./endpoint.ts";
import type { ProtocolName } from "./protocols/table.ts";
import type { Prices } from "./provider.ts";

interface ModelFacts {
  window: number;
  maxOutput?: number;
  /** In US dollars, as of December 2026. */
  prices?: Prices;
  blind?: boolean;
}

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

const qwen = {
  model: "qwen-plus",
  keyVariable: "DASHSCOPE_API_KEY",
  window: 131_072,
  quirks: { effortStyle: "dashscope" as const },
  models: {
    "qwen-plus": { window: 1_000_000, maxOutput: 32_768, blind: true },
    "qwen3.8-flash": { window: 1_000_000, maxOutput: 131_072 },
    "qwen3.8-max": { window: 1_000_000, maxOutput: 131_072 },
  },
};
const deepseekFlash = {
  window: 1_000_000,
  maxOutput: 384_000,
  prices: { input: 0.3, cached: 0.006, output: 1.2 },
};

export const PRESETS: Record<string, Preset> = {
  "dashscope": { url: "https://dashscope.aliyuncs.com/compatible-mode/v1", ...qwen },
  "dashscope-intl": { url: "https://dashscope-intl.aliyuncs.com/compatible-mode/v1", ...qwen },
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
        prices: { input: 2, cached: 0.1, output: 10 },
      },
      "gpt-5.4": {
        window: 272_000,
        maxOutput: 128_000,
        prices: { input: 2.5, cached: 0.25, output: 15 },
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
    models: {
      "claude-sonnet-5-6": { window: 1_000_000, maxOutput: 128_000 },
      "claude-sonnet-4-6": {
        window: 1_000_000,
        maxOutput: 128_000,
        prices: { input: 3, cached: 0.3, output: 15 },
      },
    },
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
        prices: { input: 1.5, cached: 0.15, output: 9 },
      },
    },
  },
  "openrouter": {
    url: "https://openrouter.ai/api/v1",
    model: "openrouter/auto",
    keyVariable: "OPENROUTER_API_KEY",
    window: 131_072,
    quirks: { effortStyle: "openrouter", cacheMarkers: /^(anthropic|qwen|alibaba)\// },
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
  Object.values(PRESETS).some(({ keyVariable }) => keyVariable === variable);
