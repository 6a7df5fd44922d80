import { dirname } from "node:path";
import { stat } from "../base/mod.ts";
import type { WaitingShell } from "./process.ts";

/** One for commands that read, and one for those that write. */
const MOST_SPARES = 2;

/**
 * Differs once a mount on `path` may have come off, as when an editor saves a file by replacing it.
 * A folder's `ctime` changes with its entries, so it serves only where no time of birth is kept,
 * and never for the system's own folders, such as a busy /tmp.
 */
function identityOf(path: string): string {
  const info = stat(path);
  const isKnownByBirth = info?.isDirectory() && (info.birthtimeMs > 0 || dirname(path) === "/");
  const since = isKnownByBirth ? info?.birthtimeMs : info?.ctimeMs;
  return `${info?.dev}:${info?.ino}:${since}`;
}

/** Equal only if a sandbox that was started earlier is the one that these words would start now. */
export const signatureOf = (argv: string[], env: Record<string, string>): string =>
  JSON.stringify([
    argv,
    env,
    [...new Set(argv)].filter((word) => word.startsWith("/")).map(identityOf),
  ]);

export interface Launch {
  signature: string;
  start(): WaitingShell;
}

/**
 * Sandboxes that are started while the model thinks, since starting one is most of a short
 * command's time.
 */
export class Spares {
  readonly #waiting = new Map<string, WaitingShell>();
  readonly #seen = new Set<string>();

  take({ signature, start }: Launch): WaitingShell {
    const shell = this.#waiting.get(signature);
    this.#waiting.delete(signature);
    if (shell?.isAlive()) return shell;
    shell?.discard();
    return start();
  }

  /** Starts one only for a signature that has come before: most that come once never come again. */
  stock({ signature, start }: Launch): void {
    const isRepeated = this.#seen.has(signature);
    if (this.#seen.size > 100) this.#seen.clear();
    this.#seen.add(signature);
    if (!isRepeated || this.#waiting.has(signature)) return;
    this.#keepOnly(MOST_SPARES - 1);
    this.#waiting.set(signature, start());
  }

  #keepOnly(newest: number): void {
    for (const [signature, shell] of this.#waiting) {
      if (this.#waiting.size <= newest) return;
      this.#waiting.delete(signature);
      shell.discard();
    }
  }

  close(): void {
    this.#keepOnly(0);
  }
}
