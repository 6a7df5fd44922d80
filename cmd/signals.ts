import { exitNow } from "./io.ts";

/** The first signal asks the work to stop; a second ends Terra at once. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) {
    process.on(name, () => controller.signal.aborted ? exitNow(130) : controller.abort());
  }
  return controller.signal;
}
