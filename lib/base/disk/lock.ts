import { setTimeout as sleep } from "node:timers/promises";
import { codeOf } from "../errors.ts";

export interface Lock {
  release(): void;
}

/** SQLite's question whether the file that it has open is still the one of that name. */
const HAS_MOVED = 20;

/**
 * A lock between processes, or `undefined` if another holds it. It is SQLite's file lock,
 * which the kernel frees when its holder dies, so none is ever stale.
 */
export async function tryLock(path: string): Promise<Lock | undefined> {
  const { Database } = await import("bun:sqlite");
  for (let tries = 0;; tries++) {
    const db = new Database(path);
    try {
      db.run("PRAGMA journal_mode = OFF");
      db.run("BEGIN IMMEDIATE");
      const hasMoved = new Int32Array(2);
      db.fileControl(HAS_MOVED, hasMoved);
      if (!hasMoved[0]) return { release: () => db.close() };
    } catch (error) {
      const code = codeOf(error) ?? "";
      const wasRemoved = /^SQLITE_(IOERR|READONLY_DBMOVED)/.test(code) && tries < 10;
      if (!wasRemoved) {
        db.close();
        if (code.startsWith("SQLITE_BUSY")) return undefined;
        throw error;
      }
    }
    // Its last owner removed the file as it left, and a lock on that file would keep nobody out.
    db.close();
  }
}

/** Waits until it has the lock. `onWait` is called once, after a second. */
export async function awaitLock(
  path: string,
  signal?: AbortSignal,
  onWait?: () => void,
): Promise<Lock> {
  for (let tries = 0;; tries++) {
    const lock = await tryLock(path);
    if (lock) return lock;
    if (tries === 40) onWait?.();
    await sleep(25, undefined, { signal });
  }
}
