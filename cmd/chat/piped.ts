import { stdinLines, write } from "../cli/io.ts";
import { progressScreen } from "../render/progress.ts";
import { interruption } from "../cli/signals.ts";
import type { Console } from "./input.ts";

/** Takes each line of a pipe as if it were typed when Terra is ready for it. */
export function pipedConsole(): Console {
  const lines = stdinLines();
  const signal = interruption();
  const interrupted = new Promise<undefined>((resolve) =>
    signal.addEventListener("abort", () => resolve(undefined))
  );
  let held: string | undefined;
  const next = async () => {
    const line = held ??
      (signal.aborted ? undefined : (await Promise.race([lines.next(), interrupted]))?.value);
    held = undefined;
    return line as string | undefined;
  };
  const say = (text: string) => write(process.stdout, `${text}\n`);
  return {
    screen: progressScreen(process.stderr, false),
    say,
    insert: say,
    read: () => next().then((text) => text === undefined ? undefined : { text, verbatim: false }),
    async ask(_prompt, { fits } = {}) {
      const line = await next();
      if (line === undefined || (fits?.(line) ?? true)) return line;
      // It is the next message, not an answer.
      held = line;
      return undefined;
    },
    busy: (work) => work(signal),
    close() {},
  };
}
