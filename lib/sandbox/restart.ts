import type { Running } from "./process.ts";

export const MOST_TRIES = 5;

/**
 * Starts a sandbox again if it refused to start. That happens when a socket or a file that was to
 * be covered goes away at that moment, and the next try looks afresh.
 */
export async function restarting(
  start: () => Promise<Running> | Running,
  onOutput: (bytes: Uint8Array) => void,
): Promise<Running> {
  let running = await start();
  let isKilled = false;
  async function finish() {
    let ended = await running.done;
    for (let tries = 1; ended.refusal && !isKilled && tries < MOST_TRIES; tries++) {
      running = await start();
      if (isKilled) running.kill();
      ended = await running.done;
    }
    if (ended.refusal) onOutput(Buffer.from(ended.refusal));
    return ended;
  }
  return {
    done: finish(),
    kill() {
      isKilled = true;
      running.kill();
    },
  };
}
