import type { Result } from "../../base/mod.ts";
import type { GoalOptions } from "../../log/mod.ts";
import type { Frontend, Output } from "../frontend.ts";
import type { SessionParts } from "../parts.ts";

/** One use of a command. */
export interface Invocation {
  /** What follows its name. */
  args: string;
  signal: AbortSignal;
  frontend: Frontend;
  /** All that this frontend offers. */
  commands: readonly SlashCommand[];
  /** Gives the agent a message, and shows how the turn ended. */
  send(text: string, goal?: GoalOptions): Promise<void>;
  /** The same, for a plan: nothing can change. */
  propose(text: string): Promise<Result>;
  /** `--yes` answers it, unless it needs a person. */
  confirm(question: string, needsPerson?: boolean): Promise<boolean>;
}

/** A string stands for text. */
type Shown = Output | string | void;

export interface SlashCommand {
  name: string;
  aliases?: string[];
  /** Required, unless it is in brackets. */
  argument?: string;
  help: string;
  /** It needs the user at this machine, so a chat connector does not offer it. */
  local?: boolean;
  run(parts: SessionParts, invocation: Invocation): Shown | Promise<Shown>;
}

export const unquoted = (text: string): string =>
  text.replace(/^"([^"]*)"$|^“([^”]*)”$|^'([^']*)'$/, "$1$2$3");
