import { type Listing, nativePath, type Tree } from "../workspace/mod.ts";
import { Inotify } from "./inotify.ts";

/** Among fewer files, looking at all of them takes a few milliseconds. */
const WATCHED_FROM_FILES = 2000;

const isWorthWatching = (listings: readonly Listing[]): boolean =>
  process.env.TERRA_WATCH
    ? process.env.TERRA_WATCH.toLowerCase() !== "off"
    : listings.reduce((sum, { files }) => sum + files.length, 0) >= WATCHED_FROM_FILES;

/**
 * The folders whose files are as the snapshot has them, so that a scan can pass them by. A notice
 * from the system only means "look here again". With no notices, no folder is quiet.
 */
export class QuietFolders {
  /** By listing, the number of its folder's watch. A folder with new entries has a new listing. */
  #quiet = new Map<Listing, number>();
  #looking = new Map<Listing, number>();
  #inotify: Inotify | undefined;
  #hasTried = false;

  constructor(private readonly tree: Tree) {}

  async prepare(listings: readonly Listing[]): Promise<void> {
    if (this.#hasTried || !isWorthWatching(listings)) return;
    this.#hasTried = true;
    this.#inotify = await Inotify.open(this.tree.policy.workspace);
  }

  /** Those of `listings` that need a look. Each is watched from now on, so no change slips between. */
  toLookAt(listings: readonly Listing[]): Listing[] {
    const changed = this.#inotify?.changed() ?? "any";
    const wereQuiet = this.#quiet;
    this.#quiet = new Map();
    this.#looking = new Map();
    return listings.filter((listing) => {
      const known = wereQuiet.get(listing);
      if (known !== undefined && changed !== "any" && !changed.has(known)) {
        this.#quiet.set(listing, known);
        return false;
      }
      const number = this.#inotify?.watch(nativePath(this.tree.absolute(listing.folder)));
      if (number !== undefined) this.#looking.set(listing, number);
      return true;
    });
  }

  has(listing: Listing | undefined): boolean {
    return listing !== undefined && this.#quiet.has(listing);
  }

  /** The next scan must look at it again. */
  doubt(listing: Listing): void {
    this.#looking.delete(listing);
  }

  /** What the last scan saw is now the snapshot. */
  settle(): void {
    for (const [listing, number] of this.#looking) this.#quiet.set(listing, number);
  }

  forget(): void {
    this.#quiet.clear();
  }

  close(): void {
    this.#inotify?.close();
    this.#inotify = undefined;
  }
}
