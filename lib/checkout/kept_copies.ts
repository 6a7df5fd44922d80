// Where there are no overlays, a large ignored folder must be copied for each task and each view.
// So a copy that has served is kept, and its next user mends only what differs.
import {
  chmodSync,
  type Dirent,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { hashOf, isWithin, removeTree, stat, writeAtomic } from "../base/mod.ts";
import { realPath } from "../config/mod.ts";
import { copyEntry, copyFolder } from "./copy.ts";

const UNUSED_FOR_MS = 7 * 86_400_000;
const MOST_OF_ONE_FOLDER = 4;
const FILES_BETWEEN_PAUSES = 1000;

/** For each file: how its original stood when it was copied, and how the copy stood then. */
type Prints = Map<string, [original: string, copy: string]>;

interface Loan {
  /** Where copies of the same folder of the user's are kept. */
  shelf: string;
  inode: number | undefined;
  prints: Prints;
}

/** The copies that this process is using, by where they lie. */
const loans = new Map<string, Loan>();

/** No program can change a file and leave both of these as they were. */
function printOf(path: string): string {
  const info = stat(path);
  return `${info?.ino}:${info?.ctimeMs}`;
}

const entriesIn = (folder: string) =>
  stat(folder)?.isDirectory() ? readdirSync(folder).map((name) => join(folder, name)) : [];

/** Moves a kept copy to `to`. Of several who try, the rename lets one have it. */
function takeFrom(shelf: string, to: string): Prints {
  for (const kept of entriesIn(shelf)) {
    try {
      renameSync(join(kept, "files"), to);
    } catch {
      continue;
    }
    const prints = JSON.parse(readFileSync(join(kept, "prints.json"), "utf8"));
    removeTree(kept);
    return new Map(prints);
  }
  return new Map();
}

/** Makes `copy` a folder with nothing that `original` lacks, and returns the original's entries. */
function mendFolder(original: string, copy: string): Dirent[] {
  const mode = statSync(original).mode | 0o700;
  const info = stat(copy);
  if (!info?.isDirectory()) {
    rmSync(copy, { force: true });
    mkdirSync(copy);
  }
  if (info?.mode !== mode) chmodSync(copy, mode);

  const entries = readdirSync(original, { withFileTypes: true });
  const names = new Set(entries.map(({ name }) => name));
  const present = readdirSync(copy);
  if ([...names, ...present].some((name) => name.includes("\uFFFD"))) {
    throw new Error("a name is not UTF-8");
  }
  for (const name of present) if (!names.has(name)) removeTree(join(copy, name));
  return entries;
}

/** Makes `to` the same as `from`. It follows no link. */
async function mend(
  from: string,
  to: string,
  known: Prints,
  signal?: AbortSignal,
): Promise<Prints> {
  const prints: Prints = new Map();
  const ofSource = loans.get(from)?.prints;
  /** A file of a task's own copy counts as the user's, until the task changes it. */
  const originalOf = (path: string) => {
    const print = printOf(from + path);
    const [users, asCopied] = ofSource?.get(path) ?? [];
    return users && asCopied === print ? users : print;
  };

  const folders = [""];
  for (const folder of folders) {
    for (const entry of mendFolder(from + folder, to + folder)) {
      const path = `${folder}/${entry.name}`;
      if (entry.isDirectory()) {
        folders.push(path);
        continue;
      }
      const original = originalOf(path);
      const was = known.get(path);
      const isIntact = was?.[0] === original && was[1] === printOf(to + path);
      if (!isIntact) {
        if (stat(to + path)) removeTree(to + path);
        copyEntry(from + folder, to + folder, entry.name);
      }
      prints.set(path, isIntact ? was : [original, printOf(to + path)]);
      if (prints.size % FILES_BETWEEN_PAUSES === 0) await new Promise(setImmediate);
      signal?.throwIfAborted();
    }
  }
  return prints;
}

/** Like `copyFolder`, for a large folder. Call `keepCopiesIn` before `to` is removed. */
export async function copyOrReuse(
  from: string,
  to: string,
  terraHome: string,
  signal?: AbortSignal,
): Promise<void> {
  const shelf = loans.get(from)?.shelf ?? join(terraHome, "copies", hashOf(from).slice(0, 16));
  mkdirSync(dirname(to), { recursive: true });
  removeTree(to);
  // A copy cannot be moved to another file system, so there none is kept.
  if (stat(dirname(to))?.dev !== stat(terraHome)?.dev) return await copyFolder(from, to, signal);
  try {
    const prints = await mend(from, to, takeFrom(shelf, to), signal);
    loans.set(to, { shelf, inode: stat(to)?.ino, prints });
  } catch {
    signal?.throwIfAborted();
    // If the fault is not the kept copy's, this meets it too, and names it.
    removeTree(to);
    await copyFolder(from, to, signal);
  }
}

function shelve(copy: string, { shelf, inode, prints }: Loan): void {
  // A command may have put a link on the way, to something of the user's.
  const { real, info } = realPath(copy, "/");
  if (real !== copy || info?.ino !== inode) return;
  const isStale = (kept: string) => Date.now() - (stat(kept)?.mtimeMs ?? Infinity) > UNUSED_FOR_MS;
  entriesIn(dirname(shelf)).flatMap(entriesIn).filter(isStale).forEach(removeTree);
  if (entriesIn(shelf).length >= MOST_OF_ONE_FOLDER) return;
  const kept = join(shelf, crypto.randomUUID());
  writeAtomic(join(kept, "prints.json"), JSON.stringify([...prints]));
  renameSync(copy, join(kept, "files"));
}

/** Takes the copies out of a folder that is about to be removed. No command may be running there. */
export function keepCopiesIn(folder: string): void {
  for (const [copy, loan] of loans) {
    if (!isWithin(copy, folder)) continue;
    loans.delete(copy);
    try {
      shelve(copy, loan);
    } catch { /* The next user makes a new one. */ }
  }
}
