import type { Level } from "../../caging/mod.ts";
import type { MemoryEntry, Scope } from "../entry.ts";
import { terms } from "../search/terms.ts";

export interface Filter {
  levels: readonly Level[];
  scope?: Scope;
}

export interface Matches {
  /**
   * The entries most likely to be wanted. `Memory` ranks them, so every backend gives the same
   * order.
   */
  entries: MemoryEntry[];
  /** The size of the store, and in how many of its entries each term occurs. */
  total: number;
  frequencies: Map<string, number>;
}

export interface StorageBackend {
  get(key: string): Promise<MemoryEntry | undefined>;
  /** Writes only if the stored version is `expected`; 0 means that there is none. */
  put(entry: MemoryEntry, expected: number): Promise<boolean>;
  /** Writes all or nothing, over what is there. A replaced entry's version never goes down. */
  putAll(entries: Iterable<MemoryEntry>): Promise<void>;
  remove(key: string, expected: number): Promise<boolean>;
  /** Without a limit, all of them. */
  list(filter: Filter, order: "recent" | "used", limit?: number): Promise<MemoryEntry[]>;
  /** Every entry, by key, a page at a time. */
  page(afterKey: string, limit: number): Promise<MemoryEntry[]>;
  search(terms: readonly string[], filter: Filter, limit: number): Promise<Matches>;
  touch(keys: readonly string[], now: number): Promise<void>;
  /** Changes whenever anyone, in any process, has written. */
  revision(): Promise<string>;
  close(): Promise<void>;
}

export const admits = ({ levels, scope }: Filter, entry: MemoryEntry): boolean =>
  levels.includes(entry.level) && (!scope || scope === entry.scope);

/** A key that someone chose says what the entry is about. One with digits is only a label. */
export const searchedText = ({ key, content }: MemoryEntry): string =>
  /\d/.test(key) ? content : `${key} ${content}`;

export const indexedTerms = (entry: MemoryEntry): string[] => terms(searchedText(entry));

/** The columns of both SQL backends. */
export type Row = Omit<MemoryEntry, "evidence"> & { evidence: string | null };

export const toRow = (entry: MemoryEntry): Row => ({
  ...entry,
  evidence: entry.evidence && JSON.stringify(entry.evidence),
});
export const fromRow = (row: Row): MemoryEntry => ({
  ...row,
  evidence: row.evidence === null ? null : JSON.parse(row.evidence),
});
