import type { EventBus, Masker } from "../base/mod.ts";
import { type Flags, loadSettings, type Rules } from "../config/mod.ts";
import {
  type Connection,
  type Connector,
  type Effort,
  type Patience,
  PRESETS,
  type Provider,
  type ProviderSettings,
  resolveEndpoint,
  windowOf,
} from "../model/mod.ts";

type Reason = "fallback" | "escalation";

interface ChoiceParts {
  connect: Connector;
  rules: Rules;
  masker: Masker;
  bus: EventBus;
  custom: Provider | undefined;
  showThinking?: boolean;
  patience?: Patience;
}

const isPreset = (name: string) => Object.hasOwn(PRESETS, name) || name === "dry-run";

/** The model that a session talks to. */
export class ModelChoice {
  /** Those that took over in this turn. */
  readonly takenOver: { model: string; reason: Reason }[] = [];
  #showsThinking: boolean;
  #settings: ProviderSettings;
  #connection: Connection;
  #standIn: Connection | undefined;
  #escalated: Connection | undefined;

  constructor(private readonly parts: ChoiceParts) {
    const { custom, rules } = parts;
    this.#showsThinking = Boolean(parts.showThinking);
    this.#settings = rules.settings.provider;
    this.#connection = custom
      ? { provider: custom, endpoint: "custom" }
      : this.#connect(this.#settings);
    // A missing key should show now, and not hours into a task.
    for (const name of [this.#settings.fallback, this.#settings.escalate]) {
      if (name) this.#named(name);
    }
  }

  #connect(settings: ProviderSettings): Connection {
    const connection = this.parts.connect(settings);
    for (const secret of connection.secrets ?? []) this.parts.masker.add(secret);
    const { patience, rules } = this.parts;
    const { fallback, model } = rules.settings.provider;
    // The model that has a fallback should fail, so that the other takes over.
    const isLastResort = !fallback || settings.model !== model;
    const isTasksOwn = rules.values.get("provider.model")?.source === "--model";
    return patience && isLastResort
      ? { ...connection, provider: patience.around(connection.provider, isTasksOwn) }
      : connection;
  }

  get #current(): Connection {
    return this.#standIn ?? this.#escalated ?? this.#connection;
  }

  get provider(): Provider {
    return this.#current.provider;
  }

  get window(): number {
    return windowOf(this.provider);
  }

  get showsThinking(): boolean {
    return this.#showsThinking;
  }

  toggleThinking(): void {
    this.#showsThinking = !this.#showsThinking;
  }

  get endpoint(): string {
    return this.#current.endpoint;
  }

  get effort(): Effort | undefined {
    return this.#settings.effort;
  }

  /** Another model of the same endpoint, where there is a choice. */
  sibling(model: string | undefined): Provider {
    return model && !this.parts.custom
      ? this.#connect({ ...this.#settings, model }).provider
      : this.provider;
  }

  /** Takes `MODEL`, or `PRESET [MODEL [URL]]`. */
  switchTo([first = "", model, url]: string[]): void {
    const name = first.toLowerCase();
    this.#use(
      isPreset(name) ? this.#settingsOf(name, model, url) : { ...this.#settings, model: first },
    );
  }

  setEffort(effort: Effort | undefined): void {
    if (this.parts.custom) return;
    const escalation = this.#escalated && this.parts.rules.settings.provider.escalate;
    this.#use({ ...this.#settings, effort });
    if (escalation) this.#escalated = this.#named(escalation);
  }

  #use(settings: ProviderSettings): void {
    this.#connection = this.#connect(settings);
    this.#settings = settings;
    this.#standIn = this.#escalated = undefined;
  }

  /**
   * Takes `MODEL` or `PRESET/MODEL`, and then perhaps a URL. A bare name is of the endpoint that
   * the settings name.
   */
  #named(text: string): Connection {
    const [name = "", url] = text.split(/\s+/);
    const [, preset = "", model] = /^([^/]+)\/(.+)/.exec(name) ?? [];
    const own = this.parts.rules.settings.provider;
    if (own.name === "dry-run") return this.#connection;
    const isElsewhere = isPreset(preset) &&
      (url !== undefined || preset !== resolveEndpoint(own).name);
    const sibling = {
      ...own,
      effort: this.effort,
      model: isPreset(preset) ? model : name,
      context_window: undefined,
    };
    return this.#connect(isElsewhere ? this.#settingsOf(preset, model, url) : sibling);
  }

  #takeOver(name: string, reason: Reason): Connection {
    const connection = this.#named(name);
    const switched = { model: connection.provider.model, reason };
    this.takenOver.push(switched);
    this.parts.bus.emit({ type: "model", ...switched });
    return connection;
  }

  /** For the rest of the turn. Returns whether there was one to fall back on. */
  fallBack(): boolean {
    const { fallback } = this.parts.rules.settings.provider;
    if (!fallback || this.#standIn) return false;
    this.#standIn = this.#takeOver(fallback, "fallback");
    return true;
  }

  /** For the rest of the goal. */
  escalate(): boolean {
    const { escalate } = this.parts.rules.settings.provider;
    if (!escalate || this.#escalated) return false;
    this.#escalated = this.#takeOver(escalate, "escalation");
    this.#standIn = undefined;
    return true;
  }

  beginTurn(sameGoal: boolean): void {
    this.takenOver.length = 0;
    this.#standIn = undefined;
    if (!sameGoal) this.#escalated = undefined;
  }

  /** Another vendor starts from its own row: the present key and URL must not follow. */
  #settingsOf(
    preset: string,
    model: string | undefined,
    base_url: string | undefined,
  ): ProviderSettings {
    const { places, trust } = this.parts.rules;
    const saved = (flags: Flags) =>
      loadSettings(places, trust, flags, { TERRA_PROVIDER_BASE_URL: base_url }).settings.provider;
    const isConfigured = !base_url && saved({}).name === preset;
    const blank = {
      api_key: undefined,
      headers: undefined,
      base_url,
      model: undefined,
      context_window: undefined,
      protocol: undefined,
      max_output_tokens: undefined,
    };
    return {
      ...saved({ provider: preset }),
      ...(!isConfigured && blank),
      ...(model && { model }),
      effort: this.effort,
    };
  }
}
