/** How an endpoint differs from OpenAI's protocol. Adapters read these flags; nothing else names a vendor. */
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
  /** A path beside `/v1` that reports the real window. */
  windowPath?: string;
  /** What to tell a user whose prompt was silently cut. */
  truncationRemedy?: string;
}

interface Preset {
  url: string;
  /** Absent where only the user knows which model the server has. */
  model?: string;
  keyVariable?: string;
  window: number;
  protocol?: "anthropic";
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
