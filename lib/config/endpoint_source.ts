// A key belongs to the endpoint that its own source names, and goes to no other.
import { PRESETS } from "../model/mod.ts";

export type SettingValues = Map<string, { value: unknown; source: string }>;

const OF_THE_ADDRESS = ["api_key", "headers"];
const OF_THE_VENDOR = ["base_url", "model", "context_window", "protocol", "fallback", "escalate"];

function endpointIn(values: SettingValues): { name?: unknown; url?: unknown } {
  const [name, url] = ["name", "base_url"].map((key) => values.get(`provider.${key}`)?.value);
  const ofUrl = Object.keys(PRESETS).find((preset) => PRESETS[preset]?.url === url);
  return { name: name ?? ofUrl, url: url ?? PRESETS[String(name)]?.url };
}

/** Takes from one source a key that has no endpoint beside it. Returns where it was. */
export function dropStrayKey(layer: SettingValues): string | undefined {
  const { source } = layer.get("provider.api_key") ?? {};
  if (!source || layer.has("provider.name") || layer.has("provider.base_url")) return undefined;
  layer.delete("provider.api_key");
  return source;
}

/** Puts one source's values over the others. If it names another endpoint, theirs goes whole. */
export function overlay(values: SettingValues, layer: SettingValues): void {
  const earlier = endpointIn(values);
  const [name, url] = ["name", "base_url"].map((key) => layer.get(`provider.${key}`)?.value);
  const hasOne = earlier.name !== undefined || earlier.url !== undefined;
  const isOtherVendor = hasOne && name !== undefined && name !== earlier.name;
  const isOtherAddress = isOtherVendor || (url !== undefined && url !== earlier.url);
  const dropped = [...isOtherVendor ? OF_THE_VENDOR : [], ...isOtherAddress ? OF_THE_ADDRESS : []];
  for (const key of hasOne ? dropped : []) values.delete(`provider.${key}`);
  for (const entry of layer) values.set(...entry);
}
