import { invalid, listed, plain } from "../../lib/base/mod.ts";
import type { Repository } from "../../lib/repository/mod.ts";
import { lookAt, providerChoices, saveProvider } from "../../lib/session/mod.ts";
import { table } from "../cli/io.ts";
import type { Console } from "./input.ts";

const OTHERS = [["other", "any OpenAI-compatible URL"], ["dry-run", "no model; just look around"]];

/**
 * Asks for a provider, and saves it in the user's settings. Returns a name that is for this session
 * alone.
 */
export async function pickProvider(
  console: Console,
  repository: Repository,
): Promise<string | undefined> {
  const { places } = repository;
  const presets = providerChoices();
  const rows = [...presets.map(({ name, host }) => [name, host]), ...OTHERS];
  const names = rows.map(([name]) => name);
  const ask = async (prompt: string, options?: Parameters<Console["ask"]>[1]) => {
    const answer = await console.ask(prompt, options);
    if (answer === undefined) throw invalid("No provider was chosen.");
    return answer;
  };
  const chosen = (text: string) =>
    names[Number(text) - 1] ?? names.find((name) => name === text.trim().toLowerCase());
  const menu = table(rows.map((row, at) => [`${at + 1}`.padStart(3), ...row]));
  console.say(`No provider is set up yet. Which one?\n${menu}`);
  const name = chosen(await ask("provider> ", { fits: (text) => Boolean(chosen(text)) }));
  if (name === "dry-run") return name;

  const preset = presets.find((choice) => choice.name === name);
  const base_url = preset
    ? ""
    : await ask("base URL> ", { fits: (text) => /^https?:\/\/./.test(text.trim()) });
  const modelPrompt = preset?.model ? `model (${preset.model})> ` : "model> ";
  const offered = preset?.needsKey || preset?.model
    ? []
    : (await lookAt(name ?? "", base_url, "")).models;
  if (offered.length > 0) console.say(plain(`It has: ${listed(offered, 20)}`));
  const model = await ask(modelPrompt, { fits: (text) => Boolean(text.trim() || preset?.model) });
  const api_key = preset?.needsKey === false
    ? ""
    : await ask("key (not shown)> ", { secret: true });
  const { fault } = preset?.needsKey && !api_key
    ? { fault: `${name} needs a key.` }
    : await lookAt(name ?? "", base_url, api_key);
  if (
    fault && /^(n|no|)$/i.test(
      await ask(`${plain(fault)}\nSave it all the same? [y/N] `, {
        fits: (text) => /^(y|yes|n|no|)$/i.test(text.trim()),
      }),
    )
  ) {
    return pickProvider(console, repository);
  }
  console.say(
    `Saved in ${await saveProvider(places, {
      name: preset?.name ?? "",
      base_url,
      model,
      api_key,
    })}.`,
  );
  return undefined;
}
