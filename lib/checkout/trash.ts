import { mkdirSync, readdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { stat } from "../base/mod.ts";

const PATIENCE_MS = 2000;
const FORGOTTEN_MS = 3_600_000;
/** A build may leave read-only folders. `chmod -R` follows no link. */
const REMOVE = 'rm -rf -- "$@" || { chmod -R u+rwX "$@"; rm -rf -- "$@"; }';

/**
 * Takes a folder from its place at once. Removing 50,000 files can take minutes, so a process of
 * its own does that, and nobody waits long for it.
 */
export async function throwAway(folder: string, terraHome: string): Promise<void> {
  const trash = join(terraHome, "trash");
  mkdirSync(trash, { recursive: true, mode: 0o700 });
  const forgotten = readdirSync(trash).map((name) => join(trash, name))
    .filter((path) => Date.now() - (stat(path)?.ctimeMs ?? Infinity) > FORGOTTEN_MS);
  const thrown = join(trash, crypto.randomUUID());
  renameSync(folder, thrown);
  const remover = Bun.spawn(["/bin/sh", "-c", REMOVE, "sh", thrown, ...forgotten], {
    cwd: "/",
    env: {},
    stdio: ["ignore", "ignore", "ignore"],
    detached: true,
  });
  const patience = Promise.withResolvers<void>();
  const timer = setTimeout(patience.resolve, PATIENCE_MS);
  await Promise.race([remover.exited, patience.promise]);
  clearTimeout(timer);
  remover.unref();
}
