import type { Database, TerraEvent } from "../../base/mod.ts";

/** Another process may be the one that writes them. */
const LOOK_AGAIN_MS = 500;

export interface StoredEvent {
  seq: number;
  event: string;
}

/** Each task's events. They are read from the store, so a slow reader costs no memory. */
export class TaskEvents {
  readonly #readers = new Map<string, Set<() => void>>();

  constructor(private readonly db: Database) {}

  record(id: string, event: { type: string; [field: string]: unknown }): void {
    this.db.query(
      "INSERT INTO events SELECT ?1, coalesce(max(seq), 0) + 1, ?2 FROM events WHERE task = ?1",
    ).run(
      id,
      JSON.stringify(event),
    );
    for (const wake of this.#readers.get(id) ?? []) wake();
    this.#readers.delete(id);
  }

  /** Only what `tasks watch` shows. Nothing rests on it, so a full disk may lose it. */
  recordForWatchers(id: string, event: TerraEvent): void {
    if (["text", "thinking", "tool_call", "request"].includes(event.type)) return;
    try {
      this.record(
        id,
        event.type === "tool_result"
          ? { ...event, text: event.text.slice(-1000), diff: event.diff?.slice(0, 2000) }
          : event,
      );
    } catch { /* The task goes on. */ }
  }

  after(id: string, seq: number): StoredEvent[] {
    return this.db.query<StoredEvent, [string, number]>(
      "SELECT seq, event FROM events WHERE task = ? AND seq > ? ORDER BY seq LIMIT 20",
    ).all(id, seq);
  }

  /** The number before the first event of the task's latest try. */
  startOfTry(id: string): number {
    return this.db.query<{ seq: number | null }, [string]>(
      "SELECT max(seq) AS seq FROM events WHERE task = ? AND event ->> 'type' = 'result'",
    ).get(id)?.seq ?? 0;
  }

  /** Settles when there may be more. */
  change(id: string): Promise<void> {
    const readers = this.#readers.get(id) ?? new Set();
    this.#readers.set(id, readers);
    return new Promise((resolve) => {
      const wake = () => {
        clearTimeout(timer);
        readers.delete(wake);
        resolve();
      };
      const timer = setTimeout(wake, LOOK_AGAIN_MS);
      readers.add(wake);
    });
  }
}
