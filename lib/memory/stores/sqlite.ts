import { type Database, openDatabase, sqliteVersion } from "../../base/mod.ts";
import type { MemoryEntry } from "../entry.ts";
import {
  admits,
  type Filter,
  fromRow,
  indexedTerms,
  type Matches,
  type Row,
  type StorageBackend,
  toRow,
} from "./backend.ts";

// The index holds terms that Terra has already split and stemmed, so that all backends match alike.
const migrationsWith = (indexOptions: string) => [`
  CREATE TABLE entries (id INTEGER PRIMARY KEY, key TEXT UNIQUE NOT NULL, content TEXT NOT NULL, level TEXT NOT NULL,
    scope TEXT NOT NULL, owner TEXT NOT NULL, version INTEGER NOT NULL, authority TEXT NOT NULL, evidence TEXT,
    createdAt INTEGER NOT NULL, updatedAt INTEGER NOT NULL, accessedAt INTEGER NOT NULL, accessCount INTEGER NOT NULL);
  CREATE INDEX entries_recent ON entries (level, accessedAt);
  CREATE INDEX entries_used ON entries (level, accessCount);
  CREATE VIRTUAL TABLE search USING fts5 (terms, ${indexOptions} tokenize = 'ascii');
  CREATE TABLE totals (entries INTEGER NOT NULL);
  INSERT INTO totals VALUES (0);
`];

/** Before SQLite 3.43, an index that is to forget an entry must keep a copy of its terms. */
function indexOptionsFor(version: string): string {
  const [major = 0, minor = 0] = version.split(".").map(Number);
  return major * 100 + minor < 343 ? "" : "content = '', contentless_delete = 1,";
}

const NAMES =
  "key content level scope owner version authority evidence createdAt updatedAt accessedAt accessCount"
    .split(" ");
const COLUMNS = NAMES.join(", ");
const ADMITTED = "instr($levels, level) AND ($scope IS NULL OR scope = $scope)";

type Bindings = Record<string, string | number | null>;
const bound = ({ levels, scope }: Filter) => ({ levels: levels.join(), scope: scope ?? null });

export class SqliteBackend implements StorageBackend {
  #writes = 0;

  private constructor(private readonly db: Database) {}

  static async open(file: string, version?: string): Promise<SqliteBackend> {
    return new SqliteBackend(
      await openDatabase(file, {
        migrations: migrationsWith(indexOptionsFor(version ?? await sqliteVersion())),
        holds: "what Terra remembers of this project",
      }),
    );
  }

  #write<T>(work: () => T): Promise<T> {
    this.#writes++;
    return Promise.try(() => this.db.write(work));
  }

  #select(rest: string, values: Bindings): MemoryEntry[] {
    return this.db.query<Row, [Bindings]>(`SELECT ${COLUMNS} FROM ${rest}`).all(values).map(
      fromRow,
    );
  }

  #stored(key: string): { id: number; version: number } | null {
    return this.db.query<{ id: number; version: number }, [string]>(
      "SELECT id, version FROM entries WHERE key = ?",
    )
      .get(key);
  }

  #store(entry: MemoryEntry, id: number | undefined): void {
    const { lastInsertRowid } = this.db.query(
      `INSERT OR REPLACE INTO entries (id, ${COLUMNS}) VALUES ($id, $${NAMES.join(", $")})`,
    )
      .run({ ...toRow(entry), id: id ?? null });
    this.db.query("INSERT OR REPLACE INTO search (rowid, terms) VALUES (?, ?)").run(
      lastInsertRowid,
      indexedTerms(entry).join(" "),
    );
  }

  #count(added: number): void {
    this.db.query("UPDATE totals SET entries = entries + ?").run(added);
  }

  get(key: string): Promise<MemoryEntry | undefined> {
    return Promise.try(() => this.#select("entries WHERE key = $key", { key })[0]);
  }

  put(entry: MemoryEntry, expected: number): Promise<boolean> {
    return this.#write(() => {
      const stored = this.#stored(entry.key);
      if ((stored?.version ?? 0) !== expected) return false;
      this.#store(entry, stored?.id);
      if (!stored) this.#count(1);
      return true;
    });
  }

  putAll(entries: Iterable<MemoryEntry>): Promise<void> {
    return this.#write(() => {
      let added = 0;
      for (const entry of entries) {
        const stored = this.#stored(entry.key);
        this.#store(
          stored ? { ...entry, version: Math.max(entry.version, stored.version + 1) } : entry,
          stored?.id,
        );
        if (!stored) added++;
      }
      this.#count(added);
    });
  }

  remove(key: string, expected: number): Promise<boolean> {
    return this.#write(() => {
      const stored = this.#stored(key);
      if (stored?.version !== expected) return false;
      this.db.query("DELETE FROM entries WHERE id = ?").run(stored.id);
      this.db.query("DELETE FROM search WHERE rowid = ?").run(stored.id);
      this.#count(-1);
      return true;
    });
  }

  list(filter: Filter, order: "recent" | "used", limit = -1): Promise<MemoryEntry[]> {
    const column = order === "recent" ? "accessedAt" : "accessCount";
    // A level at a time, so that an index serves each and a large level never hides a small one.
    const of = (level: string) =>
      this.#select(
        `entries WHERE level = $level AND ($scope IS NULL OR scope = $scope) ORDER BY ${column} DESC LIMIT $limit`,
        { level, scope: filter.scope ?? null, limit },
      );
    return Promise.try(() =>
      filter.levels.flatMap(of).sort((a, b) => b[column] - a[column]).slice(
        0,
        limit < 0 ? undefined : limit,
      )
    );
  }

  page(afterKey: string, limit: number): Promise<MemoryEntry[]> {
    return Promise.try(() =>
      this.#select("entries WHERE key > $afterKey ORDER BY key LIMIT $limit", { afterKey, limit })
    );
  }

  search(terms: readonly string[], filter: Filter, limit: number): Promise<Matches> {
    const phrase = (term: string) => `"${term.replaceAll('"', '""')}"`;
    return Promise.try(() => {
      const total =
        this.db.query<{ entries: number }, []>("SELECT entries FROM totals").get()?.entries ?? 0;
      const counting = this.db.query<{ n: number }, [string]>(
        "SELECT count(*) AS n FROM search WHERE search MATCH ?",
      );
      const frequencies = new Map(terms.map((term) => [term, counting.get(phrase(term))?.n ?? 0]));
      const match = terms.filter((term) => frequencies.get(term)).map(phrase).join(" OR ");
      if (!match) return { entries: [], total, frequencies };
      // Joining every match to its row is slow, so that is done only when the filter removes much
      // of the best.
      const best = this.#select(
        "(SELECT rowid AS hit FROM search WHERE search MATCH $match ORDER BY bm25(search) LIMIT $limit) JOIN entries ON id = hit",
        { match, limit },
      );
      const admitted = best.filter((entry) => admits(filter, entry));
      const entries = best.length < limit || admitted.length > limit / 2 ? admitted : this.#select(
        `search JOIN entries ON id = search.rowid WHERE search MATCH $match AND ${ADMITTED} ORDER BY bm25(search) LIMIT $limit`,
        { match, limit, ...bound(filter) },
      );
      return { entries, total, frequencies };
    });
  }

  touch(keys: readonly string[], now: number): Promise<void> {
    const update = "UPDATE entries SET accessCount = accessCount + 1, accessedAt = ? WHERE key = ?";
    return this.#write(() => keys.forEach((key) => this.db.query(update).run(now, key)));
  }

  revision(): Promise<string> {
    return Promise.try(() =>
      `${
        this.db.query<{ data_version: number }, []>("PRAGMA data_version").get()?.data_version
      }.${this.#writes}`
    );
  }

  close(): Promise<void> {
    return Promise.try(() => this.db.close());
  }
}
