import {
  awaitLock,
  type Database,
  hashOf,
  type Lock,
  openDatabase,
  Room,
  tryLock,
} from "../base/mod.ts";
import type { Head } from "../git/mod.ts";
import { type Change, hashIn, type State } from "./states.ts";

const DAY_MS = 86_400_000;
const MAX_AGE_MS = 30 * DAY_MS;
const HISTORY_LIMIT = 1_000_000_000;

const MIGRATIONS = [
  `
  CREATE TABLE blobs (hash TEXT PRIMARY KEY, data BLOB NOT NULL);
  CREATE TABLE snapshot (path TEXT PRIMARY KEY, state TEXT NOT NULL, size INTEGER, ctime REAL, inode REAL) WITHOUT ROWID;
  CREATE TABLE turns (seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE NOT NULL, session TEXT NOT NULL,
    kind TEXT NOT NULL, at INTEGER NOT NULL, unfinished INTEGER NOT NULL DEFAULT 0);
  CREATE TABLE changes (id INTEGER PRIMARY KEY AUTOINCREMENT, turn TEXT NOT NULL, agent TEXT NOT NULL, path TEXT NOT NULL,
    before TEXT NOT NULL, after TEXT NOT NULL, status TEXT NOT NULL DEFAULT 'live', reversed_by TEXT);
  CREATE INDEX changes_by_turn ON changes (turn);
  CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
`,
  `
  ALTER TABLE turns ADD COLUMN head TEXT;
  CREATE INDEX changes_by_reversal ON changes (reversed_by, path) WHERE reversed_by IS NOT NULL;
`,
];

/** `agent` turns are reversed by undo; `undo` and `discard` turns by redo. */
export interface Turn {
  id: string;
  session: string;
  kind: "agent" | "undo" | "redo" | "discard";
  /** Where git's HEAD was. */
  head?: Head;
}

export interface StoredChange extends Change {
  id: number;
  turn: string;
  agent: string;
  /** An `unsure` change may be the agent's or the user's. */
  status: "live" | "unsure" | "conflict" | "reversed";
}

function unpacked(data: Uint8Array, hash: string): Buffer | undefined {
  try {
    const content = Bun.zstdDecompressSync(data);
    return hashOf(content) === hash ? content : undefined;
  } catch {
    return undefined;
  }
}

/** One workspace's checkpoints: contents by hash, the last snapshot, and each turn's changes. */
export class Store {
  private constructor(readonly db: Database) {}

  static async open(file: string): Promise<Store> {
    return new Store(
      await openDatabase(file, { migrations: MIGRATIONS, holds: "undo of earlier turns" }),
    );
  }

  tryLock(): Promise<Lock | undefined> {
    return tryLock(`${this.db.path}.lock`);
  }

  /**
   * Held while a command may change files, so that two Terras never take each other's changes for
   * their own.
   */
  lock(signal?: AbortSignal, onWait?: () => void): Promise<Lock> {
    return awaitLock(`${this.db.path}.lock`, signal, onWait);
  }

  /** Held while a file tool reads a file, changes it and writes it back. */
  lockEdits(signal: AbortSignal): Promise<Lock> {
    return awaitLock(`${this.db.path}.edit.lock`, signal);
  }

  write<T>(work: () => T): T {
    return this.db.write(work);
  }

  room(): Room {
    return new Room(this.db.path);
  }

  has(hash: string): boolean {
    return this.db.query("SELECT 1 FROM blobs WHERE hash = ?").get(hash) !== null;
  }

  readonly keep = (content: Buffer): string => {
    const hash = hashOf(content);
    if (!this.has(hash)) {
      this.db.query("INSERT OR IGNORE INTO blobs VALUES (?, ?)").run(
        hash,
        Bun.zstdCompressSync(content, { level: 1 }),
      );
    }
    return hash;
  };

  content(state: State): Buffer {
    const row = this.db.query<{ data: Uint8Array }, [string]>(
      "SELECT data FROM blobs WHERE hash = ?",
    ).get(
      hashIn(state),
    );
    const content = row && unpacked(row.data, hashIn(state));
    if (content) return content;
    throw this.db.damaged("a snapshot is missing, so no file was changed");
  }

  /** Reads all of the store, and throws if any of it is damaged. */
  check(): void {
    this.db.check();
    for (
      const { hash, data } of this.db.rows<{ hash: string; data: Uint8Array }>(
        "SELECT hash, data FROM blobs",
      )
    ) {
      if (!unpacked(data, hash)) throw this.db.damaged("a snapshot cannot be read");
    }
  }

  get(key: string): string | undefined {
    return this.db.query<{ value: string }, [string]>("SELECT value FROM meta WHERE key = ?").get(
      key,
    )?.value;
  }

  set(key: string, value: string | undefined): void {
    if (value === undefined) this.db.query("DELETE FROM meta WHERE key = ?").run(key);
    else this.db.query("INSERT OR REPLACE INTO meta VALUES (?, ?)").run(key, value);
  }

  record(
    turn: Turn,
    agent: string,
    changes: readonly Change[],
    status: StoredChange["status"] = "live",
  ): void {
    if (changes.length === 0) return;
    const { id, session, kind, head = null } = turn;
    this.db.query(
      "INSERT OR IGNORE INTO turns (id, session, kind, at, head) VALUES (?, ?, ?, ?, ?)",
    )
      .run(id, session, kind, Date.now(), head);
    const insert = this.db.query(
      "INSERT INTO changes (turn, agent, path, before, after, status) VALUES (?, ?, ?, ?, ?, ?)",
    );
    for (const { path, before, after } of changes) {
      insert.run(id, agent, path, before, after, status);
    }
  }

  headOf(turn: string): Head | undefined {
    return this.db.query<{ head: Head | null }, [string]>("SELECT head FROM turns WHERE id = ?")
      .get(turn)?.head ??
      undefined;
  }

  saveHead({ id, head }: Turn): void {
    this.db.query("UPDATE turns SET head = ? WHERE id = ?").run(head ?? null, id);
  }

  /**
   * Changes in the order they were made. `condition` may name the columns of `changes` and `turns`.
   */
  changes(condition: string, ...values: (string | number | null)[]): StoredChange[] {
    return this.db.query<StoredChange, typeof values>(
      `SELECT changes.* FROM changes JOIN turns ON turns.id = changes.turn WHERE ${condition} ORDER BY changes.id`,
    ).all(...values);
  }

  lastChangeId(): number {
    return this.db.query<{ id: number | null }, []>("SELECT max(id) AS id FROM changes").get()
      ?.id ?? 0;
  }

  #size(): number {
    return this.db.query<{ size: number }, []>(
      "SELECT (page_count - freelist_count) * page_size AS size FROM pragma_page_count, pragma_freelist_count, pragma_page_size",
    ).get()?.size ?? 0;
  }

  /**
   * Drops old turns until the history is within its bounds. Only age drops the newest. The caller
   * holds the lock.
   */
  collect(now = Date.now(), limit = HISTORY_LIMIT): void {
    const [at = now, size = this.#size()] = this.get("collected")?.split(" ").map(Number) ?? [];
    const due = now - at >= DAY_MS || this.#size() - size >= limit / 8;
    if (!due && this.get("collected")) return;
    const unused = "hash NOT IN (SELECT substr(state, -64) FROM snapshot)";
    const sweep = () =>
      this.db.run(`DELETE FROM changes WHERE turn NOT IN (SELECT id FROM turns);
        DELETE FROM blobs WHERE ${unused} AND hash NOT IN (SELECT substr(before, -64) FROM changes UNION SELECT substr(after, -64) FROM changes)`);
    const history = this.db.query<{ size: number }, []>(
      `SELECT total(length(data)) AS size FROM blobs WHERE ${unused}`,
    );
    const dropOldest = this.db.query(
      `DELETE FROM turns WHERE seq < (SELECT max(seq) FROM turns) AND seq IN
      (SELECT seq FROM turns ORDER BY seq LIMIT (SELECT count(*) / 4 + 1 FROM turns))`,
    );
    if (due) {
      this.write(() => {
        this.db.query("DELETE FROM turns WHERE at < ?").run(now - MAX_AGE_MS);
        do sweep(); while ((history.get()?.size ?? 0) > limit && dropOldest.run().changes > 0);
      });
      this.db.run("PRAGMA incremental_vacuum");
    }
    this.set("collected", `${now} ${this.#size()}`);
  }
}
