import type { Database } from "bun:sqlite";
import { closeSync, mkdirSync, openSync } from "node:fs";
import { dirname } from "node:path";
import { codeOf, invalid, messageOf, TerraError } from "../errors.ts";
import { stat } from "./files.ts";

export type { Database };

const BUSY_MS = 30_000;

const versionOf = (db: Database) =>
  db.query<{ user_version: number }, []>("PRAGMA user_version").get()?.user_version ?? 0;

/** Opens a store, applying the `migrations` that it lacks. A newer or damaged one is refused, untouched. */
export async function openDatabase(path: string, migrations: readonly string[]): Promise<Database> {
  const sqlite = await import("bun:sqlite");
  let db: Database | undefined;
  try {
    if (!stat(path)) {
      mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      closeSync(openSync(path, "a", 0o600));
    }
    db = new sqlite.Database(path, { strict: true });
    db.run(`PRAGMA busy_timeout = ${BUSY_MS}`);
    const version = versionOf(db);
    if (version > migrations.length) {
      throw invalid(`${path} has format ${version}, and this Terra reads up to ${migrations.length}. Upgrade Terra.`);
    }
    if (version < migrations.length) await migrate(db, migrations, version === 0);
    db.run("PRAGMA synchronous = NORMAL");
    return db;
  } catch (error) {
    db?.close();
    if (error instanceof TerraError) throw error;
    const remedy = /NOTADB|CORRUPT/.test(codeOf(error) ?? "")
      ? "It is damaged and was left as it is. Restore it, or move it aside to start a new one."
      : "Check that its folder is writable and that the disk has room.";
    throw new TerraError(`Cannot open ${path}: ${messageOf(error)}. ${remedy}`);
  }
}

async function migrate(db: Database, migrations: readonly string[], empty: boolean): Promise<void> {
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
