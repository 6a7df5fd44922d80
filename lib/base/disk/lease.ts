import { mkdirSync, readdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { removeTree, stat } from "./files.ts";
import { type Lock, tryLock } from "./lock.ts";

/**
 * A path that one live process owns. The kernel frees the lock when that process dies, so whoever
 * can take a lease that exists has found what a dead owner left.
 */
export class Lease implements Disposable {
  private constructor(readonly path: string, private readonly lock: Lock) {}

  /** `undefined` while another owns it. Nothing is made or removed at the path itself. */
  static async take(path: string): Promise<Lease | undefined> {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    const lock = await tryLock(`${path}.lock`);
    return lock && new Lease(path, lock);
  }

  /** Takes each lease in `parent` whose owner has died. The caller releases or disposes it. */
  static async *abandoned(
    parent: string,
    isWanted = (_name: string) => true,
  ): AsyncGenerator<Lease> {
    const entries = stat(parent) ? readdirSync(parent) : [];
    const names = new Set(entries.map((name) => name.replace(/\.lock(-journal)?$/, "")));
    for (const name of [...names].filter(isWanted)) {
      const lease = await Lease.take(join(parent, name));
      if (lease) yield lease;
    }
  }

  /** Gives it up, and leaves what is at the path for the next owner. */
  release(): void {
    for (const end of [".lock-journal", ".lock"]) rmSync(this.path + end, { force: true });
    this.lock.release();
  }

  /** Gives it up, and removes what is at the path. */
  [Symbol.dispose](): void {
    removeTree(this.path);
    this.release();
  }
}
