import type { Evidence, Level } from "./levels.ts";

export interface ShellAction {
  kind: "shell";
  command: string;
  network?: boolean;
  outside?: boolean;
  background?: boolean;
  /** A port of the job that the user's browser should reach. */
  publish?: number;
}

/**
 * What a cage judges: a model's reply, something that a tool call would do, or what it returned.
 */
export type Action =
  | { kind: "reply"; text: string; claimsDone: boolean }
  | { kind: "read"; path: string }
  | { kind: "write"; path: string; wholeFile: boolean }
  | ShellAction
  | { kind: "fetch"; url: string }
  | { kind: "external"; tool: string; readOnly: boolean }
  /** `level` is set when the query names one. */
  | { kind: "recall"; level?: Level }
  | { kind: "remember"; level: Level; key: string; evidence?: Evidence }
  | { kind: "delegate" }
  /** Touches only the session's own state. */
  | { kind: "internal" }
  | { kind: "result"; text: string };
