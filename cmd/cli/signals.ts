import { isatty } from "node:tty";
import { exitNow } from "./io.ts";

/** The first signal asks the work to stop; a second ends Terra at once. */
export function interruption({ outlivesTerminal = false } = {}): AbortSignal {
  const controller = new AbortController();
  // `nohup` leaves it no stream on the terminal.
  const isDetached = outlivesTerminal && ![0, 1, 2].some((descriptor) => isatty(descriptor));
  if (isDetached) process.on("SIGHUP", () => {});
  for (const name of ["SIGINT", "SIGTERM", ...isDetached ? [] : ["SIGHUP"]]) {
    process.on(name, () => controller.signal.aborted ? exitNow(130) : controller.abort());
  }
  return controller.signal;
}

/**
 * While Terra starts there is nothing to save, so the first signal ends it, and what it has
 * started.
 */
export async function starting<T>(signal: AbortSignal, work: Promise<T>): Promise<T> {
  const exit = () => exitNow(130);
  signal.addEventListener("abort", exit);
  try {
    return await work;
  } finally {
    signal.removeEventListener("abort", exit);
  }
}
