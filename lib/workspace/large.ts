import { count, type EventBus, notify } from "../base/mod.ts";
import type { Git } from "../git/mod.ts";

/** From this size on, a pass over every file is a wait that a person notices. */
const MANY_FILES = 10_000;

export function tellIfLarge({ tracked }: Git, bus: EventBus, doing: string): void {
  if (tracked.size >= MANY_FILES) notify(bus, "info", `${doing} ${count(tracked.size, "file")}.`);
}
