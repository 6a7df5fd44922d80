import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import {
  checked,
  hashOf,
  invalid,
  isRecord,
  parseJson,
  readText,
  stat,
  TerraError,
  writeAtomic,
} from "../../../base/mod.ts";
import { sealing } from "../wire/mod.ts";

const MOST_KEYS = 1000;
const LONGEST = 256 * 1024;

const stored = z.object({
  version: z.literal(1, "this Terra reads only version 1. Upgrade Terra"),
  key: z.string(),
  value: z.string(),
});

const hostKey = async (terraHome: string) =>
  (await sealing()).ensureKey(join(terraHome, "secrets.key"));

/**
 * One extension's secrets, sealed with Terra's key. Each has a file, so that two sessions lose no
 * write.
 */
export class Secrets {
  readonly #folder: string;

  constructor(private readonly terraHome: string, private readonly owner: string) {
    this.#folder = join(terraHome, "secrets", owner);
  }

  /** Puts Terra's public key where connectors look for it, so that they seal their state. */
  static async publishKey(terraHome: string): Promise<void> {
    const file = join(terraHome, "config.json");
    const config = parseJson(readText(file) ?? "{}");
    if (!isRecord(config)) throw invalid(`${file} is not a JSON object. Mend it, or remove it.`);
    if (config.secrets) return;
    const { recipient } = await hostKey(terraHome);
    writeAtomic(file, `${JSON.stringify({ ...config, secrets: { recipient } }, null, 2)}\n`);
  }

  #file(key: string): string {
    return join(this.#folder, `${hashOf(key).slice(0, 32)}.json`);
  }

  #read(file: string) {
    const text = readText(file, 4);
    return text === undefined ? undefined : checked(stored, parseJson(text), file);
  }

  #files(): string[] {
    return (stat(this.#folder) ? readdirSync(this.#folder) : []).filter((name) =>
      name.endsWith(".json")
    );
  }

  keys(): string[] {
    return this.#files().flatMap((name) => this.#read(join(this.#folder, name))?.key ?? []).sort();
  }

  async get(key: string): Promise<string | undefined> {
    const entry = this.#read(this.#file(key));
    if (!entry) return undefined;
    return (await sealing()).unseal(entry.value, `ext:${this.owner}|${key}`, [
      (await hostKey(this.terraHome)).identity,
    ]);
  }

  async set(key: string, plain: string): Promise<void> {
    if (key.length + plain.length > LONGEST) {
      throw new TerraError("A secret may hold up to 256 KiB.");
    }
    if (!this.#read(this.#file(key)) && this.#files().length >= MOST_KEYS) {
      throw new TerraError(`An extension may keep up to ${MOST_KEYS} secrets.`);
    }
    const { recipient } = await hostKey(this.terraHome);
    const value = await (await sealing()).seal(plain, `ext:${this.owner}|${key}`, [recipient]);
    writeAtomic(this.#file(key), JSON.stringify({ version: 1, key, value }));
  }

  delete(key: string): void {
    rmSync(this.#file(key), { force: true });
  }
}
