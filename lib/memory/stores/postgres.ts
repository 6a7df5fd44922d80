import { codeOf, invalid, messageOf, TerraError } from "../../base/mod.ts";
import type { MemoryEntry } from "../entry.ts";
import { newEntry } from "../memory.ts";
import {
  type Filter,
  fromRow,
  indexedTerms,
  type Matches,
  type Row,
  type StorageBackend,
  toRow,
} from "./backend.ts";

const TIMEOUT_MS = 15_000;
const BATCH = 500;

const MIGRATIONS = [`
  CREATE TABLE terra_memory (key text COLLATE "C" PRIMARY KEY, entry jsonb NOT NULL, terms text[] NOT NULL);
  CREATE INDEX ON terra_memory USING gin (terms);
  CREATE INDEX ON terra_memory ((entry->'accessedAt'));
  CREATE INDEX ON terra_memory ((entry->'accessCount'));
`];

// Values go in as JSON text, and only ever as parameters.
const ROWS = `SELECT entry->>'key', entry, ARRAY(SELECT jsonb_array_elements_text(terms))
  FROM jsonb_to_recordset($1::text::jsonb) AS given (entry jsonb, terms jsonb)`;
const ADMITTED = "strpos($1, entry->>'level') > 0 AND ($2 = '' OR entry->>'scope' = $2)";
const VERSION = "(terra_memory.entry->>'version')::int";

const asRows = (entries: MemoryEntry[]) =>
  JSON.stringify(entries.map((entry) => ({ entry: toRow(entry), terms: indexedTerms(entry) })));
const bound = ({ levels, scope }: Filter) => [levels.join(), scope ?? ""];

/** One project's memory, shared by every machine that has its URL. */
export class PostgresBackend implements StorageBackend {
  private constructor(private readonly sql: Bun.SQL, private readonly host: string) {}

  static async open(url: string): Promise<PostgresBackend> {
    if (!/^postgres(ql)?:\/\//i.test(url) || !URL.canParse(url)) {
      throw invalid(
        "TERRA_MEMORY_URL is not a postgres:// URL. Mend it, or unset it to use SQLite.",
      );
    }
    const backend = new PostgresBackend(
      new Bun.SQL(url, { max: 2, connectionTimeout: 5 }),
      new URL(url).host,
    );
    await backend.#migrate().catch((error) => backend.close().then(() => Promise.reject(error)));
    return backend;
  }

  #migrate(): Promise<void> {
    return this.#guarded(this.sql.begin(async (tx) => {
      await tx.unsafe("SELECT pg_advisory_xact_lock(hashtext('terra_memory'))");
      await tx.unsafe(
        "CREATE TABLE IF NOT EXISTS terra_meta AS SELECT 0 AS format, 0::bigint AS revision",
      );
      const [{ format }] = await tx.unsafe("SELECT format FROM terra_meta");
      if (format > MIGRATIONS.length) {
        throw invalid(
          `The memory at ${this.host} has format ${format}, and this Terra reads up to ${MIGRATIONS.length}. Upgrade Terra.`,
        );
      }
      for (const step of MIGRATIONS.slice(format)) {
        await tx.unsafe(`${step}; UPDATE terra_meta SET format = format + 1`).simple();
      }
    }));
  }

  /**
   * A write whose answer never came is reported as failed, though it may have landed; never the
   * other way round.
   */
  async #guarded<T>(work: PromiseLike<T>, timeoutMs = TIMEOUT_MS): Promise<T> {
    let timer: Timer | undefined;
    try {
      return await Promise.race([
        work,
        new Promise<never>((_, reject) =>
          timer = setTimeout(() => reject(new Error("it did not answer")), timeoutMs)
        ),
      ]);
    } catch (error) {
      if (error instanceof TerraError) throw error;
      throw new TerraError(
        `Cannot use the memory at ${this.host}: ${
          messageOf(error) || codeOf(error)
        }. Check the database, and TERRA_MEMORY_URL.`,
      );
    } finally {
      clearTimeout(timer);
    }
  }

  async #select(rest: string, values: unknown[]): Promise<MemoryEntry[]> {
    const rows = await this.#guarded<{ entry: Row }[]>(
      this.sql.unsafe(`SELECT entry FROM terra_memory ${rest}`, values),
    );
    return rows.map(({ entry }) => newEntry(fromRow(entry)));
  }

  /** Returns whether any row changed. */
  async #change(statement: string, values: unknown[]): Promise<boolean> {
    const counted =
      `WITH changed AS (${statement} RETURNING 1) UPDATE terra_meta SET revision = revision + 1 WHERE EXISTS (SELECT FROM changed) RETURNING 1`;
    return (await this.#guarded<unknown[]>(this.sql.unsafe(counted, values))).length > 0;
  }

  async get(key: string): Promise<MemoryEntry | undefined> {
    return key.includes("\0") ? undefined : (await this.#select("WHERE key = $1", [key]))[0];
  }

  put(entry: MemoryEntry, expected: number): Promise<boolean> {
    return expected === 0
      ? this.#change(`INSERT INTO terra_memory ${ROWS} ON CONFLICT DO NOTHING`, [asRows([entry])])
      : this.#change(
        `UPDATE terra_memory SET (key, entry, terms) = (${ROWS}) WHERE key = $2 AND ${VERSION} = $3`,
        [
          asRows([entry]),
          entry.key,
          expected,
        ],
      );
  }

  putAll(entries: Iterable<MemoryEntry>): Promise<void> {
    const upsert =
      `INSERT INTO terra_memory ${ROWS} ON CONFLICT (key) DO UPDATE SET terms = excluded.terms,
      entry = jsonb_set(excluded.entry, '{version}', to_jsonb(greatest((excluded.entry->>'version')::int, ${VERSION} + 1)))`;
    return this.#guarded(
      this.sql.begin(async (tx) => {
        const batch: MemoryEntry[] = [];
        for (const entry of entries) {
          if (batch.push(entry) >= BATCH) await tx.unsafe(upsert, [asRows(batch.splice(0))]);
        }
        await tx.unsafe(upsert, [asRows(batch)]);
        await tx.unsafe("UPDATE terra_meta SET revision = revision + 1");
      }),
      40 * TIMEOUT_MS,
    );
  }

  remove(key: string, expected: number): Promise<boolean> {
    return this.#change(`DELETE FROM terra_memory WHERE key = $1 AND ${VERSION} = $2`, [
      key,
      expected,
    ]);
  }

  list(filter: Filter, order: "recent" | "used", limit?: number): Promise<MemoryEntry[]> {
    return this.#select(
      `WHERE ${ADMITTED} ORDER BY entry->'${
        order === "recent" ? "accessedAt" : "accessCount"
      }' DESC LIMIT $3`,
      [...bound(filter), limit ?? null],
    );
  }

  page(afterKey: string, limit: number): Promise<MemoryEntry[]> {
    return this.#select("WHERE key > $1 ORDER BY key LIMIT $2", [afterKey, limit]);
  }

  async search(terms: readonly string[], filter: Filter, limit: number): Promise<Matches> {
    const counts = await this.#guarded<{ term: string; found: number; total: number }[]>(
      this.sql.unsafe(
        `SELECT term, (SELECT count(*) FROM terra_memory WHERE terms @> ARRAY[term])::int AS found, (SELECT count(*) FROM terra_memory)::int AS total
       FROM jsonb_array_elements_text($1::text::jsonb) AS term`,
        [JSON.stringify(terms)],
      ),
    );
    const weights = Object.fromEntries(
      counts.filter(({ found }) => found > 0).map((
        { term, found, total },
      ) => [term, Math.log(1 + (total - found + 0.5) / (found + 0.5))]),
    );
    const entries = await this.#select(
      `WHERE ${ADMITTED} AND terms && ARRAY(SELECT jsonb_object_keys($3::text::jsonb))
       ORDER BY (SELECT sum(asked.value::float) FROM jsonb_each_text($3::text::jsonb) AS asked WHERE asked.key = ANY (terms)) DESC, cardinality(terms) LIMIT $4`,
      [...bound(filter), JSON.stringify(weights), limit],
    );
    return {
      entries,
      total: counts[0]?.total ?? 0,
      frequencies: new Map(counts.map(({ term, found }) => [term, found])),
    };
  }

  async touch(keys: readonly string[], now: number): Promise<void> {
    await this.#change(
      `UPDATE terra_memory SET entry = entry || jsonb_build_object('accessedAt', $2::text::bigint, 'accessCount', (entry->>'accessCount')::int + 1)
       WHERE key IN (SELECT jsonb_array_elements_text($1::text::jsonb))`,
      [JSON.stringify(keys), String(now)],
    );
  }

  async revision(): Promise<string> {
    return String(
      (await this.#guarded<{ revision: string }[]>(
        this.sql.unsafe("SELECT revision FROM terra_meta"),
      ))[0]?.revision,
    );
  }

  close(): Promise<void> {
    return this.sql.close({ timeout: 1 });
  }
}
