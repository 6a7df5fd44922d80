import type { Database as Sqlite, SQLQueryBindings } from "bun:sqlite";
import { closeSync, mkdirSync, openSync } from "node:fs";
import { dirname } from "node:path";
import { codeOf, invalid, messageOf, TerraError } from "../errors.ts";
import { stat } from "./files.ts";
import { hasRoom, NO_ROOM } from "./room.ts";

const BUSY_MS = 30_000;

export interface StoreFormat {
  migrations: readonly string[];
  /** What is lost with it, such as "the memory". */
  holds: string;
}

/** The store itself is at fault. The message names it, what is lost, and the way on. */
export class StoreError extends TerraError {}

interface Statement<Row, Values extends unknown[]> {
  get(...values: Values): Row | null;
  all(...values: Values): Row[];
  run(...values: Values): { changes: number; lastInsertRowid: number | bigint };
}

type AsList<Values> = Values extends unknown[] ? Values : [Values];

const damaged = (path: string, holds: string, how: string): StoreError =>
  new StoreError(
    `${path} is damaged (${how}), and was left as it is. ` +
      `Restore it from a backup, or move it aside to start a new one, which loses ${holds}.`,
  );

function explained(error: unknown, path: string, holds: string): unknown {
  const code = codeOf(error) ?? "";
  if (/^SQLITE_(NOTADB|CORRUPT)/.test(code)) return damaged(path, holds, messageOf(error));
  if (!/^(SQLITE_(FULL|IOERR|CANTOPEN|READONLY)|E[A-Z]+$)/.test(code)) return error;
  const remedy = /FULL|ENOSPC|EDQUOT/.test(code) || !hasRoom(stat(path) ? path : "/", 0)
    ? `${NO_ROOM}, and try again`
    : "Check that its folder is writable and that the disk has room";
  return new StoreError(`Cannot use ${path}: ${messageOf(error)}. ${remedy}.`);
}

/** SQLite, with every fault of the file or the disk explained. */
export class Database {
  constructor(private readonly db: Sqlite, readonly path: string, private readonly holds: string) {}

  #try<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      throw explained(error, this.path, this.holds);
    }
  }

  damaged(how: string): StoreError {
    return damaged(this.path, this.holds, how);
  }

  query<Row = unknown, Values = SQLQueryBindings[]>(sql: string): Statement<Row, AsList<Values>> {
    const statement = () => this.db.query<Row, SQLQueryBindings[]>(sql);
    return {
      get: (...values) => this.#try(() => statement().get(...values as SQLQueryBindings[])),
      all: (...values) => this.#try(() => statement().all(...values as SQLQueryBindings[])),
      run: (...values) => this.#try(() => statement().run(...values as SQLQueryBindings[])),
    };
  }

  /** One row at a time, for a table that need not fit in memory. */
  *rows<Row>(sql: string): Generator<Row> {
    try {
      using statement = this.db.prepare<Row, []>(sql);
      yield* statement.iterate();
    } catch (error) {
      throw explained(error, this.path, this.holds);
    }
  }

  run(sql: string): void {
    this.#try(() => this.db.run(sql));
  }

  /** All of `work` sees one state of the store. */
  read<T>(work: () => T): T {
    return this.#try(this.db.transaction(work));
  }

  /** All of `work` is stored, or none. */
  write<T>(work: () => T): T {
    return this.#try(this.db.transaction(work).immediate);
  }

  /** Reads every page, and throws if one is damaged. */
  check(): void {
    const finding =
      this.query<{ quick_check: string }, []>("PRAGMA quick_check(1)").get()?.quick_check ?? "";
    if (finding !== "ok") throw this.damaged(finding.split("\n").at(-1) ?? "");
  }

  close(): void {
    this.db.close();
  }
}

/** Bun brings its own SQLite, except on macOS, where it is as old as the system. */
export async function sqliteVersion(): Promise<string> {
  using db = new (await import("bun:sqlite")).Database(":memory:");
  return db.query<{ version: string }, []>("SELECT sqlite_version() AS version").get()?.version ??
    "0.0.0";
}

const versionOf = (db: Sqlite) =>
  db.query<{ user_version: number }, []>("PRAGMA user_version").get()?.user_version ?? 0;

/**
 * Opens a store, applying the migrations that it lacks. A newer or damaged one is refused,
 * untouched.
 */
export async function openDatabase(
  path: string,
  { migrations, holds }: StoreFormat,
): Promise<Database> {
  const sqlite = await import("bun:sqlite");
  let db: Sqlite | undefined;
  try {
    const info = stat(path);
    // A new store is empty too, but has never been written.
    if (info?.size === 0 && info.birthtimeMs > 0 && info.mtimeMs > info.birthtimeMs) {
      throw damaged(path, holds, "it was emptied");
    }
    if (!info) {
      mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      closeSync(openSync(path, "a", 0o600));
    }
    db = new sqlite.Database(path, { strict: true });
    db.run(`PRAGMA busy_timeout = ${BUSY_MS}`);
    const version = versionOf(db);
    if (version > migrations.length) {
      throw invalid(
        `${path} has format ${version}, and this Terra reads up to ${migrations.length}. Upgrade Terra.`,
      );
    }
    if (version < migrations.length) await migrate(db, migrations, version === 0);
    db.run("PRAGMA synchronous = NORMAL");
    return new Database(db, path, holds);
  } catch (error) {
    db?.close();
    throw explained(error, path, holds);
  }
}

async function migrate(db: Sqlite, migrations: readonly string[], empty: boolean): Promise<void> {
  // An empty store has nothing to lose, so its first tables need not wait for the disk.
  if (empty) db.run("PRAGMA synchronous = OFF; PRAGMA auto_vacuum = INCREMENTAL");
  // The switch to WAL does not honour busy_timeout when two processes make one store at once.
  for (let attempt = 0;; attempt++) {
    try {
      db.run("PRAGMA journal_mode = WAL");
      break;
    } catch (error) {
      if (!codeOf(error)?.startsWith("SQLITE_BUSY") || attempt > 200) throw error;
      await Bun.sleep(10);
    }
  }
  db.transaction(() => {
    for (const step of migrations.slice(versionOf(db))) db.run(step);
    db.run(`PRAGMA user_version = ${migrations.length}`);
  }).immediate();
}
