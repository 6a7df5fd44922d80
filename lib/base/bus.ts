import type { TerraEvent } from "./events.ts";

/** The only way that `lib/` tells anyone anything. */
export interface EventBus {
  emit(event: TerraEvent): void;
}

export const nullBus: EventBus = { emit() {} };

export const notify = (bus: EventBus, level: "debug" | "info" | "warn", text: string): void =>
  bus.emit({ type: "notice", level, text });

export function collectorBus(): EventBus & { events: TerraEvent[] } {
  const events: TerraEvent[] = [];
  return { events, emit: (event) => void events.push(event) };
}

/** Events as an async iterable for one reader. Iteration ends after `close`. */
export function channelBus(): EventBus & AsyncIterable<TerraEvent> & { close(): void } {
  let queue: TerraEvent[] = [];
  let open = true;
  let wake = () => {};
  return {
    emit(event) {
      if (open) queue.push(event);
      wake();
    },
    close() {
      open = false;
      wake();
    },
    async *[Symbol.asyncIterator]() {
      while (open || queue.length > 0) {
        if (queue.length === 0) await new Promise<void>((resolve) => wake = resolve);
        const batch = queue;
        queue = [];
        yield* batch;
      }
    },
  };
}
