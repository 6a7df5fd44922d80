import { listed } from "../../lib/base/mod.ts";
import { findPlaces, loadSettings, setSetting, Trust, unsetSetting } from "../../lib/config/mod.ts";
import { resolveEndpoint } from "../../lib/model/mod.ts";
import { type CommonFlags, terraOptions } from "../cli/flags.ts";
import { printError, report, table } from "../cli/io.ts";

const masked = (value: unknown): unknown =>
  JSON.parse(
    JSON.stringify(value, (key, inner) => key === "env" || key === "headers" ? "****" : inner)
      .replace(
        /(:\/\/)[^/"@]*@/g,
        "$1****@",
      ).replace(/(?<=:\/\/[^"?]*\?)[^"]*/g, "****"),
  );

export function show(flags: CommonFlags): void {
  const places = findPlaces(".");
  const { values, settings, ignored } = loadSettings(
    places,
    new Trust(places),
    terraOptions(flags),
  );
  if (ignored.length > 0) {
    printError(
      `.terra/config.toml is not trusted, so Terra ignores ${
        listed(ignored)
      }. Read it, then run: terra trust`,
    );
  }
  try {
    const { name, url, model, window, key } = resolveEndpoint(settings.provider);
    for (
      const [field, value] of Object.entries({
        name,
        base_url: url,
        model,
        context_window: window,
        api_key: key,
      })
    ) {
      const source = field === "api_key" ? `the ${name} preset's variable` : `preset ${name}`;
      if (value && !values.has(`provider.${field}`)) {
        values.set(`provider.${field}`, { value, source });
      }
    }
  } catch { /* With no provider yet, the rest is still worth showing. */ }
  const shown = [...values].sort().map(([key, { value, source }]) =>
    [key, {
      value: /^extensions\.|(api_key|headers)$/.test(key) ? "****" : masked(value),
      source,
    }] as const
  );
  report(
    flags,
    Object.fromEntries(shown),
    () => table(shown.map(([key, { value, source }]) => [key, JSON.stringify(value), source])),
  );
}

export async function set(
  key: string,
  value: string,
  flags: CommonFlags & { project?: boolean },
): Promise<void> {
  const places = findPlaces(".");
  const file = await setSetting(places, key, value, Boolean(flags.project));
  report(flags, { key, file }, () => `Set ${key} in ${file}.`);
}

export async function unset(
  key: string,
  flags: CommonFlags & { project?: boolean },
): Promise<void> {
  const places = findPlaces(".");
  const file = await unsetSetting(places, key, Boolean(flags.project));
  report(flags, { key, file }, () => `Removed ${key} from ${file}.`);
}
