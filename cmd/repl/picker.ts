import { invalid } from "../../lib/base/mod.ts";
import { findPlaces, setSetting, Trust } from "../../lib/config/mod.ts";
import { PRESETS } from "../../lib/model/mod.ts";
import { table } from "../io.ts";
import type { Console } from "./input.ts";

/** Asks for a provider, and saves it in the user's settings. Returns a name that is for this session alone. */
export async function pickProvider(console: Console, folder: string): Promise<string | undefined> {
  const names = [...Object.keys(PRESETS), "other", "dry-run"];
  const about = (name: string) =>
    PRESETS[name]
      ? new URL(PRESETS[name].url).host
      : name === "other"
      ? "any OpenAI-compatible URL"
      : "no model; just look around";
  const ask = async (prompt: string, options?: Parameters<Console["ask"]>[1]) => {
    const answer = await console.ask(prompt, options);
    if (answer === undefined) throw invalid("No provider was chosen.");
    return answer;
  };
  const chosen = (text: string) => names[Number(text) - 1] ?? names.find((name) => name === text.trim().toLowerCase());
  console.say(
    `No provider is set up yet. Which one?\n${
      table(names.map((name, at) => [`${at + 1}`.padStart(3), name, about(name)]))
    }`,
  );
  const name = chosen(await ask("provider> ", { fits: (text) => Boolean(chosen(text)) })) ?? "";
  if (name === "dry-run") return name;
  const preset = PRESETS[name];
  const base_url = preset ? "" : await ask("base URL> ", { fits: (text) => /^https?:\/\/./.test(text.trim()) });
  const model = await ask(`model${preset?.model ? ` (${preset.model})` : ""}> `, {
    fits: (text) => Boolean(text.trim() || preset?.model),
  });
  const api_key = preset && !preset.keyVariable ? "" : await ask("key (not shown)> ", { secret: true });
  const places = findPlaces(folder);
  const files = Object.entries({ name: preset ? name : "", base_url, model, api_key }).filter(([, value]) => value)
    .map(([key, value]) => setSetting(places, new Trust(places), `provider.${key}`, value, false));
  console.say(`Saved in ${files[0]}.`);
  return undefined;
}
