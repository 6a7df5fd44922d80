import { join } from "node:path";
import * as z from "zod";
import { checked, hashOf, parseJson, readText, writeAtomic } from "../base/mod.ts";
import type { Places } from "./places.ts";

const record = z.object({
  version: z.literal(1, "this Terra reads only version 1. Upgrade Terra"),
  workspace: z.string(),
  hashes: z.record(z.string(), z.string()),
});

/** The exact contents of this workspace's `.terra/` that the user has vouched for. */
export class Trust {
  readonly #file: string;
  #hashes: Record<string, string> = {};

  constructor(private readonly places: Places) {
    this.#file = join(places.terraHome, "trust", `${places.id}.json`);
    this.#reload();
  }

  #reload(): void {
    const text = readText(this.#file);
    if (text !== undefined) this.#hashes = checked(record, parseJson(text), this.#file).hashes;
  }

  covers(name: string, content: string): boolean {
    const { main, workspace } = this.places;
    if (this.#hashes[name] === hashOf(content)) return true;
    // What is trusted names programs by their paths.
    return main !== undefined &&
      new Trust(main).covers(name, content.replaceAll(`${workspace}/`, `${main.workspace}/`));
  }

  grant(name: string, content: string): void {
    this.#reload();
    this.#save({ ...this.#hashes, [name]: hashOf(content) });
  }

  revokeAll(): void {
    this.#save({});
  }

  #save(hashes: Record<string, string>): void {
    this.#hashes = hashes;
    writeAtomic(
      this.#file,
      JSON.stringify({ version: 1, workspace: this.places.workspace, hashes }, null, 2),
    );
  }
}
