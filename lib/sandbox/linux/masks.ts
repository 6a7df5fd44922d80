import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  foldersAbove,
  hashOf,
  isWithin,
  outermost,
  stat,
  withoutCredentials,
} from "../../base/mod.ts";
import { holdsCredentials, type PathPolicy, realPath } from "../../config/mod.ts";

export const mask = (path: string): string[] =>
  stat(path)?.isDirectory()
    ? ["--tmpfs", path, "--remount-ro", path]
    : ["--ro-bind", "/dev/null", path];

/** Shows a tool's settings file without its credentials. */
export function filtered(path: string, scratch: string): string[] {
  if (!holdsCredentials(path)) return [];
  const text = withoutCredentials(readFileSync(path, "utf8"));
  const copy = join(scratch, `settings-${hashOf(text).slice(0, 16)}`);
  if (!stat(copy)) writeFileSync(copy, text);
  return ["--ro-bind", copy, path];
}

function listeningSockets(): string[] {
  const table = existsSync("/proc/net/unix") ? readFileSync("/proc/net/unix", "utf8") : "";
  const paths = new Set([...table.matchAll(/ (\/.+)$/gm)].map(([, path = ""]) => path));
  return [...paths].filter((path) => !path.startsWith("/run/") && stat(path)?.isSocket())
    .map((path) => realPath(path, "/").real);
}

/** bubblewrap has none of root's rights in another user's folder, and nor has a command. */
function isReachable(path: string): boolean {
  const [uid, gid] = [process.getuid?.(), process.getgid?.()];
  return uid !== 0 ||
    foldersAbove(path).slice(1).map(stat).every((info) =>
      info && (info.uid === uid || info.mode & (info.gid === gid ? 0o010 : 0o001))
    );
}

/**
 * Covers what no command may have, where it lies in sight: Terra's home, credentials, and sockets,
 * which can be reached even on a read-only mount.
 */
export function secretMasks(
  { settings: { terraHome, isolation }, credentials, workspace, openings }: PathPolicy,
  isInSight: (real: string) => boolean,
  scratch: string,
): string[] {
  const isCovered = (path: string) => isolation && isWithin(path, isolation.origin);
  const paths = [...new Set([terraHome, ...credentials, ...listeningSockets()])]
    .filter((path) => isInSight(path) && !isCovered(path) && !isWithin(workspace, path))
    .filter((path) => stat(path) && isReachable(path));
  return [
    ...outermost(paths).flatMap(mask),
    ...[...openings.settings].flatMap((path) => filtered(path, scratch)),
  ];
}
