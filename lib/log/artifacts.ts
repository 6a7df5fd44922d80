import * as fs from "node:fs";
import { join } from "node:path";
import { asFinallyShown, byteSize, codeOf, hasRoom, stat, TerraError } from "../base/mod.ts";
import { EDGE, excerpt } from "./excerpt.ts";
import { newId } from "./names.ts";

const OUTPUT_LIMIT = 16_000;
export const LINE_LIMIT = 2_000;
/** So much of a command's output is searched for the cause of a failure. */
const SEARCHED = 8_000_000;
const ARTIFACT_LIMIT = 32_000_000;
const FOLDER_LIMIT = 1_000_000_000;
const MAX_AGE_MS = 30 * 86_400_000;

/** A command's output as it arrives. Until it is asked for, memory holds only its two ends. */
interface Capture {
  write(bytes: Uint8Array): void;
  /** Sends all output to a file from now on, and returns the artifact's name. */
  spill(): string;
  /** What has arrived so far, as a terminal would show it, and within the limit. */
  text(): string;
  /** Its last whole lines, as a terminal would show them. */
  latest(): string;
  close(): void;
}

const clipLines = (text: string, name: () => string) =>
  text.replace(
    /^.{2001,}$/gm,
    (line) =>
      `${line.slice(0, LINE_LIMIT * 0.75)} [… line cut; see ${name()}] ${
        line.slice(-LINE_LIMIT / 8)
      }`.toWellFormed(),
  );

function cutDown(text: string, size: number, name: string): string {
  const where = size > ARTIFACT_LIMIT
    ? `its first ${byteSize(ARTIFACT_LIMIT)} are`
    : "all of it is";
  const gap = `[… cut: the output is ${byteSize(size)}, and ${where} in ${name}; use read_file …]`;
  return clipLines(excerpt(text, gap), () => name);
}

/** Output that is too long for the model's context, kept on disk under a name. */
export class Artifacts {
  readonly #folder: string;
  #used = false;

  constructor(stores: string) {
    this.#folder = join(stores, "artifacts");
  }

  #create(): { name: string; descriptor: number } {
    if (!this.#used) this.#prune();
    this.#used = true;
    const id = newId();
    return { name: `artifact:${id}`, descriptor: fs.openSync(join(this.#folder, id), "wx", 0o600) };
  }

  #prune(): void {
    fs.mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    const files = fs.readdirSync(this.#folder).map((name) => ({
      name,
      info: stat(join(this.#folder, name)),
    }));
    let total = 0;
    for (
      const { name, info } of files.sort((a, b) => (b.info?.mtimeMs ?? 0) - (a.info?.mtimeMs ?? 0))
    ) {
      total += info?.size ?? 0;
      if (total > FOLDER_LIMIT || Date.now() - (info?.mtimeMs ?? 0) > MAX_AGE_MS) {
        fs.rmSync(join(this.#folder, name), { force: true });
      }
    }
  }

  /** Returns whether there was room. If not, the artifact ends with a line that says so. */
  #append(descriptor: number, bytes: Uint8Array): boolean {
    const fits = hasRoom(this.#folder, bytes.length);
    try {
      fs.writeFileSync(
        descriptor,
        fits ? bytes : "\n[The rest was not kept: the disk is nearly full.]\n",
      );
    } catch (error) {
      if (codeOf(error) !== "ENOSPC") throw error;
    }
    return fits;
  }

  save(text: string): string {
    const { name, descriptor } = this.#create();
    try {
      this.#append(descriptor, Buffer.from(text.slice(0, ARTIFACT_LIMIT)));
    } finally {
      fs.closeSync(descriptor);
    }
    return name;
  }

  read(name: string): Buffer {
    return fs.readFileSync(this.#pathOf(name));
  }

  #pathOf(name: string): string {
    const [, id] = /^artifact:([0-9a-f]{12})$/.exec(name) ?? [];
    if (!id || !stat(join(this.#folder, id))?.isFile()) {
      throw new TerraError(`There is no ${name}. Use a name that a result gave.`);
    }
    return join(this.#folder, id);
  }

  /**
   * `text` within the limits on size and line length. What is cut goes to an artifact. A `paged`
   * one has its size already.
   */
  fit(text: string, paged = false): string {
    if (text.length <= LINE_LIMIT) return text;
    let name: string | undefined;
    const saved = () => name ??= this.save(text);
    const size = Buffer.byteLength(text);
    return paged || size <= OUTPUT_LIMIT ? clipLines(text, saved) : cutDown(text, size, saved());
  }

  /** Progress bars are drawn out before anything is cut, since they may be most of the output. */
  #shownOf(name: string, size: number, ends: { head: Buffer; tail: Buffer }): string {
    using opened = new DisposableStack();
    const descriptor = opened.adopt(fs.openSync(this.#pathOf(name), "r"), fs.closeSync);
    const start = Buffer.allocUnsafe(Math.min(size, SEARCHED));
    const stored = start.subarray(0, fs.readSync(descriptor, start));
    const known = stored.length < ends.head.length ? ends.head : stored;
    const shown = asFinallyShown(stored.length === size ? `${stored}` : `${known}\n${ends.tail}`);
    return stored.length === size && Buffer.byteLength(shown) <= 2 * EDGE
      ? shown
      : cutDown(shown, size, name);
  }

  capture(): Capture {
    let head = Buffer.alloc(0);
    let tail = Buffer.alloc(0);
    let size = 0;
    let file: { name: string; descriptor: number } | undefined;
    let room = true;
    const keep = (bytes: Uint8Array) => {
      if (file && room) room = this.#append(file.descriptor, bytes);
    };
    const spill = () => {
      if (file) return file.name;
      file = this.#create();
      keep(head);
      return file.name;
    };
    return {
      spill,
      write(bytes) {
        if (size + bytes.length > 2 * EDGE) spill();
        if (size < ARTIFACT_LIMIT) keep(bytes.subarray(0, ARTIFACT_LIMIT - size));
        if (size < 2 * EDGE) head = Buffer.concat([head, bytes.subarray(0, 2 * EDGE - size)]);
        tail = Buffer.concat([tail, bytes.subarray(-EDGE)]).subarray(-EDGE);
        size += bytes.length;
      },
      text: () =>
        size <= 2 * EDGE
          ? asFinallyShown(head.toString())
          : this.#shownOf(spill(), size, { head, tail }),
      latest: () =>
        asFinallyShown(
          size > tail.length ? tail.toString().replace(/^[^\n\r]*/, "") : tail.toString(),
        ),
      close: () => file && fs.closeSync(file.descriptor),
    };
  }
}
