import type { MemoryEntry } from "../entry.ts";
import { admits, type Filter, indexedTerms, type Matches, type StorageBackend } from "./backend.ts";

/** Holds L0 and `knowledge.md`, and all the memory of a session that keeps none. */
export class InMemoryBackend implements StorageBackend {
  readonly #entries = new Map<string, { entry: MemoryEntry; terms?: Set<string> }>();
  #revision = 0;

  constructor(entries: Iterable<MemoryEntry> = []) {
    for (const entry of entries) this.#store(entry);
  }

  #store(entry: MemoryEntry): void {
    this.#entries.set(entry.key, { entry: { ...entry } });
    this.#revision++;
  }

  #version = (key: string) => this.#entries.get(key)?.entry.version ?? 0;
  #all = () => [...this.#entries.values()].map(({ entry }) => ({ ...entry }));

  get(key: string): Promise<MemoryEntry | undefined> {
    const found = this.#entries.get(key);
    return Promise.resolve(found && { ...found.entry });
  }

  put(entry: MemoryEntry, expected: number): Promise<boolean> {
    const current = this.#version(entry.key) === expected;
    if (current) this.#store(entry);
    return Promise.resolve(current);
  }

  putAll(entries: Iterable<MemoryEntry>): Promise<void> {
    return Promise.try(() => {
      for (const entry of [...entries]) {
        this.#store({ ...entry, version: Math.max(entry.version, this.#version(entry.key) + 1) });
      }
    });
  }

  remove(key: string, expected: number): Promise<boolean> {
    this.#revision++;
    return Promise.resolve(this.#version(key) === expected && this.#entries.delete(key));
  }

  list(filter: Filter, order: "recent" | "used", limit?: number): Promise<MemoryEntry[]> {
    const field = order === "recent" ? "accessedAt" : "accessCount";
    return Promise.resolve(
      this.#all().filter((entry) => admits(filter, entry)).sort((a, b) => b[field] - a[field])
        .slice(0, limit),
    );
  }

  page(afterKey: string, limit: number): Promise<MemoryEntry[]> {
    return Promise.resolve(
      this.#all().filter(({ key }) => key > afterKey).sort((a, b) => a.key < b.key ? -1 : 1).slice(
        0,
        limit,
      ),
    );
  }

  search(terms: readonly string[], filter: Filter, limit: number): Promise<Matches> {
    const all = [...this.#entries.values()].map((held) => ({
      entry: held.entry,
      has: held.terms ??= new Set(indexedTerms(held.entry)),
    }));
    const frequencies = new Map(
      terms.map((term) => [term, all.filter(({ has }) => has.has(term)).length]),
    );
    const weight = (has: Set<string>) =>
      terms.reduce(
        (sum, term) =>
          has.has(term) ? sum + Math.log(1 + all.length / (frequencies.get(term) ?? 1)) : sum,
        0,
      );
    const entries = all.filter(({ entry }) => admits(filter, entry)).map(({ entry, has }) => ({
      entry,
      score: weight(has),
    }))
      .filter(({ score }) => score > 0).sort((a, b) => b.score - a.score).slice(0, limit).map((
        { entry },
      ) => ({
        ...entry,
      }));
    return Promise.resolve({ entries, total: all.length, frequencies });
  }

  touch(keys: readonly string[], now: number): Promise<void> {
    for (const { entry } of keys.flatMap((key) => this.#entries.get(key) ?? [])) {
      entry.accessCount++, entry.accessedAt = now;
    }
    this.#revision++;
    return Promise.resolve();
  }

  revision(): Promise<string> {
    return Promise.resolve(String(this.#revision));
  }

  close(): Promise<void> {
    return Promise.resolve();
  }
}
