// Linux's notices of changed files. `fs.watch` cannot serve: it drops some, and says nothing of that.
import { closeSync, readFileSync, readSync, statfsSync } from "node:fs";
import { codeOf, stat } from "../base/mod.ts";

const NONBLOCKING_CLOSED_ON_EXEC = 0o2004000;
/** A write, a new mode, a close after writing (which covers `mmap`), a move, a creation, a removal. */
const ANY_CHANGE = 0x2 | 0x4 | 0x8 | 0xc0 | 0x100 | 0x200;
const ONLY_A_REAL_FOLDER = 0x1000000 | 0x2000000;
const OVERFLOW = 0x4000;
const HEADER_BYTES = 16;
/** ext4, XFS, Btrfs, tmpfs, ZFS, F2FS and overlays. Another machine can change the others unseen. */
const LOCAL_SYSTEMS = [
  0xef53,
  0x58465342,
  0x9123683e,
  0x1021994,
  0x2fc12fc1,
  0xf2f52010,
  0x794c7630,
];
/** The user's editor needs watches too. */
const SHARE_OF_WATCHES = 1 / 8;

export class Inotify {
  readonly #watches = new Set<number>();
  readonly #buffer = Buffer.alloc(65_536);

  private constructor(
    private readonly descriptor: number,
    private readonly add: (path: Buffer) => number,
    private readonly device: number | undefined,
    private readonly most: number,
  ) {}

  /** `undefined` where the system cannot report every change below `top`. */
  static async open(top: string): Promise<Inotify | undefined> {
    try {
      if (process.platform !== "linux" || !LOCAL_SYSTEMS.includes(statfsSync(top).type)) return;
      const allowed = Number(readFileSync("/proc/sys/fs/inotify/max_user_watches", "utf8"));
      const { symbols } = (await import("bun:ffi")).dlopen("libc.so.6", {
        inotify_init1: { args: ["i32"], returns: "i32" },
        inotify_add_watch: { args: ["i32", "ptr", "u32"], returns: "i32" },
      });
      const descriptor = symbols.inotify_init1(NONBLOCKING_CLOSED_ON_EXEC);
      if (descriptor < 0) return;
      const add = (path: Buffer) =>
        symbols.inotify_add_watch(descriptor, path, ANY_CHANGE | ONLY_A_REAL_FOLDER);
      return new Inotify(descriptor, add, stat(top)?.dev, allowed * SHARE_OF_WATCHES);
    } catch {
      // Looking at every file is slower, and as right.
      return undefined;
    }
  }

  /** Returns the folder's number, unless it cannot be watched. */
  watch(folder: string | Buffer): number | undefined {
    if (this.#watches.size >= this.most || stat(folder)?.dev !== this.device) return undefined;
    const number = this.add(Buffer.concat([Buffer.from(folder), Buffer.of(0)]));
    if (number < 0) return undefined;
    this.#watches.add(number);
    return number;
  }

  #read(): number {
    try {
      return readSync(this.descriptor, this.#buffer);
    } catch (error) {
      if (codeOf(error) === "EAGAIN") return 0;
      throw error;
    }
  }

  /** The folders in which something has changed since the last call. */
  changed(): Set<number> | "any" {
    const numbers = new Set<number>();
    let hasOverflowed = false;
    for (let length = this.#read(); length > 0; length = this.#read()) {
      for (let at = 0; at < length; at += HEADER_BYTES + this.#buffer.readUInt32LE(at + 12)) {
        numbers.add(this.#buffer.readInt32LE(at));
        hasOverflowed ||= (this.#buffer.readUInt32LE(at + 4) & OVERFLOW) !== 0;
      }
    }
    return hasOverflowed ? "any" : numbers;
  }

  close(): void {
    closeSync(this.descriptor);
  }
}
