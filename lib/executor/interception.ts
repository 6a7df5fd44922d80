/** What happens at a moment that a hook may look at. */
export type Moment =
  | { event: "before_tool"; agent: string; id: string; tool: string; arguments: unknown }
  | {
    event: "after_tool";
    agent: string;
    id: string;
    tool: string;
    arguments: unknown;
    ok: boolean;
    result: string;
  }
  | { event: "prompt"; text: string }
  | { event: "waiting"; reason: "approval" | "turn_end" };

/**
 * What hooks and extensions made of a moment: a refusal, or other arguments or words in place of
 * its own.
 */
export interface Interception {
  refusal?: { by: "hook" | "extension"; reason: string };
  rewrite?: { arguments?: unknown; text?: string };
}

/** It is asked after the cages, so it can never unblock. */
export type Interceptor = (moment: Moment, signal: AbortSignal) => Promise<Interception>;
