import { mkdirSync, mkdtempSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Lease, removeTree, stat } from "../base/mod.ts";
import { helperCommand } from "./helper/command.ts";

/**
 * On Linux, where commands find `shared`. Each command's /dev is its own, so nothing is left of the
 * mount point.
 */
const SHARED = "/dev/terra";
const PROGRAM = "/dev/terra-program";

/** A session's temporary folder. After a kill, `sweepTemporary` removes it. */
export class Scratch {
  readonly folder = mkdtempSync(join(realpathSync(tmpdir()), "terra-"));
  /** The commands' /tmp. */
  readonly tmp = this.#made("tmp");
  /** Terra's sockets and scripts, which commands can use and not change. */
  readonly shared = this.#made("shared");
  readonly #isMounted = process.platform === "linux";

  readonly #leasing = Lease.take(this.folder).then((lease) => this.#lease = lease, () => {});
  #lease: Lease | undefined;

  /** Synchronous, so that it can run while Terra exits. */
  remove(): void {
    removeTree(this.folder);
    if (this.#lease) this.#lease.release();
    else this.#leasing.then((lease) => lease?.release());
  }

  #made(name: string): string {
    mkdirSync(join(this.folder, name), { recursive: true });
    return join(this.folder, name);
  }

  /** Where a relay puts the socket of a published port. */
  published(): string {
    return this.#made("shared/published");
  }

  /** A path in `shared`, as a command sees it. */
  seen(path: string): string {
    return this.#isMounted ? SHARED + path.slice(this.shared.length) : path;
  }

  /** How a command starts Terra's helper. The program itself may lie where commands cannot see. */
  helper(): string[] {
    return this.#isMounted ? [PROGRAM, ...helperCommand().slice(1)] : helperCommand();
  }

  mounts(): string[] {
    return [
      "--ro-bind",
      this.shared,
      SHARED,
      ...stat(process.execPath) ? ["--ro-bind", process.execPath, PROGRAM] : [],
    ];
  }
}
