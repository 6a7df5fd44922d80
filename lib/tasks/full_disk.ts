import { rmSync } from "node:fs";
import { join } from "node:path";
import { hasRoom, pathsBelow, Room, stat } from "../base/mod.ts";
import type { Places } from "../config/mod.ts";

/** Less than this cannot be what filled a disk. */
const NOTABLE_BYTES = 5_000_000;

export const isDiskShort = ({ terraHome }: Places): boolean =>
  Boolean(stat(terraHome)) && new Room(terraHome).isShort;

export const tellsOfFullDisk = (message: string | null): boolean =>
  /ENOSPC|No space left|disk is full|Free some disk space/i.test(message ?? "");

/**
 * If the disk has run out and a task has written much, its largest new files are removed until there
 * is room. Nothing else, its own work included, could be saved otherwise. Returns what went.
 */
export function shed(places: Places, top: string, since: number): string[] {
  if (!isDiskShort(places)) return [];
  const made = pathsBelow(top).flatMap((path) => {
    const info = stat(join(top, path));
    return info?.isFile() && info.birthtimeMs >= since ? { path, bytes: info.blocks * 512 } : [];
  }).sort((a, b) => b.bytes - a.bytes);
  if (made.reduce((sum, { bytes }) => sum + bytes, 0) < NOTABLE_BYTES) return [];
  const removed: string[] = [];
  const smallest = (made[0]?.bytes ?? 0) / 100;
  for (const { path } of made.filter(({ bytes }) => bytes >= smallest)) {
    if (hasRoom(top, NOTABLE_BYTES)) break;
    rmSync(join(top, path), { force: true });
    removed.push(path);
  }
  return removed;
}
