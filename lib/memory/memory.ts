import { LRUCache } from "lru-cache";
import { clip, hashOf, invalid, TerraError } from "../base/mod.ts";
import { type Level, LEVELS } from "../caging/mod.ts";
import type { Query } from "./dsl.ts";
import type { MemoryEntry } from "./entry.ts";
import type { EmbeddingBackend } from "./search/embedding.ts";
import { bestFirst, rank, score, type Scored } from "./search/salience.ts";
import { queryWords, stem } from "./search/terms.ts";
import { admits, type Filter, type Matches, type StorageBackend } from "./stores/backend.ts";

/** How many keyword matches are ranked in full. */
const POOL = 60;
/** With fewer matches than a query asks for, this many other entries are compared by meaning. */
const SEMANTIC_POOL = 300;
const MOST_QUERY_WORDS = 64;
const CACHE = { max: 256, ttl: 60_000 };
const DAY_MS = 86_400_000;
/** How long an entry of each scope is kept after its last use. */
const LIFETIME_MS = {
  task: 14 * DAY_MS,
  session: 30 * DAY_MS,
  project: Infinity,
  global: Infinity,
};
const COLLECTED: Level[] = ["L2", "L3", "L4", "L5", "L6"];

export type Hit = Scored;
export type Draft = Pick<MemoryEntry, "key" | "content" | "level" | "owner"> & Partial<MemoryEntry>;

export const hasExpired = ({ accessedAt, scope }: MemoryEntry): boolean =>
  Date.now() - accessedAt >= LIFETIME_MS[scope];

export const noteKey = (content: string): string => `note-${hashOf(content).slice(0, 10)}`;

export const summaryOf = ({ content }: MemoryEntry): string => clip(content, 120);

export const newEntry = (draft: Draft, now = Date.now()): MemoryEntry => ({
  key: draft.key,
  content: draft.content,
  level: draft.level,
  scope: draft.scope ?? (draft.level === "L2" ? "task" : "project"),
  owner: draft.owner,
  version: draft.version ?? 1,
  authority: draft.authority ?? "memory",
  evidence: draft.evidence ?? null,
  createdAt: draft.createdAt ?? now,
  updatedAt: draft.updatedAt ?? draft.createdAt ?? now,
  accessedAt: draft.accessedAt ?? draft.updatedAt ?? draft.createdAt ?? now,
  accessCount: draft.accessCount ?? 0,
});

/** A read-only loan of some levels. Nothing in them is collected until it is given back. */
export interface MemoryView extends Disposable {
  query(query: Query): Promise<Hit[]>;
}

interface Stores {
  /** `undefined` for reading a store that does not exist yet: reading never creates one. */
  project(create: boolean): Promise<StorageBackend | undefined>;
  global(create: boolean): Promise<StorageBackend | undefined>;
  /** L0 and `knowledge.md`, which no one writes through memory. */
  fixed: StorageBackend;
}

/** The seven levels, over the project's store, the user's global one, and the fixed entries. */
export class Memory {
  /** Something has been written since `Pointers` last looked. */
  changed = false;
  readonly #cache = new LRUCache<string, Hit[]>(CACHE);
  readonly #loans = new Set<readonly Level[]>();
  #revision = "";

  /** `model` is called only when there is something to rank. */
  constructor(
    readonly stores: Stores,
    private readonly model: () => EmbeddingBackend | undefined = () => undefined,
  ) {}

  async #readable(): Promise<StorageBackend[]> {
    return [this.stores.fixed, await this.stores.project(false), await this.stores.global(false)]
      .filter((store) => store !== undefined);
  }

  async #writable({ scope }: Pick<MemoryEntry, "scope">): Promise<StorageBackend> {
    const store = await this.stores[scope === "global" ? "global" : "project"](true);
    if (!store) throw new TerraError("The memory store could not be made.");
    this.changed = true;
    return store;
  }

  /** Best first. It does not count as access. */
  async query(query: Query, levels: readonly Level[] = LEVELS): Promise<Hit[]> {
    const stores = await this.#readable();
    const revision = (await Promise.all(stores.map((store) => store.revision()))).join();
    if (revision !== this.#revision) this.#cache.clear();
    this.#revision = revision;
    const key = JSON.stringify([query, levels]);
    const hits = this.#cache.get(key) ?? await this.#run(query, levels, stores);
    if (hits.length <= 100) this.#cache.set(key, hits);
    return hits;
  }

  async get(key: string): Promise<MemoryEntry | undefined> {
    return (await this.query({ kind: "key", key }))[0]?.entry;
  }

  async #run(query: Query, levels: readonly Level[], stores: StorageBackend[]): Promise<Hit[]> {
    const now = Date.now();
    const fromAll = async (read: (store: StorageBackend) => Promise<MemoryEntry[]>) =>
      (await Promise.all(stores.map(read))).flat();
    const ranked = (entries: MemoryEntry[]) =>
      entries.map((entry) => score(entry, now)).sort(bestFirst);
    // L0 is in every request already, so only its own name brings it up.
    const filter: Filter = {
      levels: levels.filter((level) => level !== "L0" || !levels.includes("L1")),
    };
    switch (query.kind) {
      case "key":
        return (await fromAll(async (store) => [await store.get(query.key) ?? []].flat()))
          .filter((entry) => admits({ levels }, entry)).slice(0, 1).map((entry) =>
            score(entry, now)
          );
      case "level":
        return ranked(
          await fromAll((store) =>
            store.list({ levels: levels.filter((level) => level === query.level) }, "recent")
          ),
        );
      case "scope":
        return ranked(
          await fromAll((store) => store.list({ ...filter, scope: query.scope }, "recent")),
        );
      case "top":
        return ranked(await fromAll((store) => prominent(store, filter, query.limit))).slice(
          0,
          query.limit,
        );
      case "search": {
        const words = [...new Set(queryWords(query.text.slice(0, 20_000)))].slice(
          0,
          MOST_QUERY_WORDS,
        );
        if (words.length === 0) return [];
        const terms = [...new Set(words.map(stem))];
        const found = merged(
          await Promise.all(
            stores.map((store) => store.search(terms, filter, Math.max(POOL, query.limit))),
          ),
        );
        const others = found.entries.length < query.limit
          ? await fromAll((store) => prominent(store, filter, SEMANTIC_POOL))
          : [];
        const entries = [
          ...new Map(
            [...found.entries, ...others].map((entry) => [`${entry.scope} ${entry.key}`, entry]),
          ).values(),
        ];
        return entries.length === 0
          ? []
          : rank(words, { ...found, entries }, this.model(), now).slice(0, query.limit);
      }
    }
  }

  async touch(entries: readonly MemoryEntry[]): Promise<void> {
    for (const [global, group] of Map.groupBy(entries, ({ scope }) => scope === "global")) {
      await (await this.stores[global ? "global" : "project"](false))?.touch(
        group.map(({ key }) => key),
        Date.now(),
      );
    }
  }

  /**
   * Writes an entry, as its owner or the user. With `expected`, only over that version (0: none).
   */
  async put(draft: Draft, expected?: number): Promise<MemoryEntry> {
    const fresh = newEntry(draft);
    if (fresh.level === "L0" || await this.stores.fixed.get(fresh.key)) {
      throw invalid("L0 and knowledge.md change only by editing their files.");
    }
    const store = await this.#writable(fresh);
    for (;;) {
      const old = await store.get(fresh.key);
      const version = old?.version ?? 0;
      if (expected !== undefined && version !== expected) {
        throw new TerraError(
          `"${fresh.key}" is at version ${version}, not ${expected}. Read it again, then write.`,
        );
      }
      if (old && draft.owner !== "user" && old.owner !== draft.owner) {
        throw new TerraError(`"${fresh.key}" belongs to ${old.owner}.`);
      }
      const entry = old
        ? {
          ...fresh,
          version: version + 1,
          createdAt: old.createdAt,
          accessCount: Math.max(old.accessCount, fresh.accessCount),
        }
        : fresh;
      if (await store.put(entry, version)) return entry;
    }
  }

  /** `entries` is read twice, so that nothing is written unless all of it is sound. */
  async import(entries: () => Iterable<MemoryEntry>): Promise<number> {
    const global: MemoryEntry[] = [];
    const keys = new Set<string>();
    const held = {
      project: await this.stores.project(false),
      global: await this.stores.global(false),
    };
    for (const entry of entries()) {
      const old = await held[entry.scope === "global" ? "global" : "project"]?.get(entry.key);
      if (old && old.updatedAt > entry.updatedAt && old.content !== entry.content) {
        throw invalid(
          `The store has a newer "${entry.key}", so nothing was imported. Remove that line, or forget the entry first.`,
        );
      }
      if (keys.size === keys.add(`${entry.scope === "global"} ${entry.key}`).size) {
        throw invalid(`The key "${entry.key}" is there twice. Keep one.`);
      }
      if (entry.scope === "global") global.push(entry);
    }
    if (keys.size > global.length) {
      await (await this.#writable({ scope: "project" })).putAll(
        Iterator.from(entries()).filter(({ scope }) => scope !== "global"),
      );
    }
    if (global.length > 0) await (await this.#writable({ scope: "global" })).putAll(global);
    return keys.size;
  }

  async *export(): AsyncGenerator<MemoryEntry[]> {
    for (const store of (await this.#readable()).slice(1)) {
      for (
        let page = await store.page("", 1000);
        page.length > 0;
        page = await store.page(page.at(-1)?.key ?? "", 1000)
      ) yield page;
    }
  }

  async forget(entry: MemoryEntry): Promise<boolean> {
    if (await this.stores.fixed.get(entry.key)) {
      throw invalid(`"${entry.key}" comes from the constitution or knowledge.md. Edit that file.`);
    }
    return (await this.#writable(entry)).remove(entry.key, entry.version);
  }

  borrow(levels: readonly Level[]): MemoryView {
    const loan = [...levels];
    this.#loans.add(loan);
    return {
      query: (query) => this.query(query, loan),
      [Symbol.dispose]: () => void this.#loans.delete(loan),
    };
  }

  /**
   * Removes what has outlived its scope, then the least salient beyond `keep`. Never L0, L1 or a
   * borrowed level.
   */
  async collect(keep = 10_000): Promise<string[]> {
    const now = Date.now();
    const levels = COLLECTED.filter((level) => ![...this.#loans].flat().includes(level));
    const removed: string[] = [];
    for (const store of (await this.#readable()).slice(1)) {
      let kept = 0;
      for (
        const { entry } of (await store.list({ levels }, "recent")).map((held) => score(held, now))
          .sort(bestFirst)
      ) {
        const stays = !hasExpired(entry) && kept++ < keep;
        if (!stays && await this.forget(entry)) removed.push(entry.key);
      }
    }
    return removed;
  }
}

/**
 * With no query, salience is recency and use, so the most salient are among the first by either.
 */
async function prominent(
  store: StorageBackend,
  filter: Filter,
  limit: number,
): Promise<MemoryEntry[]> {
  const recent = await store.list(filter, "recent", limit);
  const used = recent.length < limit ? [] : await store.list(filter, "used", limit);
  return [...new Map([...recent, ...used].map((entry) => [entry.key, entry])).values()];
}

function merged(all: Matches[]): Matches {
  const frequencies = new Map<string, number>();
  for (const [term, found] of all.flatMap((matches) => [...matches.frequencies])) {
    frequencies.set(term, (frequencies.get(term) ?? 0) + found);
  }
  return {
    entries: all.flatMap(({ entries }) => entries),
    total: all.reduce((sum, { total }) => sum + total, 0),
    frequencies,
  };
}
