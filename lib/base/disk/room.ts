import { statfsSync } from "node:fs";

const MB = 1_000_000;
/** Larger contents give way first, so that pictures do not take the room of source files. */
const SMALL = 100_000;

export const NO_ROOM = "Free some disk space";

/**
 * What Terra may keep of its own at a path, and still leave the user room to work. It asks the disk
 * once.
 */
export class Room {
  #free: number;
  readonly #reserve: number;

  constructor(path: string) {
    const { bavail, blocks, bsize } = statfsSync(path);
    // Some file systems do not say.
    this.#free = blocks === 0 ? Infinity : bavail * bsize;
    this.#reserve = Math.min(250 * MB, blocks * bsize / 4);
  }

  get free(): number {
    return this.#free;
  }

  /** So little is left that Terra's own stores are in danger. */
  get isShort(): boolean {
    return this.#free < this.#reserve / 2;
  }

  /**
   * Whether `bytes` more fit. If so they count as used, since the disk learns of them only later.
   */
  take(bytes: number): boolean {
    // SQLite holds new data twice for a while.
    const left = this.#free - 2 * bytes;
    const fits = left > (bytes > SMALL ? 2 * this.#reserve : this.#reserve);
    if (fits) this.#free = left;
    return fits;
  }
}

export const hasRoom = (path: string, bytes: number): boolean => new Room(path).take(bytes);
