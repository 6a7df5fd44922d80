import { setTimeout as sleep } from "node:timers/promises";
import { codeOf } from "../errors.ts";

export interface Lock {
  release(): void;
}

/**
 * A lock between processes, or `undefined` if another holds it. It is SQLite's file lock,
 * which the kernel frees when its holder dies, so none is ever stale.
 */
export async function tryLock(path: string): Promise<Lock | undefined> {
  const { Database } = await import("bun:sqlite");
  const db = new Database(path);
  try {
    db.run("PRAGMA journal_mode = OFF");
    db.run("BEGIN IMMEDIATE");
    return { release: () => db.close() };
  } catch (error) {
    db.close();
    if (codeOf(error)?.startsWith("SQLITE_BUSY")) return undefined;
    throw error;
  }
}

/** `onWait` is called after a second. */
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
