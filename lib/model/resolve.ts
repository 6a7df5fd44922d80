import { checked, httpUrl, invalid, isLoopback } from "../base/mod.ts";
import { unlistedClaude } from "./claude.ts";
import type { Endpoint } from "./endpoint.ts";
import { type Preset, PRESETS } from "./presets.ts";
import type { ProtocolName } from "./protocols/table.ts";
import type { ProviderSettings } from "./settings.ts";
import { withoutQuery, withPath } from "./url.ts";

export interface ResolvedEndpoint extends Endpoint {
  protocol: ProtocolName | "dry-run";
}

export const NO_PROVIDER =
  "No provider is set up. Set a vendor's key such as OPENAI_API_KEY, or TERRA_PROVIDER_API_KEY together with " +
  "TERRA_PROVIDER_BASE_URL and TERRA_PROVIDER_MODEL, or pass --provider ollama --model NAME, " +
  "or run `terra` for a picker. To try Terra offline: terra demo, or --provider dry-run.";

/** People paste the whole endpoint as the base. */
const bare = (url: string) =>
  withPath(url, (path) => path.replace(/\/(chat\/completions|responses)$/, ""));
/** OpenAI's models that take no tools over Chat Completions. */
const NEEDS_RESPONSES = /^gpt-(5\.[6-9]|[6-9])/;

const keyVariableOf = ({ keyVariable, tokenVariable }: Preset, env: NodeJS.ProcessEnv) =>
  [keyVariable, tokenVariable].find((name) => name && env[name]?.trim());

function presetName({ name, base_url }: ProviderSettings, env: NodeJS.ProcessEnv): string {
  if (name) return name;
  const rows = Object.entries(PRESETS);
  if (base_url) return rows.find(([, { url }]) => url === bare(base_url))?.[0] ?? "custom";
  const withKeys = rows.filter(([, preset]) => keyVariableOf(preset, env));
  const variables = new Set(withKeys.map(([, preset]) => keyVariableOf(preset, env)));
  if (variables.size > 1) {
    throw invalid(
      `Several provider keys are set (${[...variables].join(", ")}). Choose with --provider NAME.`,
    );
  }
  const [lone] = withKeys[0] ?? [];
  if (!lone) throw invalid(NO_PROVIDER);
  return lone;
}

function expanded(text: string, setting: string, env: NodeJS.ProcessEnv): string {
  const value = text.replace(/\$\{(\w+)\}/g, (_, name: string) => {
    if (env[name]?.trim()) return env[name].trim();
    throw invalid(`${setting} names the variable ${name}, which is not set. Set it.`);
  });
  if (/[^ -~]/.test(value)) throw invalid(`${setting} has an odd character. Copy it again.`);
  return value;
}

/** Where requests go, and with what. A vendor's key goes only where the vendor's own clients send it. */
function accessTo(
  provider: ProviderSettings,
  preset: Preset | undefined,
  env: NodeJS.ProcessEnv,
): Pick<Endpoint, "url" | "key" | "headers"> {
  const { urlVariable = "", url: ownUrl = "" } = preset ?? {};
  const gateway = env[urlVariable]?.trim() &&
    checked(httpUrl, env[urlVariable]?.trim(), urlVariable);
  const vendorsUrl = bare(gateway || ownUrl || provider.base_url || "");
  const url = provider.base_url || provider.api_key
    ? bare(provider.base_url ?? ownUrl)
    : vendorsUrl;
  const variable = preset && url === vendorsUrl ? keyVariableOf(preset, env) : undefined;
  const key = provider.api_key
    ? expanded(provider.api_key, "provider.api_key", env)
    : env[variable ?? ""]?.trim();
  const headers = Object.entries(provider.headers ?? {})
    .map(([name, value]) => [name.toLowerCase(), expanded(value, `provider.headers.${name}`, env)]);
  if (!key && headers.length === 0 && !isLoopback(url)) {
    const vendors = url === vendorsUrl && preset?.keyVariable ? `${preset.keyVariable}, or ` : "";
    throw invalid(
      `No key for ${
        withoutQuery(url)
      }. A key counts only beside its endpoint: set ${vendors}TERRA_PROVIDER_API_KEY with TERRA_PROVIDER_BASE_URL, or write api_key = "\${VARIABLE}" beside the endpoint in the settings.`,
    );
  }
  if (key && /[^!-~]/.test(key)) {
    throw invalid("The provider's key has a space or an odd character. Copy it again.");
  }
  const isToken = !provider.api_key && variable !== undefined && variable === preset?.tokenVariable;
  return isToken
    ? { url, headers: { authorization: `Bearer ${key}`, ...Object.fromEntries(headers) } }
    : { url, key, headers: Object.fromEntries(headers) };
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

  const model = provider.model ?? (preset ? preset.model : "qwen-plus");
  if (!model) {
    throw invalid(`${name} needs a model. Pass --model NAME, or set TERRA_PROVIDER_MODEL.`);
  }
  const { url, key, headers } = accessTo(provider, preset, env);

  // A gateway that was set up for an older model may speak only chat.
  const staysOnChat = preset?.protocol === "responses" && url !== preset.url &&
    !NEEDS_RESPONSES.test(model);
  const protocol = provider.protocol ?? (staysOnChat ? "chat" : preset?.protocol ?? "chat");
  const guessed = protocol === "anthropic" ? unlistedClaude(model) : undefined;
  const facts = preset?.models && Object.hasOwn(preset.models, model)
    ? preset.models[model]
    : guessed;
  return {
    ...common,
    protocol,
    fixedProtocol: provider.protocol !== undefined,
    fixedWindow: provider.context_window !== undefined,
    window: provider.context_window ?? facts?.window ?? common.window,
    maxOutput: common.maxOutput ?? facts?.maxOutput,
    prices: facts?.prices,
    blind: facts?.blind,
    url,
    model,
    key,
    headers,
  };
}
