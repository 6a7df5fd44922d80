import type { Stats } from "node:fs";
import { hashOf, type Room, stat } from "../base/mod.ts";
import { type Listing, nativePath, RACY_MS, type Tree } from "../workspace/mod.ts";
import { Coverage } from "./coverage.ts";
import { QuietFolders } from "./quiet_folders.ts";
import {
  type Change,
  FILE_LIMIT,
  kindOf,
  opaqueState,
  type State,
  stateAt,
  statInside,
} from "./states.ts";
import type { Store } from "./store.ts";

/** How long the event loop may be held while files are stored. */
const BATCH_MS = 40;

interface Known {
  state: State;
  size: number;
  ctime: number;
  inode: number;
  /** The last scan that looked at it, and the listing that it was in. */
  scan?: number;
  listing?: Listing;
  /** Its absolute path, as the file system knows it. */
  native?: string | Buffer;
}

/** A path that may differ from the snapshot. It has no listing if undo no longer covers it. */
interface Suspect {
  path: string;
  info: Stats | undefined;
  listing?: Listing;
}

const entriesIn = ({ folders, files, ignoredFiles }: Listing): number =>
  folders.length + files.length + ignoredFiles.length;

export interface Difference extends Change {
  /** When the path last changed. `undefined` once it is gone. */
  ctime: number | undefined;
  /**
   * It is new to the snapshot but not to the disk: it was ignored, or moved in from where undo
   * cannot see.
   */
  bornAt: number | undefined;
}

export interface Scan {
  started: number;
  differences: Difference[];
  /** Those that are not saved. */
  ignoredFolders: string[];
  /** The data and large files that nothing could bring back. */
  irreplaceable(): string[];
  /** Files that the disk has no room to save. */
  unsaved: string[];
  /** The state of each file that is not ignored. */
  files(): Map<string, State>;
  /** Makes this scan the snapshot. Call it inside a transaction. */
  commit(): void;
}

/**
 * The state of every covered path. Size and `ctime` tell what to read again; `mtime` can be set, so
 * it cannot.
 */
export class Snapshot {
  #known = new Map<string, Known>();
  #generation: string | undefined;
  #scans = 0;

  readonly #coverage: Coverage;
  readonly #quiet: QuietFolders;
  #hasPassedBy = false;

  constructor(private readonly store: Store, private readonly tree: Tree) {
    this.#coverage = new Coverage(tree);
    this.#quiet = new QuietFolders(tree);
  }

  /** Whether the last scan relied on the system's notices. */
  get hasPassedBy(): boolean {
    return this.#hasPassedBy;
  }

  /** Has the next scan look at every file. */
  distrustNotices(): void {
    this.#quiet.forget();
  }

  close(): void {
    this.#quiet.close();
  }

  /** Compares sizes and times with the snapshot, in each folder that is not quiet. */
  #look(listings: Listing[], scan: number): { suspects: Suspect[]; large: Map<string, Stats> } {
    const suspects: Suspect[] = [];
    const large = new Map<string, Stats>();
    const unquiet = this.#quiet.toLookAt(listings);
    this.#hasPassedBy = unquiet.length < listings.length;
    let met = 0;
    for (const listing of listings) met += this.#quiet.has(listing) ? entriesIn(listing) : 0;
    for (const listing of unquiet) {
      for (const path of [...listing.folders, ...listing.files, ...listing.ignoredFiles]) {
        const known = this.#known.get(path);
        const native = known?.native ?? nativePath(this.tree.absolute(path));
        const info = stat(native);
        const isLarge = info && info.isFile() && info.size > FILE_LIMIT;
        if (isLarge) large.set(path, info);
        if (!info || isLarge || (info.isFile() && info.nlink > 1)) this.#quiet.doubt(listing);
        if (known) {
          Object.assign(known, { scan, listing, native });
          met++;
        }
        if (!known || known.ctime !== info?.ctimeMs || known.size !== info.size) {
          suspects.push({ path, info, listing });
        }
      }
    }
    // A file's other name may be in a quiet folder.
    const hasNewLink = ({ info }: Suspect) => info?.isFile() && info.nlink > 1;
    if (this.#hasPassedBy && suspects.some(hasNewLink)) {
      this.#quiet.forget();
      return this.#look(listings, scan);
    }
    // What the walk no longer meets may be gone, or only ignored now.
    for (const [path, known] of met < this.#known.size ? this.#known : []) {
      if (known.scan !== scan && !this.#quiet.has(known.listing)) {
        suspects.push({ path, info: statInside(this.tree.policy.workspace, path) });
      }
    }
    return { suspects, large };
  }

  #reload(): void {
    const generation = this.store.get("generation");
    if (generation === this.#generation) return;
    const rows = this.store.db.query<Known & { path: string }, []>("SELECT * FROM snapshot").all();
    this.#known = new Map(rows.map((row) => [row.path, row]));
    this.#generation = generation;
    this.#quiet.forget();
  }

  /**
   * Compares the disk with the snapshot, and stores new contents. The caller holds the store's
   * lock.
   */
  async scan(signal?: AbortSignal): Promise<Scan> {
    this.#reload();
    const scan = ++this.#scans;
    const started = Date.now();
    const listings = this.tree.walk();
    await this.#quiet.prepare(listings);
    const data = this.#coverage.ofData(listings);
    const dataFolders = [...data.saved.keys()];
    // These have no folder in common, so their listing is new each time, and never quiet.
    const tops = {
      folder: "",
      folders: dataFolders,
      files: [],
      ignoredFiles: [],
      ignoredFolders: [],
    };
    const covered = [...listings, ...[...data.saved.values()].flat()];
    const { suspects, large } = this.#look(
      dataFolders.length > 0 ? [...covered, tops] : covered,
      scan,
    );
    const tooLarge = this.#coverage.unsavedAmong(large);
    const updates = new Map<string, Known | undefined>();
    const differences: Difference[] = [];
    const unsaved = new Set<string>();
    let room: Room | undefined;
    const keep = (path: string) => (content: Buffer) => {
      room ??= this.store.room();
      if (room.take(content.length) || this.store.has(hashOf(content))) {
        return this.store.keep(content);
      }
      unsaved.add(path);
    };
    let inodes: Set<number> | undefined;
    const examine = ({ path, info, listing }: Suspect) => {
      const before = this.#known.get(path)?.state ?? "";
      const read = (known: Stats) =>
        tooLarge.has(path)
          ? opaqueState(known)
          : stateAt(this.tree.absolute(path), keep(path), known);
      const after = info ? read(info) : "";
      // Without a time, it is read again by the next scan.
      const ctime = info && started - info.ctimeMs > RACY_MS && !unsaved.has(path)
        ? info.ctimeMs
        : -1;
      if (listing && (!after || kindOf(after) === "opaque")) this.#quiet.doubt(listing);
      updates.set(
        path,
        info && after && listing
          ? { state: after, size: info.size, ctime, inode: info.ino, listing }
          : undefined,
      );
      if (before === after || (info && before === opaqueState(info))) return;
      const old = before === "" && info && info.birthtimeMs > 0 &&
        !(inodes ??= new Set([...this.#known.values()].map(({ inode }) => inode))).has(info.ino);
      differences.push({
        path,
        before,
        after,
        ctime: info?.ctimeMs,
        bornAt: old ? info.birthtimeMs : undefined,
      });
    };
    for (const left = suspects.toReversed(); left.length > 0;) {
      const deadline = performance.now() + BATCH_MS;
      this.store.write(() => {
        do examine(left.pop() as Suspect); while (left.length > 0 && performance.now() < deadline);
      });
      if (left.length > 0) await new Promise(setImmediate);
      signal?.throwIfAborted();
    }
    return {
      started,
      differences,
      unsaved: [...unsaved],
      ignoredFolders: listings.flatMap(({ ignoredFolders }) => ignoredFolders)
        .filter((folder) => !data.saved.has(folder)),
      irreplaceable: () => {
        const isOpaque = (path: string) => kindOf(this.#known.get(path)?.state ?? "") === "opaque";
        return [...data.unsaved, ...this.#coverage.toFreeze([...large.keys()].filter(isOpaque))];
      },
      files: () => {
        const stateOf = (path: string) =>
          (updates.has(path) ? updates.get(path) : this.#known.get(path))?.state ?? "";
        return new Map(listings.flatMap(({ files }) => files).map((path) => [path, stateOf(path)]));
      },
      commit: () => {
        this.#commit(updates);
        if (scan === this.#scans) this.#quiet.settle();
      },
    };
  }

  #commit(updates: Map<string, Known | undefined>): void {
    if (updates.size === 0) return;
    const { db } = this.store;
    // If the transaction fails, the generation will differ from the store's and the snapshot is
    // read again.
    this.#generation = crypto.randomUUID();
    this.store.set("generation", this.#generation);
    for (const [path, known] of updates) {
      if (known) {
        this.#known.set(path, known);
        db.query("INSERT OR REPLACE INTO snapshot VALUES (?, ?, ?, ?, ?)").run(
          path,
          known.state,
          known.size,
          known.ctime,
          known.inode,
        );
      } else {
        this.#known.delete(path);
        db.query("DELETE FROM snapshot WHERE path = ?").run(path);
      }
    }
  }
}
