import { invalid, isLoopback } from "../base/mod.ts";
import type { Endpoint } from "./endpoint.ts";
import { PRESETS } from "./presets.ts";
import type { ProtocolName } from "./protocols/table.ts";
import type { ProviderSettings } from "./settings.ts";
import { withoutQuery, withPath } from "./url.ts";

export interface ResolvedEndpoint extends Endpoint {
  protocol: ProtocolName | "dry-run";
}

export const NO_PROVIDER =
  "No provider is set up. Set TERRA_PROVIDER_API_KEY (with TERRA_PROVIDER_BASE_URL and " +
  "TERRA_PROVIDER_MODEL), or a vendor's key such as OPENAI_API_KEY, or pass --provider ollama --model NAME, " +
  "or run `terra` for a picker. To try Terra offline: terra demo, or --provider dry-run.";

/** People paste the whole endpoint as the base. */
const bare = (url: string) =>
  withPath(url, (path) => path.replace(/\/(chat\/completions|responses)$/, ""));
/** OpenAI's models that take no tools over Chat Completions. */
const NEEDS_RESPONSES = /^gpt-(5\.[6-9]|[6-9])/;

function presetName({ name, base_url, api_key }: ProviderSettings, env: NodeJS.ProcessEnv): string {
  if (name) return name;
  const rows = Object.entries(PRESETS);
  if (base_url) return rows.find(([, { url }]) => url === bare(base_url))?.[0] ?? "custom";
  if (api_key) return "dashscope";
  const variables = new Set(
    rows.flatMap(([, { keyVariable: key }]) => key && env[key] ? [key] : []),
  );
  if (variables.size > 1) {
    throw invalid(
      `Several provider keys are set (${[...variables].join(", ")}). Choose with --provider NAME.`,
    );
  }
  const [lone] = rows.find(([, { keyVariable }]) => variables.has(keyVariable ?? "")) ?? [];
  if (!lone) throw invalid(NO_PROVIDER);
  return lone;
}

export function resolveEndpoint(provider: ProviderSettings, env = process.env): ResolvedEndpoint {
  const name = presetName(provider, env);
  const preset = PRESETS[name];
  const common = {
    name,
    window: provider.context_window ?? preset?.window ?? 131_072,
    quirks: preset?.quirks ?? {},
    idleSeconds: provider.idle_timeout_s,
    retries: provider.max_retries,
    maxOutput: provider.max_output_tokens,
    effort: provider.effort,
  };
  if (name === "dry-run") return { ...common, protocol: "dry-run", url: "", model: "dry-run" };
  const url = bare(provider.base_url ?? preset?.url ?? "");
  const model = provider.model ?? (preset ? preset.model : "qwen-plus");
  if (!model) {
    throw invalid(`${name} needs a model. Pass --model NAME, or set TERRA_PROVIDER_MODEL.`);
  }
  // A vendor's key goes to that vendor alone.
  const ownVariable = url === preset?.url ? preset.keyVariable : undefined;
  const key = provider.api_key ?? (ownVariable && env[ownVariable]?.trim() || undefined);
  if (!key && !isLoopback(url)) {
    throw invalid(
      `No key for ${withoutQuery(url)}. Set TERRA_PROVIDER_API_KEY${
        ownVariable ? ` or ${ownVariable}` : ""
      }.`,
    );
  }
  if (key && /[^!-~]/.test(key)) {
    throw invalid("The provider's key has a space or an odd character. Copy it again.");
  }
  const facts = preset?.models && Object.hasOwn(preset.models, model)
    ? preset.models[model]
    : undefined;
  // A gateway that was set up for an older model may speak only chat.
  const staysOnChat = preset?.protocol === "responses" && url !== preset.url &&
    !NEEDS_RESPONSES.test(model);
  return {
    ...common,
    protocol: provider.protocol ?? (staysOnChat ? "chat" : preset?.protocol ?? "chat"),
    fixedProtocol: provider.protocol !== undefined,
    fixedWindow: provider.context_window !== undefined,
    window: provider.context_window ?? facts?.window ?? common.window,
    maxOutput: common.maxOutput ?? facts?.maxOutput,
    prices: facts?.prices,
    blind: facts?.blind,
    url,
    model,
    key,
  };
}
