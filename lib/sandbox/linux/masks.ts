import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { foldersAbove, isWithin, stat } from "../../base/mod.ts";
import { type PathPolicy, realPath, SERVICE_SOCKETS } from "../../config/mod.ts";

export const mask = (path: string): string[] =>
  stat(path)?.isDirectory()
    ? ["--tmpfs", path, "--remount-ro", path]
    : ["--ro-bind", "/dev/null", path];

/** A socket under a read-only mount can still be reached, so each is covered. */
function listeningSockets(): string[] {
  const table = existsSync("/proc/net/unix") ? readFileSync("/proc/net/unix", "utf8") : "";
  return [...table.matchAll(/ (\/.+)$/gm)].map(([, path = ""]) => path).filter((path) =>
    stat(path)?.isSocket()
  );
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
 * A socket may have closed by now. Naming it as a source makes bubblewrap fail then, and not create
 * a file there.
 */
const maskExisting = (path: string) =>
  stat(path)?.isSocket() ? ["--ro-bind", path, path, ...mask(path)] : mask(path);

/**
 * What no command may see, whatever it is: Terra's home, credentials, and the sockets of services.
 */
export function fixedMasks(
  { settings, credentials, workspace, writable }: PathPolicy,
  scratch: string,
): string[] {
  const sockets = [...new Set([...SERVICE_SOCKETS, ...listeningSockets()])].map((path) =>
    realPath(path, "/").real
  )
    .filter((path) => !writable.some((folder) => isWithin(path, folder) || isWithin(folder, path)))
    .filter((path) =>
      !isWithin(path, "/tmp") || isWithin(path, workspace) || isWithin(path, settings.home)
    )
    .filter((path) =>
      !isWithin(path, scratch) && !(settings.isolation && isWithin(path, settings.isolation.origin))
    );
  const paths = [...new Set([settings.terraHome, ...credentials, ...sockets])]
    .filter((path) => stat(path) && isReachable(path) && !isWithin(workspace, path));
  const masks = paths.filter((path) =>
    !paths.some((other) => other !== path && isWithin(path, other))
  ).flatMap(
    maskExisting,
  );
  const npmrc = realPath(".npmrc", settings.home);
  if (!npmrc.info?.isFile()) return masks;
  // Builds need its registry, and not its tokens.
  const copy = join(scratch, "npmrc");
  if (!stat(copy)) {
    writeFileSync(
      copy,
      readFileSync(npmrc.real, "utf8").replace(/^.*(_auth|_password|:\/\/[^/\s]*@).*$/gim, ""),
    );
  }
  return [...masks, "--ro-bind", copy, npmrc.real];
}
