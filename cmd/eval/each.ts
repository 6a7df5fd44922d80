import { plain } from "../../lib/base/mod.ts";
import { write } from "../cli/io.ts";
import { interruption } from "../cli/signals.ts";

interface Batch<Item, Outcome> {
  items: Item[];
  jobs: number;
  /** Whether another item may begin. */
  goesOn?(): boolean;
  work(item: Item, signal: AbortSignal): Promise<Outcome>;
  /** Its line of progress. */
  onDone(outcome: Outcome): string;
}

/**
 * Does the work, several at a time. An interrupt keeps what is finished, and an error stops the
 * rest.
 */
export async function each<Item, Outcome>(
  { items, jobs, goesOn, work, onDone }: Batch<Item, Outcome>,
) {
  const interrupt = interruption();
  const failure = new AbortController();
  const signal = AbortSignal.any([interrupt, failure.signal]);
  const done = new Map<number, Outcome>();
  const waiting = items.entries();
  async function worker(): Promise<void> {
    for (const [at, item] of waiting) {
      if (signal.aborted || goesOn?.() === false) return;
      const outcome = await work(item, signal);
      done.set(at, outcome);
      write(process.stderr, `[${done.size}/${items.length}] ${plain(onDone(outcome))}\n`);
    }
  }
  await Promise.all(
    Array.from({ length: jobs }, () => worker().catch((error) => failure.abort(error))),
  );
  if (!interrupt.aborted) failure.signal.throwIfAborted();
  const outcomes = [...done].sort(([a], [b]) => a - b).map(([, outcome]) => outcome);
  return { outcomes, interrupted: interrupt.aborted };
}
