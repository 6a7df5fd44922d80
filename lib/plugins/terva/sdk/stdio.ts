import process from "node:process";
import { parseJson } from "../../../base/mod.ts";
import { frameLines, OVERSIZED } from "../wire/mod.ts";

/** Standard output is the wire, so anything else goes to standard error, which the host keeps. */
export const log = (text: string): void => void process.stderr.write(`${text}\n`);

export const writeFrame = (frame: object): void =>
  void process.stdout.write(`${JSON.stringify(frame)}\n`);

export async function* incoming(): AsyncGenerator<unknown> {
  for await (const line of frameLines(process.stdin)) {
    if (line === OVERSIZED) log("Skipped a frame of more than 4 MiB.");
    else yield parseJson(line);
  }
}

/** Ends the process once its frames are out, whatever timers and sockets are still open. */
export const leave = (code: number): Promise<never> =>
  new Promise(() => process.stdout.write("", () => process.exit(code)));
