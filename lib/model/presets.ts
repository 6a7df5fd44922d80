import type { Quirks } from "./endpoint.ts";
import type { ProtocolName } from "./protocols/table.ts";

interface Preset {
  url: string;
  /** Absent where only the user knows which model the server has. */
  model?: string;
  keyVariable?: string;
  window: number;
  protocol?: ProtocolName;
  quirks?: Quirks;
}

const qwen = { model: "qwen-plus", keyVariable: "DASHSCOPE_API_KEY", window: 131_072 };

export const PRESETS: Record<string, Preset> = {
  "dashscope": { url: "https://dashscope.aliyuncs.com/compatible-mode/v1", ...qwen },
  "dashscope-intl": { url: "https://dashscope-intl.aliyuncs.com/compatible-mode/v1", ...qwen },
  "openai": {
    url: "https://api.openai.com/v1",
    model: "gpt-5.4",
    keyVariable: "OPENAI_API_KEY",
    window: 272_000,
    quirks: { outputCapField: "max_completion_tokens", cacheKey: true },
  },
  "deepseek": {
    url: "https://api.deepseek.com/v1",
    model: "deepseek-v4-flash",
    keyVariable: "DEEPSEEK_API_KEY",
    window: 131_072,
    quirks: { reasoningField: "reasoning_content" },
  },
  "anthropic": {
    url: "https://api.anthropic.com",
    model: "claude-sonnet-4-6",
    keyVariable: "ANTHROPIC_API_KEY",
    window: 200_000,
    protocol: "anthropic",
  },
  "gemini": {
    url: "https://generativelanguage.googleapis.com/v1beta/openai",
    model: "gemini-flash-latest",
    keyVariable: "GEMINI_API_KEY",
    window: 1_000_000,
    quirks: { signedCalls: true },
  },
  "openrouter": {
    url: "https://openrouter.ai/api/v1",
    model: "openrouter/auto",
    keyVariable: "OPENROUTER_API_KEY",
    window: 131_072,
    quirks: { cacheMarkers: /^(anthropic|qwen|alibaba)\// },
  },
  "ollama": {
    url: "http://127.0.0.1:11434/v1",
    window: 32_768,
    quirks: { truncationRemedy: "Start Ollama with OLLAMA_CONTEXT_LENGTH=65536" },
  },
  "vllm": { url: "http://127.0.0.1:8000/v1", window: 32_768 },
  "llama.cpp": { url: "http://127.0.0.1:8080/v1", model: "default", window: 32_768, quirks: { windowPath: "/props" } },
  "lmstudio": { url: "http://127.0.0.1:1234/v1", window: 32_768 },
  "litellm": { url: "http://127.0.0.1:4000/v1", keyVariable: "LITELLM_API_KEY", window: 131_072 },
};
