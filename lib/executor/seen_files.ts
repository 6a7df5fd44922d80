import { LRUCache } from "lru-cache";
import { hashOf, unifiedDiff } from "../base/mod.ts";
import type { SessionLog } from "../log/mod.ts";
import type { SeenPart } from "./tool.ts";

const CACHE_BYTES = 8_000_000;
const LONGEST_DIFF = 4000;

/**
 * The log holds the hash of what each agent saw. This keeps the latest contents too, to show what
 * changed since.
 */
export class SeenFiles {
  readonly #contents = new LRUCache<string, Buffer>({
    maxSize: CACHE_BYTES,
    sizeCalculation: ({ length }) => length + 100,
  });

  mark(
    log: SessionLog,
    path: string,
    content: Buffer,
    { first, next }: SeenPart = { first: 1 },
  ): void {
    const hash = hashOf(content);
    this.#contents.set(hash, content);
    const known = log.state.seen.get(path);
    const before = known?.hash === hash ? known.unread ?? Infinity : 1;
    const reached = first <= before ? Math.max(before, next ?? Infinity) : before;
    const unread = reached === Infinity ? undefined : reached;
    if (known?.hash !== hash || known.unread !== unread) {
      log.append({ type: "seen", path, hash, unread });
    }
  }

  readonly changesSince = (hash: string, content: Buffer): string => {
    const old = this.#contents.get(hash);
    return old ? unifiedDiff(old, content).slice(0, LONGEST_DIFF) : "";
  };
}
