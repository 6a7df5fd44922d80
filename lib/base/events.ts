import type { Receipt, Result } from "./outcome.ts";

/** What `--events` prints, one a line. `agent` is `main` or a sub-agent's name. */
export type TerraEvent =
  | { type: "session"; id: string; model: string }
  | { type: "request"; agent: string; step: number; tokens: number }
  | { type: "text"; agent: string; delta: string }
  | { type: "thinking"; agent: string; delta: string }
  | { type: "model"; model: string; reason: "fallback" | "escalation" }
  | { type: "reply"; agent: string; text: string; final: boolean }
  | {
    type: "tool_call";
    agent: string;
    id: string;
    tool: string;
    subject: string;
    arguments: unknown;
  }
  | {
    type: "verdict";
    agent: string;
    tool: string;
    cage: string;
    verdict: "warn" | "ask" | "block";
    reason: string;
  }
  | { type: "approval"; agent: string; tool: string; subject: string; answer: string }
  | {
    type: "tool_result";
    agent: string;
    id: string;
    tool: string;
    subject: string;
    ok: boolean;
    summary: string;
    text: string;
    diff?: string;
  }
  | { type: "notice"; level: "debug" | "info" | "warn"; text: string }
  | { type: "receipt"; receipt: Receipt }
  | { type: "result"; result: Result };
