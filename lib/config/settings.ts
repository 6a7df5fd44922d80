import { join } from "node:path";
import * as z from "zod";
import { checked, invalid, isRecord, parseJson, readText, writeAtomic } from "../base/mod.ts";
import { dropStrayKey, overlay, type SettingValues } from "./endpoint_source.ts";
import { type Places, ruleFile, ruleOwner } from "./places.ts";
import { programFiles, withPrograms } from "./programs.ts";
import { type Settings, settingsSchema } from "./settings_schema.ts";
import { parseToml, setTomlValue } from "./toml.ts";
import { Trust } from "./trust.ts";

const NAME = "config.toml";

const FLAG_KEYS = {
  provider: "provider.name",
  model: "provider.model",
  effort: "provider.effort",
  fallback: "provider.fallback",
  escalate: "provider.escalate",
  approval: "approval",
  sandbox: "sandbox",
  maxSteps: "limits.max_steps",
  maxTokens: "limits.max_tokens",
  maxSeconds: "limits.max_seconds",
  maxCost: "limits.max_cost",
} as const;

export type Flags = { [Flag in keyof typeof FLAG_KEYS]?: string | number };

const ENV_KEYS = {
  TERRA_PROVIDER_NAME: "provider.name",
  TERRA_PROVIDER_API_KEY: "provider.api_key",
  TERRA_PROVIDER_BASE_URL: "provider.base_url",
  TERRA_PROVIDER_MODEL: "provider.model",
  TERRA_PROVIDER_PROTOCOL: "provider.protocol",
  TERRA_PROVIDER_CONTEXT_WINDOW: "provider.context_window",
};

/** Values from loosest to strictest. */
const STRICTNESS: Record<string, unknown[]> = {
  approval: ["auto", "ask", "read-only"],
  sandbox: ["off", "on"],
  guardian: ["off", "high", "all"],
};

export interface LoadedSettings {
  settings: Settings;
  /** Every value that is set, by dotted key. */
  values: SettingValues;
  /** The sources that have a provider's key, and do not say whose it is. */
  strayKeys: string[];
  /** The project's keys that wait for `terra trust`. */
  ignored: string[];
  /** The project's file holds a provider key, so the agent must not read it. */
  keyInProject: boolean;
}

function flatten(table: Record<string, unknown>, prefix = ""): [string, unknown][] {
  return Object.entries(table).flatMap(([key, value]): [string, unknown][] =>
    isRecord(value) && ["", "agents.", "extensions."].includes(prefix)
      ? flatten(value, `${prefix}${key}.`)
      : [[prefix + key, value]]
  );
}

function nest(entries: Iterable<[string, unknown]>): Record<string, unknown> {
  const root: Record<string, unknown> = {};
  for (const [dotted, value] of entries) {
    const names = dotted.split(".");
    const last = names.pop() ?? "";
    const parent = names.reduce((table, name) => {
      const inner = table[name];
      return table[name] = Object.hasOwn(table, name) && isRecord(inner) ? inner : {};
    }, root);
    parent[last] = value;
  }
  return root;
}

/** Text from a flag or a variable, as the type that its key takes. */
function typed(key: string, text: string, source: string): unknown {
  const asJson = parseJson(text.trim().replace(/(?<=\d)[_,](?=\d{3})/g, ""));
  const fits = (value: unknown) => settingsSchema.safeParse(nest([[key, value]])).success;
  const value = fits(text) ? text : asJson ?? text;
  return new Map(flatten(checked(settingsSchema, nest([[key, value]]), source))).get(key);
}

/** What the file itself sets, checked and with its fixed words in their usual case. */
function valuesIn(text: string, file: string): [string, unknown][] {
  if (!text) return [];
  const parsed = new Map(flatten(parseToml(text, settingsSchema, file)));
  const written = flatten(parseToml(text, z.record(z.string(), z.unknown()), file));
  return written.map(([key]) => [key, parsed.get(key)]);
}

/** An unknown key counts as loosening, so a new setting is safe before anyone thinks about it. */
function onlyTightens(key: string, value: unknown, current: unknown): boolean {
  const order = STRICTNESS[key];
  if (order) return order.indexOf(value) >= order.indexOf(current);
  if (key.startsWith("limits.")) return current === undefined || Number(value) <= Number(current);
  // A project may suggest these, but never over the user's own choice.
  const isSuggestion = /^provider\.(model|effort|context_window|max_output_tokens)$/.test(key);
  return key === "version" || (isSuggestion && (current === undefined || current === value));
}

/** What trust in the project's settings covers: their text, and the programs that they name. */
export const trustedSettings = ({ project, workspace }: Places, text: string): string =>
  text &&
  withPrograms(text, programFiles(parseToml(text, settingsSchema, join(project, NAME)), workspace));

export function loadSettings(
  places: Places,
  trust: Trust,
  flags: Flags = {},
  env = process.env,
): LoadedSettings {
  const layerOf = (entries: [string, unknown][], source: string): SettingValues =>
    new Map(entries.map(([key, value]) => [key, { value, source }]));
  const values = layerOf(flatten(settingsSchema.parse({})), "default");
  const ignored: string[] = [];
  const strayKeys: string[] = [];
  const apply = (layer: SettingValues, flagged: SettingValues = new Map()) => {
    const stray = dropStrayKey(layer);
    if (stray) strayKeys.push(stray);
    // A key for one vendor must not follow the flag to another.
    if (!layer.has("provider.base_url")) overlay(layer, flagged);
    overlay(values, new Map([...layer, ...flagged]));
  };

  const userFile = join(places.terraHome, NAME);
  apply(layerOf(valuesIn(readText(userFile) ?? "", userFile), userFile));

  const ofProject: [string, unknown][] = [];
  const projectFile = ruleFile(places, NAME);
  const projectText = places.unsafe ? "" : readText(projectFile) ?? "";
  const trusted = trust.covers(NAME, trustedSettings(places, projectText));
  for (const [key, value] of valuesIn(projectText, projectFile)) {
    const current = values.get(key)?.value;
    if (key.startsWith("extensions.")) {
      throw invalid(`${projectFile}: ${key} is a user's setting. Move it to ${userFile}.`);
    }
    // A project's lists add to the user's own.
    const merged = ["hooks", "disable_extensions", "domains", "private_domains"].includes(key)
      ? [current, value].flat()
      : value;
    if (trusted || onlyTightens(key, value, current)) ofProject.push([key, merged]);
    else ignored.push(key);
  }
  apply(layerOf(ofProject, projectFile));

  const given = (key: string, text: string, source: string) =>
    [key, { value: typed(key, text, source), source }] as const;
  const ofVariables = Object.entries(ENV_KEYS).filter(([name]) => env[name]?.trim())
    .map(([name, key]) => given(key, env[name] ?? "", name));
  const ofFlags = Object.entries(FLAG_KEYS).flatMap(([flag, key]) => {
    const text = flags[flag as keyof Flags];
    const source = `--${flag.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
    return text === undefined ? [] : [given(key, String(text), source)];
  });
  apply(new Map(ofVariables), new Map(ofFlags));

  const settings = checked(
    settingsSchema,
    nest([...values].map(([key, { value }]) => [key, value])),
    "settings",
  );

  return { settings, values, ignored, strayKeys, keyInProject: /\bapi_key\b/.test(projectText) };
}

const settingsFile = (places: Places, inProject: boolean) =>
  inProject ? ruleFile(places, NAME) : join(places.terraHome, NAME);

/** Writes one setting, and returns the file that holds it. */
export function setSetting(
  places: Places,
  key: string,
  text: string,
  inProject: boolean,
): Promise<string> {
  if (inProject && (key === "provider.api_key" || key.startsWith("extensions."))) {
    throw invalid(
      "A key does not belong in the project's settings, which are committed. Leave out --project.",
    );
  }
  const value = typed(key, text, "config set");
  if (value === undefined) {
    throw invalid(
      `config set: "${key}" is not a single setting. Edit ${
        settingsFile(places, inProject)
      } instead.`,
    );
  }
  return store(places, key, value, inProject);
}

/** Lets commands reach a host in every project. */
export async function addDomain(places: Places, domain: string): Promise<void> {
  const file = settingsFile(places, false);
  const { domains } = parseToml(readText(file) ?? "", settingsSchema, file);
  await store(places, "domains", [...new Set([...domains, domain])], false);
}

/** Removes one setting, and returns the file that held it. */
export const unsetSetting = (places: Places, key: string, inProject: boolean): Promise<string> =>
  store(places, key, undefined, inProject);

async function store(
  from: Places,
  key: string,
  value: unknown,
  inProject: boolean,
): Promise<string> {
  const places = ruleOwner(from, NAME);
  const trust = new Trust(places);
  const file = settingsFile(places, inProject);
  const stillTrusted = inProject && loadSettings(places, trust, {}, {}).ignored.length === 0;

  const before = readText(file) ?? "version = 1\n";
  const updated = await setTomlValue(before, key.split("."), value);
  if (value === undefined && updated === before) {
    throw invalid(
      `${file} has no line that sets ${key}. To see what is set, and where: terra config show`,
    );
  }
  parseToml(updated, settingsSchema, file);
  writeAtomic(file, updated, inProject ? 0o644 : 0o600);
  if (stillTrusted) trust.grant(NAME, trustedSettings(places, updated));
  return file;
}
