// The public library. All of it is a promise, so it stays small.
import type { Result } from "./lib/base/mod.ts";
import type { SendOptions, SessionOptions, Terra } from "./lib/session/mod.ts";

export * as z from "zod";
export { ask, block, CAGES, judge, pass, warn } from "./lib/caging/mod.ts";
export { defineTool } from "./lib/executor/tool.ts";
export { parseQuery } from "./lib/memory/dsl.ts";
export { channelBus, collectorBus, nullBus, TerraError } from "./lib/base/mod.ts";
export type { EventBus, Result, TerraEvent } from "./lib/base/mod.ts";
export type { Action, Cage, Facts, Verdict } from "./lib/caging/mod.ts";
export type { Approver, Tool } from "./lib/executor/mod.ts";
export type { Provider } from "./lib/model/mod.ts";
export type { SendOptions, SessionOptions };

export interface Session {
  readonly id: string;
  /** Runs one turn. A failure in it is reported in the result, not thrown. */
  send(text: string, options?: SendOptions): Promise<Result>;
  /** Stops background jobs, and frees the session for another process. */
  close(): Promise<void>;
}

let terra: Terra | undefined;

/** Opens a session with the same settings, cages and sandbox as the command line. Needs Bun. */
export async function openSession(options: SessionOptions = {}): Promise<Session> {
  if (!process.versions.bun) throw new Error("openSession needs Bun, for SQLite and the sandbox.");
  const [sessions, { Repository }, { Spending }] = await Promise.all([
    import("./lib/session/mod.ts"),
    import("./lib/repository/mod.ts"),
    import("./lib/agent/mod.ts"),
  ]);
  terra ??= new sessions.Terra({});
  // A program's sessions have each their own options, and so their own limits.
  const own = { repository: new Repository(options), spending: new Spending(), ownScript: true };
  const session = await terra.openSession({ ...options, ...own });
  return {
    id: session.id,
    send: (text, sendOptions) => session.send(text, sendOptions),
    close: () => session.close(),
  };
}
