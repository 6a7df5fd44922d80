import type { Stats } from "node:fs";
import { dirname } from "node:path";
import { stat } from "../base/mod.ts";
import { type Listing, nativePath, type Tree } from "../workspace/mod.ts";
import { LARGEST_SAVED } from "./states.ts";

/** For ignored folders of data, and as much again for large files. */
const BUDGET_BYTES = 250_000_000;
const BUDGET_FILES = 20_000;
/** Each takes a mount, so beyond this many a folder stands for its files. */
const MOST_FROZEN_FILES = 20;

/** Which of the user's ignored data and large files undo saves, and which it cannot. */
export class Coverage {
  readonly #bytes = new WeakMap<Listing, number>();
  /** By path and time, whether git has a large file as it is. */
  readonly #committed = new Map<string, boolean>();

  constructor(private readonly tree: Tree) {}

  /** In a checkout of Terra's own these are copies, and nothing of the user's. */
  get #isCopy(): boolean {
    return Boolean(this.tree.policy.settings.isolation);
  }

  #bytesIn(listing: Listing): number {
    const sizeOf = (path: string) => stat(nativePath(this.tree.absolute(path)))?.size ?? 0;
    return this.#bytes.getOrInsertComputed(
      listing,
      ({ files, ignoredFiles }) =>
        [...files, ...ignoredFiles].reduce((sum, path) => sum + sizeOf(path), 0),
    );
  }

  /** The ignored folders of data: as many as fit, the smallest first, and the others. */
  ofData(listings: readonly Listing[]): { saved: Map<string, Listing[]>; unsaved: string[] } {
    const all = this.tree.dataFolders(listings);
    const saved = new Map<string, Listing[]>();
    if (this.#isCopy) return { saved, unsaved: [] };
    const sized = [...all].flatMap(([folder, own]) =>
      own
        ? {
          folder,
          own,
          bytes: own.reduce((sum, listing) => sum + this.#bytesIn(listing), 0),
          files: own.reduce(
            (sum, { files, ignoredFiles }) => sum + files.length + ignoredFiles.length,
            0,
          ),
        }
        : []
    );
    const used = { bytes: 0, files: 0 };
    for (const { folder, own, bytes, files } of sized.sort((a, b) => a.bytes - b.bytes)) {
      if (used.bytes + bytes > BUDGET_BYTES || used.files + files > BUDGET_FILES) continue;
      used.bytes += bytes;
      used.files += files;
      saved.set(folder, own);
    }
    return { saved, unsaved: [...all.keys()].filter((folder) => !saved.has(folder)) };
  }

  /** Of the large files, those that do not fit. */
  unsavedAmong(large: ReadonlyMap<string, Stats>): Set<string> {
    let left = this.#isCopy ? 0 : BUDGET_BYTES;
    const smallestFirst = [...large].sort(([, a], [, b]) => a.size - b.size);
    const fits = ({ size }: Stats) => size <= LARGEST_SAVED && (left -= size) >= 0;
    return new Set(smallestFirst.filter(([, info]) => !fits(info)).map(([path]) => path));
  }

  #isCommitted(path: string): boolean {
    const { git } = this.tree;
    const key = `${path} ${stat(this.tree.absolute(path))?.ctimeMs}`;
    return git.tracked.has(path) &&
      this.#committed.getOrInsertComputed(
        key,
        () => git.status(undefined, [`:(literal)${path}`], false)?.length === 0,
      );
  }

  /** What must be read-only so that these files are not lost. */
  toFreeze(unsaved: Iterable<string>): string[] {
    const atRisk = this.#isCopy ? [] : [...unsaved].filter((path) => !this.#isCommitted(path));
    return [...Map.groupBy(atRisk, (path) => dirname(path))].flatMap(([folder, paths]) =>
      paths.length > MOST_FROZEN_FILES && folder !== "." ? folder : paths
    );
  }
}
