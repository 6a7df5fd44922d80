import * as fs from "node:fs";
import { basename, dirname } from "node:path";
import { byteSize, codeOf, NO_ROOM, stat, tempSibling, TerraError } from "../base/mod.ts";
import { nameFrom, nativePath } from "./names.ts";

const READ_LIMIT = 64_000_000;
const { O_RDONLY, O_NOFOLLOW, O_NONBLOCK, O_DIRECTORY, O_WRONLY } = fs.constants;

/**
 * Opens a real path, and checks that the descriptor is that path. A background job
 * could otherwise swap a folder for a link between the verdict and the access.
 */
function withOpen<T>(
  real: string,
  flags: number,
  use: (descriptor: number, pinned: string) => T,
): T {
  const descriptor = fs.openSync(nativePath(real), flags | O_NOFOLLOW | O_NONBLOCK);
  try {
    const pinned = process.platform === "linux" ? `/proc/self/fd/${descriptor}` : undefined;
    const opened = pinned
      ? fs.readlinkSync(pinned, "buffer")
      : fs.realpathSync(nativePath(real), "buffer");
    if (!opened.equals(Buffer.from(nativePath(real)))) {
      throw new TerraError(`${real} now leads to ${nameFrom(opened)}, so it was left alone.`);
    }
    return use(descriptor, pinned ?? real);
  } finally {
    fs.closeSync(descriptor);
  }
}

/** One read serves, unless the file is not of the size that it had. */
function readWhole(descriptor: number, size: number): Buffer {
  const content = Buffer.allocUnsafe(size + 1);
  const read = fs.readSync(descriptor, content, 0, size + 1, 0);
  return read === size ? content.subarray(0, size) : fs.readFileSync(descriptor);
}

export function readFile(real: string): Buffer | undefined {
  try {
    return withOpen(real, O_RDONLY, (descriptor) => {
      const info = fs.fstatSync(descriptor);
      if (!info.isFile()) {
        throw new TerraError(
          `${real} is ${
            info.isDirectory() ? "a folder. List it with glob" : "not a regular file"
          }.`,
        );
      }
      if (info.size > READ_LIMIT) {
        throw new TerraError(
          `${real} is ${byteSize(info.size)}, over the limit of 64 MB. Use bash.`,
        );
      }
      return readWhole(descriptor, info.size);
    });
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

const GLANCE = Buffer.allocUnsafeSlow(262_144);

/**
 * A small file's content, at half the cost of `readFile` and without its check of the folders
 * above. So it may serve to pass a file over, and must never be shown or kept. It is valid until
 * the next call.
 */
export function glanceAt(real: string): Buffer | undefined {
  let descriptor: number | undefined;
  try {
    descriptor = fs.openSync(nativePath(real), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    const size = fs.readSync(descriptor, GLANCE, 0, GLANCE.length, 0);
    return size < GLANCE.length ? GLANCE.subarray(0, size) : undefined;
  } catch {
    return undefined;
  } finally {
    if (descriptor !== undefined) fs.closeSync(descriptor);
  }
}

/**
 * Runs `change` on a name for `real` that no link above it can redirect. Missing folders are made.
 */
export function inFolderOf(real: string, change: (path: string) => void): void {
  const folder = dirname(real);
  if (!stat(nativePath(folder))) inFolderOf(folder, (path) => fs.mkdirSync(nativePath(path)));
  withOpen(folder, O_RDONLY | O_DIRECTORY, (_, pinned) => change(`${pinned}/${basename(real)}`));
}

/** Puts in place what `make` creates under a temporary name, so that no one sees half of it. */
export function replace(real: string, make: (temporary: string | Buffer) => void): void {
  inFolderOf(real, (path) => {
    const temporary = nativePath(tempSibling(path));
    fs.rmSync(temporary, { force: true });
    try {
      make(temporary);
      fs.renameSync(temporary, nativePath(path));
    } catch (error) {
      fs.rmSync(temporary, { force: true });
      throw error;
    }
  });
}

/** It grows first, so that a full disk is met while the old content is whole. */
function writeInPlace(real: string, content: Uint8Array, mode: number, oldSize: number): void {
  withOpen(real, O_WRONLY, (descriptor) => {
    const writeFrom = (start: number, end: number) => {
      for (let at = start; at < end;) at += fs.writeSync(descriptor, content, at, end - at, at);
    };
    try {
      writeFrom(oldSize, content.length);
    } catch (error) {
      fs.ftruncateSync(descriptor, oldSize);
      throw error;
    }
    writeFrom(0, Math.min(oldSize, content.length));
    fs.ftruncateSync(descriptor, content.length);
    fs.fchmodSync(descriptor, mode);
  });
}

export function writeFile(real: string, content: Uint8Array, mode: number): void {
  const old = stat(nativePath(real));
  try {
    // A rename would part the file from its other names.
    if (old?.isFile() && old.nlink > 1) return writeInPlace(real, content, mode, old.size);
    replace(real, (temporary) => {
      fs.writeFileSync(temporary, content, { flag: "wx", mode: 0o600 });
      if (old && process.getuid?.() === 0) fs.chownSync(temporary, old.uid, old.gid);
      fs.chmodSync(temporary, mode);
    });
  } catch (error) {
    if (codeOf(error) !== "ENOSPC" && codeOf(error) !== "EDQUOT") throw error;
    throw new TerraError(`The disk is full, so ${real} was left as it was. ${NO_ROOM}.`);
  }
}
