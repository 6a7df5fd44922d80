import { dirname } from "node:path";
import { foldersAbove, isWithin } from "../base/mod.ts";
import { RACY_MS, type Tree } from "../workspace/mod.ts";
import { Ownership, type WatchedCommand } from "./ownership.ts";
import type { Difference, Scan } from "./snapshot.ts";
import { hashIn, kindOf, statInside, touchesFile } from "./states.ts";
import type { Store, Turn } from "./store.ts";

export const HEARTBEAT_MS = 100;
/** A job whose Terra has been silent this long died with it. */
const SILENCE_MS = 5000;
/** The one command that holds the lock. A job's key is `watch:ID`. */
export const COMMAND_WATCH = "watch";

/**
 * A stretch of time in which an agent's command ran. It is stored, so that any Terra can close it.
 */
export interface Watch extends WatchedCommand {
  turn: Turn;
  agent: string;

  /** `aliveAt` is then exact. */
  ended?: boolean;
  /** The last change that was recorded when the snapshot was taken. */
  afterChange: number;

  /** Behind read-only mounts, so what changed there was changed by the user. */
  untouchable?: string[];
  /** The `.terra` folders that were there before it. */
  terraFolders?: string[];
}

/** A change that is the watched command's, or, if Terra is not `sure`, may be. */
export interface Attributed extends Difference {
  watch: Watch;
  sure: boolean;
}

/** The open watches, of every Terra in the workspace. */
export class Watches {
  constructor(private readonly store: Store, private readonly tree: Tree) {}

  /** A command's comes before the jobs'. */
  open(): Map<string, Watch> {
    const rows = this.store.db.query<{ key: string; value: string }, []>(
      "SELECT key, value FROM meta WHERE key GLOB 'watch*' ORDER BY key",
    ).all();
    return new Map(rows.map(({ key, value }) => [key, JSON.parse(value)]));
  }

  save(key: string, watch: Watch): void {
    this.store.set(key, JSON.stringify(watch));
  }

  /** Call it in the transaction that commits the scan in which `watches` were looked at. */
  closeFinished(watches: ReadonlyMap<string, Watch>, { started }: Scan): void {
    this.store.set("scanned", String(this.store.lastChangeId()));
    for (const [key, { job, ended, aliveAt }] of watches) {
      if (!job || started - aliveAt >= (ended ? 0 : SILENCE_MS)) this.store.set(key, undefined);
    }
  }

  /** Of the differences, those that one of `watches` made, or may have. */
  attribute(differences: readonly Difference[], watches: readonly Watch[]): Attributed[] {
    const [first] = watches;
    if (!first) return [];
    // File tools and undo record their own changes.
    const since = Math.max(first.afterChange, Number(this.store.get("scanned") ?? 0));
    const recorded = new Map(
      this.store.changes("changes.id > ?", since).map(({ path, after }) => [path, after]),
    );
    const ownership = new Ownership(this.store, this.tree);
    const attributed = differences.flatMap((difference) => {
      const before = recorded.get(difference.path) ?? difference.before;
      if (before === difference.after) return [];
      const claims = watches.flatMap((watch) => {
        const isMeanwhile = this.#certainty(difference, watch);
        if (isMeanwhile === undefined) return [];
        const change = { ...difference, before };
        return { ...change, watch, sure: isMeanwhile && ownership.belongsTo(watch, change) };
      });
      return claims.find(({ sure }) => sure) ?? claims[0] ?? [];
    });
    // Where only the arrival of a moved file is known to be the command's, undoing that would
    // remove the only copy.
    const certain = new Set(attributed.filter(({ sure }) => sure).map(({ path }) => path));
    const stranded = new Set(
      differences.filter(({ path }) => !certain.has(path)).flatMap(
        ({ path, before: scanned, after }) => {
          const before = recorded.get(path) ?? scanned;
          return kindOf(before) === "file" && before !== after ? hashIn(before) : [];
        },
      ),
    );
    // A folder is the command's along with what it put there or took away.
    const holders = new Set([...certain].flatMap(foldersAbove));
    return attributed.map((change) => ({
      ...change,
      sure: (change.sure || (holders.has(change.path) && !touchesFile(change))) &&
        !stranded.has(hashIn(change.after)),
    }));
  }

  /** Whether it surely changed while the command ran. `undefined` if the command cannot have done it. */
  #certainty({ path, ctime, bornAt }: Difference, watch: Watch): boolean | undefined {
    const real = this.tree.absolute(path);
    if (bornAt !== undefined && bornAt <= watch.from - RACY_MS) return undefined;
    if (watch.untouchable?.some((mount) => isWithin(real, mount))) return undefined;
    const end = watch.aliveAt + (watch.ended ? 1 : 2 * HEARTBEAT_MS);
    const { writes = [], removes = [] } = watch.targets ?? {};
    if (ctime !== undefined && ctime <= end) return true;
    // The user has changed it since, but perhaps on top of what the command did.
    if (ctime !== undefined) {
      return writes.includes(real) || (bornAt ?? Infinity) <= end ? false : undefined;
    }
    if (removes.some((target) => isWithin(real, target))) return true;
    // A removal leaves no time of its own, but it was no later than its folder's last change.
    return (!watch.job && Boolean(watch.ended)) || this.#folderTime(path) <= end;
  }

  #folderTime(path: string): number {
    const folder = dirname(path);
    const info = statInside(this.tree.policy.workspace, folder);
    return info?.ctimeMs ?? (folder === "." ? Infinity : this.#folderTime(folder));
  }
}
