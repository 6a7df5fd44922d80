import type { Masker } from "../base/mod.ts";
import { type Flags, loadSettings, type Rules } from "../config/mod.ts";
import {
  adapted,
  type Connection,
  type CustomProvider,
  PRESETS,
  type Provider,
  type Providers,
  type ProviderSettings,
} from "../model/mod.ts";

interface ChoiceParts {
  providers: Providers;
  rules: Rules;
  masker: Masker;
  custom: CustomProvider | undefined;
  ownScript: boolean | undefined;
}

/** The model that a session talks to. */
export class ModelChoice {
  #settings: ProviderSettings;
  #connection: Connection;

  constructor(private readonly parts: ChoiceParts) {
    const { custom, rules } = parts;
    this.#settings = rules.settings.provider;
    this.#connection = custom ? { provider: adapted(custom), endpoint: "custom" } : this.#connect(this.#settings);
  }

  #connect(settings: ProviderSettings): Connection {
    const connection = this.parts.providers.connect(settings, this.parts.ownScript);
    this.parts.masker.add(connection.key);
    return connection;
  }

  get provider(): Provider {
    return this.#connection.provider;
  }

  get endpoint(): string {
    return this.#connection.endpoint;
  }

  /** Another model of the same endpoint, where there is a choice. */
  sibling(model: string | undefined): Provider {
    const hasChoice = !this.parts.custom && this.provider.model !== "dry-run";
    return model && hasChoice ? this.#connect({ ...this.#settings, model }).provider : this.provider;
  }

  /** Takes `MODEL`, or `PRESET [MODEL [URL]]`. */
  switchTo([first = "", model, url]: string[]): void {
    const name = first.toLowerCase();
    const isPreset = Object.hasOwn(PRESETS, name) || name === "dry-run";
    const settings = isPreset ? this.#settingsOf(name, model, url) : { ...this.#settings, model: first };
    this.#connection = this.#connect(settings);
    this.#settings = settings;
  }

  /** Another vendor starts from its own row: the present key and URL must not follow. */
  #settingsOf(preset: string, model: string | undefined, base_url: string | undefined): ProviderSettings {
    const { places, trust } = this.parts.rules;
    const saved = (flags: Flags) =>
      loadSettings(places, trust, flags, { TERRA_PROVIDER_BASE_URL: base_url }).settings.provider;
    const isConfigured = !base_url && saved({}).name === preset;
    const blank = { api_key: undefined, base_url, model: undefined, context_window: undefined };
    return { ...saved({ provider: preset }), ...(!isConfigured && blank), ...(model && { model }) };
  }
}
