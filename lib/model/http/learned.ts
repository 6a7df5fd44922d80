import { join } from "node:path";
import * as z from "zod";
import { checked, hashOf, parseJson, readText, writeAtomic } from "../../base/mod.ts";
import type { Endpoint } from "../endpoint.ts";
import { withoutQuery } from "../url.ts";

const record = z.object({
  version: z.literal(1, "this Terra reads only version 1. Upgrade Terra"),
  refused: z.array(z.string()),
  needs: z.array(z.string()),
});

/**
 * What an endpoint's errors taught about one model, kept so that each lesson costs one request,
 * once.
 */
export class Learned {
  readonly #file: string;
  readonly #known: z.infer<typeof record> = { version: 1, refused: [], needs: [] };

  constructor(terraHome: string, private readonly endpoint: Endpoint) {
    this.#file = join(
      terraHome,
      "endpoints",
      `${hashOf(`${endpoint.url} ${endpoint.model}`).slice(0, 16)}.json`,
    );
    const text = readText(this.#file);
    if (text !== undefined) this.#known = checked(record, parseJson(text), this.#file);
  }

  get count(): number {
    return this.#known.refused.length + this.#known.needs.length;
  }

  has(kind: "refused" | "needs", name: string): boolean {
    return this.#known[kind].includes(name);
  }

  /** Returns whether this was news. */
  add(kind: "refused" | "needs", name: string): boolean {
    if (this.has(kind, name)) return false;
    this.#known[kind].push(name);
    const { url, model } = this.endpoint;
    writeAtomic(
      this.#file,
      JSON.stringify({ ...this.#known, url: withoutQuery(url), model }, null, 2),
    );
    return true;
  }
}
