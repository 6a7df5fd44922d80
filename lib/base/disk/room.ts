import { statfsSync } from "node:fs";

const MB = 1_000_000;
/** Larger contents give way first, so that pictures do not take the room of source files. */
const SMALL = 100_000;

export const NO_ROOM = "Free some disk space";

/** Whether Terra may keep `bytes` of its own at `path`, and still leave the user room to work. */
export function hasRoom(path: string, bytes: number): boolean {
  const { bavail, blocks, bsize } = statfsSync(path);
  // Some file systems do not say.
  if (blocks === 0) return true;
  const reserve = Math.min(250 * MB, blocks * bsize / 4);
  // SQLite holds new data twice for a while.
  return bavail * bsize - 2 * bytes > (bytes > SMALL ? 2 * reserve : reserve);
}
