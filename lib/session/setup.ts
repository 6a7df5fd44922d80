import { messageOf } from "../base/mod.ts";
import { type Places, setSetting, Trust } from "../config/mod.ts";
import { NO_PROVIDER, PRESETS } from "../model/mod.ts";

interface ProviderChoice {
  name: string;
  host: string;
  /** The default, where there is one. */
  model?: string;
  needsKey: boolean;
}

export const lacksProvider = (error: unknown): boolean => messageOf(error) === NO_PROVIDER;

export const providerChoices = (): ProviderChoice[] =>
  Object.entries(PRESETS).map(([name, { url, model, keyVariable }]) => ({
    name,
    host: new URL(url).host,
    model,
    needsKey: Boolean(keyVariable),
  }));

/** Writes the values that are not empty to the user's settings, and returns that file. */
export function saveProvider(
  places: Places,
  values: Record<"name" | "base_url" | "model" | "api_key", string>,
): string {
  const given = Object.entries(values).filter(([, value]) => value);
  const [file = ""] = given.map(([key, value]) =>
    setSetting(places, new Trust(places), `provider.${key}`, value, false)
  );
  return file;
}
