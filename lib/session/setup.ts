import { codeOf, isRecord, messageOf, parseJson, proxyChoice } from "../base/mod.ts";
import { type Places, setSetting } from "../config/mod.ts";
import { NO_PROVIDER, PRESETS, withoutQuery, withPath } from "../model/mod.ts";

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
export async function saveProvider(
  places: Places,
  values: Record<"name" | "base_url" | "model" | "api_key", string>,
): Promise<string> {
  let file = "";
  for (const [key, value] of Object.entries(values)) {
    if (value) file = await setSetting(places, `provider.${key}`, value, false);
  }
  return file;
}

/**
 * Asks the endpoint for its models, which costs nothing. `fault` is set only where a task would
 * surely fail too.
 */
export async function lookAt(
  name: string,
  base_url: string,
  key: string,
): Promise<{ models: string[]; fault?: string }> {
  const preset = PRESETS[name];
  const base = base_url || preset?.url || "";
  const isAnthropic = preset?.protocol === "anthropic";
  const url = withPath(
    base,
    (path) =>
      isAnthropic
        ? `${path.replace(/\/v1$/, "")}/v1/models`
        : `${path.replace(/\/chat\/completions$/, "")}/models`,
  );
  const headers: Record<string, string> = isAnthropic
    ? { "x-api-key": key, "anthropic-version": "2023-06-01" }
    : { authorization: `Bearer ${key}` };
  if (/[^!-~]/.test(key)) {
    return { models: [], fault: "That key has a space or an odd character. Copy it again." };
  }
  try {
    const response = await fetch(url, {
      headers: key ? headers : {},
      redirect: "manual",
      signal: AbortSignal.timeout(8000),
      ...proxyChoice(url),
    });
    if (response.status === 401) {
      return {
        models: [],
        fault: `${new URL(url).host} ${key ? "refuses that key" : "needs a key"}.`,
      };
    }
    const listing = parseJson(await response.text());
    const entries = isRecord(listing) && Array.isArray(listing.data)
      ? listing.data.filter(isRecord)
      : [];
    return { models: entries.map(({ id }) => String(id)) };
  } catch (error) {
    return {
      models: [],
      fault: `Cannot reach ${withoutQuery(base)} (${
        codeOf(error) ?? messageOf(error)
      }). Start it, or check the address.`,
    };
  }
}
