import { mkdirSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stat } from "./files.ts";
import { Lease } from "./lease.ts";

/** A temporary folder that is leased before it is made, so that no kill leaves it there for good. */
export async function temporaryFolder(): Promise<Lease> {
  const name = `terra-${crypto.randomUUID().slice(0, 6)}`;
  const path = join(realpathSync(tmpdir()), name);
  const lease = stat(path) ? undefined : await Lease.take(path);
  if (!lease) return temporaryFolder();
  mkdirSync(path, { mode: 0o700 });
  return lease;
}

/** Removes the temporary folders of this user's Terras that were killed. */
export async function sweepTemporary(): Promise<void> {
  const parent = realpathSync(tmpdir());
  const isLeased = (name: string) =>
    /^terra-\w{6}$/.test(name) && stat(join(parent, `${name}.lock`))?.uid === process.getuid?.();
  for await (using _dead of Lease.abandoned(parent, isLeased));
}
