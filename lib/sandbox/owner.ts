import { readText, stat } from "../base/mod.ts";

function nameOf(uid: number): string | undefined {
  const accounts = readText("/etc/passwd")?.split("\n").map((line) => line.split(":"));
  return accounts?.find(([, , id]) => id === String(uid))?.[0];
}

/**
 * Root can write in another user's folder, and a command that root starts in the sandbox cannot.
 * Says so, if that is the case here.
 */
export function foreignOwner(folder: string): { fault: string; remedy: string } | undefined {
  const info = stat(folder);
  if (!info || process.platform !== "linux" || process.getuid?.() !== 0) return undefined;
  const writeBit = info.gid === process.getgid?.() ? 0o020 : 0o002;
  if (info.uid === 0 || info.mode & writeBit) return undefined;
  const name = nameOf(info.uid);
  const owner = name ? `${name} (uid ${info.uid})` : `uid ${info.uid}`;
  return {
    fault:
      `${folder} belongs to ${owner}, and in the sandbox root cannot write another user's files`,
    remedy: `Run Terra as that user (sudo -u ${
      name ?? `'#${info.uid}'`
    }, or docker run --user ${info.uid})`,
  };
}
